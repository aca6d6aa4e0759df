package web

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/a-h/templ"
	"github.com/aymanbagabas/go-udiff"

	"github.com/cfgnode/configcenter/internal/center"
	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/render"
	"github.com/cfgnode/configcenter/web/templates"
)

const (
	editorBundle     = "/static/bundle/codemirror.js"
	suggestedServers = 200
)

func init() {
	appRoute("GET", "/files/{name}", showEditor)
	appRoute("POST", "/files/{name}", saveFile)
	appRoute("POST", "/files/{name}/preview", previewFile)
}

func showEditor(r *request) error {
	source, err := r.center.File(r.ctx, r.caller, r.app.ID, r.param("name"))
	if err != nil {
		return err
	}
	draft, err := r.center.Draft(r.ctx, r.caller, r.app.ID)
	if err != nil {
		return err
	}
	fleet, err := r.center.Fleet(r.ctx, r.caller, r.app.ID)
	if err != nil {
		return err
	}
	view := templates.Editor{File: source.File, Draft: draft, Server: r.field("server")}
	if !utf8.Valid(source.Content) || len(source.Content) > model.MaxFileSize {
		return r.show(templates.OpaqueFilePage(view))
	}
	text, marked := strings.CutPrefix(string(source.Content), byteOrderMark)
	view.BOM, view.LineEnd = marked, usualLineEnd(text)
	view.Servers = fleet.Servers[:min(len(fleet.Servers), suggestedServers)]
	view.Text, view.Names = withLF(text), templateNames(draft.Variables, view.Servers)
	if staticTags()[editorBundle] != "" {
		view.Bundle = editorBundle
	}
	return r.show(templates.EditorPage(view))
}

// templateNames lists what the editor completes.
func templateNames(variables []model.Variable, servers []model.ServerStatus) []string {
	names := render.Names()
	add := func(field, key string) {
		if strings.ContainsAny(key, "./-") {
			names = append(names, "(index "+field+" "+strconv.Quote(key)+")")
		} else {
			names = append(names, field+"."+key)
		}
	}
	for _, variable := range variables {
		add(".Vars", variable.Name)
	}
	for _, server := range servers {
		for key := range server.Labels {
			add(".Labels", key)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// editedFile returns the file as it is stored, which is zero if it is gone, and as the editor's form has it.
func editedFile(r *request) (stored, edited model.Source, err error) {
	stored, err = r.center.File(r.ctx, r.caller, r.app.ID, r.param("name"))
	if err != nil && model.CodeOf(err) != model.NotFound {
		return stored, edited, err
	}
	content := stored.Content
	if r.PostForm.Has("text") {
		original := strings.TrimPrefix(string(content), byteOrderMark)
		text := restoreLineEnds(original, r.PostFormValue("text"), cmp.Or(templates.LineEnds[r.field("line_end")], "\n"))
		if r.checked("bom") {
			text = byteOrderMark + text
		}
		content = []byte(text)
	}
	options := stored.FileOptions
	options.Format, options.TemplateOff = model.Format(r.field("format")), r.checked("template_off")
	options.LeftDelim, options.RightDelim = r.FormValue("left_delim"), r.FormValue("right_delim")
	options.Unique, options.Same = r.lines("unique"), r.lines("same")
	if schema := r.field("schema"); schema != strings.TrimSpace(withLF(options.Schema)) {
		options.Schema = schema
	}
	return stored, model.NewSource(r.param("name"), content, options), nil
}

func saveFile(r *request) error {
	stored, edited, err := editedFile(r)
	if err != nil {
		return err
	}
	version := r.field("version")
	if r.PostForm.Has("overwrite") {
		version = r.field("overwrite")
	}
	saved, _, err := r.center.SaveFile(r.ctx, r.caller, r.app.ID, center.FileEdit{
		Name: edited.Name, Version: version, Content: edited.Content,
		Options: func(options *model.FileOptions) { *options = edited.FileOptions },
	})
	switch code := model.CodeOf(err); {
	case !r.PostForm.Has("text") && err == nil:
		return r.redirect("", r.text("saved_to_draft"))
	case r.PostForm.Has("text") && (code == model.Stale || code == model.VersionRequired):
		return r.showAs(http.StatusPreconditionFailed, templates.EditConflict(stored.File, difference(stored, edited)))
	case err != nil:
		return err
	}
	r.w.Header().Set("X-Version", saved.Version())
	return r.show(templ.NopComponent)
}

func difference(stored, edited model.Source) model.FileChange {
	change := model.FileChange{
		Name: edited.Name, Kind: model.Modified,
		Binary: !utf8.Valid(stored.Content), OptionsChanged: !stored.FileOptions.Equal(edited.FileOptions),
	}
	if !change.Binary {
		change.Diff = udiff.Unified("stored", "edited", string(stored.Content), string(edited.Content))
	}
	return change
}

func previewFile(r *request) error {
	asked := center.PreviewRequest{File: r.param("name"), Server: r.field("server")}
	if r.caller.Is(model.Editor, r.app.ID) {
		_, edited, err := editedFile(r)
		if err != nil {
			return err
		}
		asked.Unsaved = &edited
	}
	preview, err := r.center.Preview(r.ctx, r.caller, r.app.ID, asked)
	if err != nil {
		return err
	}
	return r.show(templates.PreviewPane(preview))
}
