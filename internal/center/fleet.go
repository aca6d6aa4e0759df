package center

import (
	"context"
	"time"

	"github.com/cfgnode/configcenter/internal/fleet"
	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/render"
	"github.com/cfgnode/configcenter/internal/store"
)

// fleetView sets the app's target beside the latest reports, with secrets withheld.
func (c *Center) fleetView(ctx context.Context, tx *store.Tx, app model.AppID) (*fleet.View, error) {
	wanted, err := c.targets.Target(ctx, tx, app)
	if err != nil {
		return nil, err
	}
	return fleet.NewView(wanted, c.observer.Presence(app)), nil
}

// Fleet returns every server's state. What the servers of an app with secrets say is withheld; Server has it.
func (c *Center) Fleet(ctx context.Context, caller model.Caller, id model.AppID) (model.Fleet, error) {
	return readApp(ctx, c, caller, id, func(tx *store.Tx, _ model.App) (model.Fleet, error) {
		view, err := c.fleetView(ctx, tx, id)
		if err != nil {
			return model.Fleet{}, err
		}
		return view.Fleet(), nil
	})
}

// Server returns what one server should have, what it has, and what it says of itself.
// With reveal it includes the hashes and messages of files with secrets, which needs that right and is audited.
func (c *Center) Server(ctx context.Context, caller model.Caller, id model.AppID, serverID string, reveal bool) (model.ServerDetail, error) {
	return readApp(ctx, c, caller, id, func(tx *store.Tx, _ model.App) (detail model.ServerDetail, err error) {
		view, err := c.fleetView(ctx, tx, id)
		if err != nil {
			return detail, err
		}
		assignment := view.Target.Server(serverID)
		if assignment == nil {
			return detail, noSuchServer(id, serverID)
		}
		if view.ShowSecrets = reveal; reveal {
			if err := c.openSecrets(ctx, caller, id, "reports of server "+serverID); err != nil {
				return detail, err
			}
		}
		detail = model.ServerDetail{
			ServerStatus: view.Status(assignment), DeclaredFacts: assignment.Record.Declared, AddedAt: assignment.Record.AddedAt,
			Problems: assignment.Fault(), Files: []model.WantedFile{}, Processes: []model.Process{},
		}
		// Labels that disagree leave the list empty. The plan names them.
		variables, _ := render.Resolve(draftItems(tx, id).content().Variables, assignment.Server)
		detail.Variables = append([]model.Variable{}, variables...)
		for _, file := range assignment.Wanted().Files {
			wanted := model.WantedFile{Name: file.Name, Secret: file.Secret}
			if reveal || !file.Secret {
				wanted.SHA256, wanted.Size = file.SHA256, file.Size
			}
			detail.Files = append(detail.Files, wanted)
		}
		for _, process := range view.Processes(serverID) {
			detail.Processes = append(detail.Processes, view.Process(assignment, process))
		}
		return detail, nil
	})
}

// openSecrets checks the right to read what may hold the app's secrets, and audits its use.
func (c *Center) openSecrets(ctx context.Context, caller model.Caller, app model.AppID, subject string) error {
	if err := requireSecrets(caller, app); err != nil {
		return err
	}
	return c.note(ctx, request{caller: caller, on: app, action: "secret.read", subject: subject}.event())
}

// A caller's unchanged copy of a secret file is audited once in confirmEvery, so that polling does not fill the log.
const (
	confirmEvery  = time.Hour
	keptConfirmed = 50_000
)

// confirmSecret is openSecrets for a caller who only learns that its hash is the file's, which can confirm a guess.
func (c *Center) confirmSecret(ctx context.Context, caller model.Caller, app model.AppID, subject, hash string) error {
	key := [...]string{caller.Name, caller.Address, string(app), subject, hash}
	if last, _ := c.confirmed.Get(key); time.Since(last) < confirmEvery {
		return requireSecrets(caller, app)
	}
	err := c.openSecrets(ctx, caller, app, subject+", unchanged")
	if err == nil {
		c.confirmed.Add(key, time.Now())
	}
	return err
}

func requireSecrets(caller model.Caller, app model.AppID) error {
	if !caller.ReadsSecrets(app) {
		return model.Errorf(model.Forbidden, "this may hold a secret, and %s lacks the right to read the secrets of %s", caller.Name, app)
	}
	return nil
}

// ServerFile returns the finished bytes that a server should have now, and their hash. If that
// hash is known, content is nil. A file with a secret needs that right, and reading it is audited.
func (c *Center) ServerFile(ctx context.Context, caller model.Caller, id model.AppID, serverID, name, known string) (content []byte, hash string, err error) {
	content, err = readApp(ctx, c, caller, id, func(tx *store.Tx, _ model.App) ([]byte, error) {
		current, err := c.targets.Target(ctx, tx, id)
		if err != nil {
			return nil, err
		}
		assignment := current.Server(serverID)
		if assignment == nil {
			return nil, noSuchServer(id, serverID)
		}
		wanted := assignment.Wanted()
		file, found := wanted.File(name)
		switch hash = file.SHA256; {
		case !wanted.Exists() && len(assignment.Problems) > 0:
			return nil, model.CheckError("this server gets nothing: ", assignment.Problems...)
		case !found:
			return nil, model.Errorf(model.NotFound, "no release gives server %s a file %.140s", serverID, name)
		case file.Secret && hash == known:
			return nil, c.confirmSecret(ctx, caller, id, name+" of server "+serverID, hash)
		case hash == known:
			return nil, nil
		case file.Secret:
			if err := c.openSecrets(ctx, caller, id, name+" of server "+serverID); err != nil {
				return nil, err
			}
		}
		content, err := wanted.Bytes(name)
		return append([]byte{}, content...), err
	})
	if err != nil {
		return nil, "", err
	}
	return content, hash, nil
}
