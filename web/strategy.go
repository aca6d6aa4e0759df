package web

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/cfgnode/configcenter/internal/model"
)

// rows returns a form's repeated fields row by row, trimmed. The first name decides how many rows there are.
func (r *request) rows(names ...string) []map[string]string {
	rows := make([]map[string]string, len(r.Form[names[0]]))
	for i := range rows {
		rows[i] = map[string]string{}
		for _, name := range names {
			if values := r.Form[name]; i < len(values) {
				rows[i][name] = strings.TrimSpace(values[i])
			}
		}
	}
	return rows
}

// parseDuration reads an empty text as zero.
func parseDuration(text string) (duration model.Duration, err error) {
	err = duration.UnmarshalText([]byte(strings.ToLower(cmp.Or(text, "0"))))
	return duration, err
}

// strategy reads the strategy editor. It returns nil for the app's default.
func (r *request) strategy() (*model.Strategy, error) {
	switch r.field("strategy") {
	case "at_once":
		return &model.Strategy{}, nil
	case "staged":
		return r.stagedStrategy()
	}
	return nil, nil
}

func (r *request) stagedStrategy() (strategy *model.Strategy, err error) {
	strategy = &model.Strategy{}
	if strategy.AllowedFailures, err = strconv.Atoi(cmp.Or(r.field("allowed_failures"), "0")); err != nil {
		return nil, model.Errorf(model.Invalid, "%s", r.text("failures_not_number"))
	}
	if strategy.Deadline, err = parseDuration(r.field("deadline")); err != nil {
		return nil, err
	}
	for i, row := range r.rows("stage_kind", "stage_value", "stage_bake", "stage_then") {
		stage, err := r.stage(row)
		if err != nil {
			return nil, model.Errorf(model.Invalid, "%s", r.text("stage_fault", "Number", i+1, "Fault", model.AsError(err).Message))
		}
		strategy.Stages = append(strategy.Stages, stage)
	}
	if len(strategy.Stages) == 0 {
		return nil, model.Errorf(model.Invalid, "%s", r.text("no_stages"))
	}
	return strategy, nil
}

func (r *request) stage(row map[string]string) (stage model.Stage, err error) {
	kind, value := row["stage_kind"], row["stage_value"]
	numbers := map[string]*int{"count": &stage.Count, "percent": &stage.Percent, "batch": &stage.Batch}
	switch {
	case value == "":
		return stage, model.Errorf(model.Invalid, "%s", r.text("stage_empty"))
	case kind == "servers":
		stage.Servers = strings.FieldsFunc(value, func(c rune) bool { return strings.ContainsRune(" \t,;，、；", c) })
	case kind == "label":
		stage.Label = value
	case numbers[kind] != nil:
		if kind == "percent" {
			value = strings.TrimRight(value, " %")
		}
		if *numbers[kind], err = strconv.Atoi(value); err != nil || *numbers[kind] < 1 {
			return stage, model.Errorf(model.Invalid, "%s", r.text("stage_not_number"))
		}
	}
	stage.Manual = row["stage_then"] == "manual"
	stage.Bake, err = parseDuration(row["stage_bake"])
	return stage, err
}
