package terminal

import (
	"github.com/cfgnode/configcenter/internal/model"
)

// Changes prints the differences of templates and variables.
func (p Printer) Changes(changes model.Changes) {
	p.files("  ", changes.Files)
	for _, change := range changes.Variables {
		values := words(" -> ", string(change.Before), string(change.After))
		if change.Secret {
			values = "(secret)"
		}
		p.Linef("  variable %s (%s) %s: %s", change.Name, change.Scope, change.Kind, values)
	}
}

func (p Printer) files(indent string, changes []model.FileChange) {
	for _, change := range changes {
		p.Linef("%s%s %s", indent, change.Name, words(", ", string(change.Kind),
			when(change.Binary, "not UTF-8"), when(change.OptionsChanged, "options changed"),
			when(change.SecretChanged, "a secret changed"), when(change.Truncated, "diff cut short")))
		p.Block(indent+"  ", change.Diff)
	}
}

// Plan prints what a release would change, and what the servers would see of it.
func (p Printer) Plan(plan model.Plan) {
	switch {
	case !plan.Changed:
		p.Linef("%s: no change to files or variables", plan.App)
	case plan.Live == 0:
		p.Linef("%s: first release", plan.App)
	default:
		p.Linef("%s: changes to release %d", plan.App, plan.Live)
	}
	p.Changes(plan.Changes)
	if plan.Changed && plan.Example {
		p.Linef("  checked with an example server, as the app has none")
	} else if plan.Changed {
		p.Linef("  %d of %s unchanged", plan.Unchanged, Count(plan.Servers, "server"))
		for _, group := range plan.Groups {
			p.Linef("  change for %s (%s):", Count(len(group.Servers), "server"), some(group.Servers))
			p.files("    ", group.Files)
		}
	}
	if plan.Ungrouped > 0 {
		p.Linef("  other changes for %s", Count(plan.Ungrouped, "server"))
	}
	if plan.Changed && plan.StartsWithoutCenter {
		p.Linef("  a new server can start while every center is down")
	} else if plan.Changed {
		p.Linef("  a new server needs a running center for %s", some(plan.NeedCenter))
	}
	p.Problems("warning", plan.Warnings)
	p.Problems("error", plan.Errors)
}

// Problems prints each problem after its kind.
func (p Printer) Problems(kind string, problems []model.Problem) {
	for _, problem := range problems {
		p.Linef("  %s: %s", kind, problem)
	}
}

// Variables prints variables, and no secret's value.
func (p Printer) Variables(variables []model.Variable) {
	Table(p, "NAME SCOPE VALUE", variables, func(v model.Variable) []any {
		return []any{v.Name, v.Scope, valueOf(v)}
	})
}
