package rest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"strings"
	"unicode/utf8"

	"github.com/cfgnode/configcenter/internal/model"
)

var kinds = map[reflect.Kind]string{
	reflect.Int: "a whole number", reflect.Bool: "true or false", reflect.Slice: "a list", reflect.Map: "an object", reflect.Struct: "an object",
}

// Decode reads one JSON value strictly: a field that value lacks is an error, since a
// misspelt "stages" would otherwise release to every server at once.
func Decode(data []byte, value any) error {
	if !utf8.Valid(data) {
		return errors.New("the JSON is not UTF-8")
	}
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(data, []byte("\ufeff"))))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(value)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		kind, _, _ := strings.Cut(mismatch.Value, " ")
		return fmt.Errorf("%s must be %s, not this %s", cmp.Or(mismatch.Field, "the value"), cmp.Or(kinds[mismatch.Type.Kind()], "text"), kind)
	} else if err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), "json: "))
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return errors.New("there is more after the JSON value")
	}
	return nil
}

// SettingsPatch names the settings to replace. Null resets one.
type SettingsPatch map[string]json.RawMessage

// PatchBetween returns the patch that turns before into after, with only the settings that differ.
func PatchBetween(before, after model.Settings) SettingsPatch {
	old, patch := patchOf(before), patchOf(after)
	for name, value := range old {
		if next, kept := patch[name]; !kept {
			patch[name] = json.RawMessage("null")
		} else if bytes.Equal(next, value) {
			delete(patch, name)
		}
	}
	return patch
}

func patchOf(settings model.Settings) (patch SettingsPatch) {
	_ = json.Unmarshal(model.Encode(settings), &patch) // an object always fits
	return patch
}

// Over returns settings with the patch applied. Whether that fails does not depend on settings.
func (p SettingsPatch) Over(settings model.Settings) (next model.Settings, err error) {
	merged := patchOf(settings)
	maps.Copy(merged, p)
	if err := Decode(model.Encode(merged), &next); err != nil {
		return settings, model.Errorf(model.Invalid, "settings: %.300v", err)
	}
	return next, nil
}

// ReleaseRequest asks for a release.
type ReleaseRequest struct {
	Message         string            `json:"message,omitempty"`
	Proposal        *model.Proposal   `json:"proposal,omitempty" doc:"A hotfix or a folder to release in place of the draft."`
	Digest          string            `json:"digest,omitempty" doc:"From a plan: refuses the release unless it is what was planned."`
	Stages          []model.Stage     `json:"stages,omitzero" doc:"Replaces the app's strategy. An empty list releases to all at once."`
	AllowedFailures int               `json:"allowed_failures,omitempty" doc:"Goes with stages."`
	Deadline        model.Duration    `json:"deadline,omitempty" doc:"Goes with stages."`
	Supersede       bool              `json:"supersede,omitempty" doc:"Ends a rollout that is under way."`
	Force           bool              `json:"force,omitempty" doc:"Releases content that was rolled back before."`
	Emergency       string            `json:"emergency,omitempty" doc:"The reason for going ahead without a required approval."`
	Draft           model.DraftPolicy `json:"draft,omitempty" enum:"keep,overwrite" doc:"What a proposal does to unreleased edits of what it changes."`
	Commit          string            `json:"commit,omitempty"`
}

// SetStrategy makes the request go out by strategy, whatever the app's is.
func (r *ReleaseRequest) SetStrategy(strategy model.Strategy) {
	r.Stages, r.AllowedFailures, r.Deadline = append([]model.Stage{}, strategy.Stages...), strategy.AllowedFailures, strategy.Deadline
}

// Options returns the request as the center takes it.
func (r ReleaseRequest) Options(requestID string) (model.ReleaseOptions, error) {
	options := model.ReleaseOptions{
		Message: r.Message, Digest: r.Digest, Supersede: r.Supersede, Force: r.Force,
		Emergency: r.Emergency, Draft: r.Draft, Commit: r.Commit, RequestID: requestID,
	}
	if r.Stages != nil {
		options.Strategy = &model.Strategy{Stages: r.Stages, AllowedFailures: r.AllowedFailures, Deadline: r.Deadline}
	} else if r.AllowedFailures != 0 || r.Deadline != 0 {
		return options, model.Errorf(model.Invalid, "allowed_failures and deadline go with stages")
	}
	return options, nil
}

// RollbackRequest asks for a new release with an old one's content.
type RollbackRequest struct {
	To      int    `json:"to"`
	Message string `json:"message,omitempty"`
}

// Rename gives a file its new name.
type Rename struct {
	Name string `json:"name"`
}

// UnsavedFile is a template to preview without saving it.
type UnsavedFile struct {
	Content []byte `json:"content"`
	model.FileOptions
}

// VariableValue sets one variable.
type VariableValue struct {
	Value  model.Value `json:"value"`
	Secret bool        `json:"secret,omitempty"`
}

// VariableEdits changes several variables, all or none.
type VariableEdits struct {
	Set    []VersionedVariable `json:"set,omitempty"`
	Delete []model.VariableRef `json:"delete,omitempty"`
}

// VersionedVariable is a variable of the draft with its version.
type VersionedVariable struct {
	model.Variable
	Version string `json:"version,omitempty" doc:"In an edit, refuses it unless this is the present version; none means that there is none yet."`
}

// ServerIDs names servers.
type ServerIDs struct {
	IDs []string `json:"ids"`
}

// Reason says why.
type Reason struct {
	Reason string `json:"reason,omitempty"`
}

// Comment goes with a decision on a request for approval.
type Comment struct {
	Comment string `json:"comment,omitempty"`
}

// EnvironmentSettings are what an administrator sets for an environment.
type EnvironmentSettings struct {
	RequireApproval *bool `json:"require_approval,omitempty"`
}
