package store

import "github.com/cfgnode/configcenter/internal/model"

// DraftFile is a file of an app's draft.
type DraftFile struct {
	App model.AppID `json:"app"`
	model.File
}

// Variable is a variable of an app's draft.
type Variable struct {
	Owner model.AppID `json:"owner"`
	model.Variable
}

// Secret is the ciphertext of a secret's value. Variables and releases hold only its id.
type Secret struct {
	ID     string `json:"id"`
	Sealed string `json:"sealed"`
}

// Receipt is the answer that a request got, kept for its retries.
type Receipt struct {
	App       model.AppID `json:"app"`
	RequestID string      `json:"request_id"`
	// Request is a hash of what was asked, to tell a retry from a reused id.
	Request string `json:"request"`
	model.Receipt
}

// NoteBatch names the local notes that one center last journaled, so that a crash cannot repeat them.
type NoteBatch struct {
	Center string   `json:"center"`
	Keys   []string `json:"keys"`
}

// The journaled tables of apps and releases.
var (
	Apps         = newTable("apps", func(a model.App) (model.AppID, string) { return Global, string(a.ID) })
	Environments = newTable("environments", func(e model.Environment) (model.AppID, string) { return Global, e.Name })
	Secrets      = newTable("secrets", func(s Secret) (model.AppID, string) { return Global, s.ID })
	DraftFiles   = newTable("draft_files", func(f DraftFile) (model.AppID, string) { return f.App, f.Name })
	Variables    = newTable("variables", func(v Variable) (model.AppID, string) { return v.Owner, v.Key() })
	Servers      = newTable("servers", func(s model.ServerRecord) (model.AppID, string) { return s.App, s.ID })
	Releases     = newTable("releases", func(r model.Release) (model.AppID, string) { return r.App, NumberKey(r.Number) })
	Rejections   = newTable("rejections", func(r model.Rejection) (model.AppID, string) { return r.App, NumberKey(r.Release) })
	Receipts     = newTable("receipts", func(r Receipt) (model.AppID, string) { return r.App, r.RequestID })
	Approvals    = newTable("approvals", func(a model.Approval) (model.AppID, string) { return a.App, NumberKey(a.Number) })
	Rollouts     = newTable("rollouts", func(r model.Rollout) (model.AppID, string) { return r.App, NumberKey(r.Release) })
	NoteBatches  = newTable("note_batches", func(b NoteBatch) (model.AppID, string) { return Global, b.Center })
	Steps        = newTable("rollout_steps", func(s model.Step) (model.AppID, string) {
		return s.App, NumberKey(s.Release) + NumberKey(s.Number)
	})
)
