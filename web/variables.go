package web

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cfgnode/configcenter/internal/center"
	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/web/templates"
)

func init() {
	appRoute("GET", "/variables", showVariables)
	appRoute("POST", "/variables", saveVariables)
	appRoute("POST", "/variable", setVariable)
}

func showVariables(r *request) error {
	draft, err := r.center.Draft(r.ctx, r.caller, r.app.ID)
	if err != nil {
		return err
	}
	needle := strings.ToLower(r.field("q"))
	variables := slices.DeleteFunc(slices.Clone(draft.Variables), func(variable model.Variable) bool {
		return !strings.Contains(strings.ToLower(variable.Key()), needle)
	})
	// The scopes of one name then run from the widest to the narrowest: app, label, server.
	slices.SortFunc(variables, func(a, b model.Variable) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), model.CompareNatural(string(a.Scope), string(b.Scope)))
	})
	view := templates.Variables{Query: r.field("q"), Changes: map[string]model.ChangeKind{}}
	for _, change := range draft.Changes.Variables {
		view.Changes[model.VariableRef{Scope: change.Scope, Name: change.Name}.Key()] = change.Kind
	}
	view.Shown, view.Paging = pageOf(r, variables, rowsPerPage)
	return r.show(templates.VariablesPage(view))
}

// saveVariables takes the rows of the table that were edited, so that other rows may have changed meanwhile.
func saveVariables(r *request) error {
	var edits []center.VariableEdit
	for _, row := range r.PostForm["row"] {
		version, key, _ := strings.Cut(row, " ")
		scope, name, _ := strings.Cut(key, " ")
		edit := center.VariableEdit{
			Variable: model.Variable{Scope: model.Scope(scope), Name: name, Value: model.ValueFromText(r.PostFormValue(key))},
			Delete:   slices.Contains(r.PostForm["delete"], key), Version: version,
		}
		if edit.Delete || r.PostForm.Has(key) && edit.Variable.Version() != version {
			edits = append(edits, edit)
		}
	}
	if err := r.center.EditVariables(r.ctx, r.caller, r.app.ID, edits...); err != nil {
		return err
	}
	return r.redirect("", r.text("saved_to_draft"))
}

func setVariable(r *request) error {
	edit := center.VariableEdit{Version: cmp.Or(r.field("version"), center.NoVersion), Variable: model.Variable{
		Scope: model.Scope(r.field("scope")), Name: r.field("name"), Secret: r.checked("secret"),
		Value: r.typedValue(r.checked("secret")),
	}}
	err := r.center.EditVariables(r.ctx, r.caller, r.app.ID, edit)
	if model.CodeOf(err) == model.Stale && edit.Version == center.NoVersion {
		return model.Errorf(model.Conflict, "%s", r.text("variable_exists", "Name", edit.Name, "Scope", edit.Scope))
	}
	if err != nil {
		return err
	}
	return r.redirect("", r.text("saved_to_draft"))
}

// typedValue reads the field value. A secret is text, even if it reads as JSON.
func (r *request) typedValue(secret bool) model.Value {
	text := withLF(r.FormValue("value"))
	if secret {
		return model.Encode(text)
	}
	return model.ValueFromText(text)
}
