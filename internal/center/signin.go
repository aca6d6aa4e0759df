package center

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"math"
	"time"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/notify"
	"github.com/cfgnode/configcenter/internal/password"
	"github.com/cfgnode/configcenter/internal/store"
)

const (
	// FirstAdministrator is the user that a new center creates.
	FirstAdministrator = "admin"
	// SignInLifetime is how long a sign-in lasts.
	SignInLifetime = 12 * time.Hour

	ticketLabel = "sign-in"
	// localSignOuts are those made while the journal was out of reach. They hold on this center only.
	localSignOuts = store.Local[store.SignOut]("sign_outs")
)

// ticket is a sign-in. The browser keeps it sealed, so any center can honour it, with or without ZooKeeper.
type ticket struct {
	store.SignOut
	User  string `json:"user"`
	Epoch string `json:"epoch"`
}

// EveryRight returns the grants of the first administrator.
func EveryRight() []model.Grant {
	return []model.Grant{{Role: model.Administrator, Pattern: model.Everything, Secrets: true}}
}

// EnsureAdministrator creates the first administrator if there is no user, and returns its password.
// Otherwise it returns "".
func (c *Center) EnsureAdministrator(ctx context.Context) (generated string, err error) {
	r := request{model.SystemCaller("setup"), model.Administrator, model.Everything, "user.create", FirstAdministrator}
	err = c.write(ctx, r, func(ch *change) error {
		if generated = ""; store.Users.Count(ch.Tx, store.Global) > 0 {
			return nil
		}
		generated = password.Generate()
		grants := EveryRight()
		store.Users.Put(ch.Tx, store.User{
			User:         model.User{Name: FirstAdministrator, Grants: grants, SignIn: model.ByPassword, CreatedAt: ch.now},
			PasswordHash: password.Hash(generated), Epoch: rand.Text(),
		})
		ch.record("", valueEdit("grants", nil, &grants))
		return nil
	})
	return generated, err
}

// SignIn checks a password, and returns a sealed ticket for TicketCaller.
func (c *Center) SignIn(ctx context.Context, name, given, address string) (string, error) {
	user, err := c.checkPassword(ctx, model.FoldUserName(name), given, sourceOf(address))
	if err != nil {
		// An unknown name is left out, as it may be a password typed into the wrong field.
		return "", c.Refuse(ctx, model.Caller{Name: user.Name, Address: address}, "user.signin", err)
	}
	return c.issueTicket(ctx, user, address)
}

func (c *Center) issueTicket(ctx context.Context, user store.User, address string) (string, error) {
	if err := c.note(ctx, request{caller: model.Caller{Name: user.Name, Address: address}, action: "user.signin"}.event()); err != nil {
		return "", err
	}
	return c.sealTicket(user), nil
}

func (c *Center) sealTicket(user store.User) string {
	issued := ticket{store.SignOut{ID: rand.Text(), ExpiresAt: now().Add(SignInLifetime)}, user.Name, user.Epoch}
	return c.keys.Seal(ticketLabel, model.Encode(issued))
}

// Refuse audits a refusal that was decided before any use case, and returns it.
func (c *Center) Refuse(ctx context.Context, caller model.Caller, action string, refusal error) error {
	if caller.Name == "" {
		caller.Name = "(unknown)"
	}
	c.noteRefusal(ctx, request{caller: caller, action: action}.event(), refusal)
	return refusal
}

var errSignedOut = model.Errorf(model.Unauthenticated, "this sign-in has ended; sign in again")

func (c *Center) openTicket(sealed string) (held ticket, err error) {
	opened, err := c.keys.Open(ticketLabel, sealed)
	if err != nil || json.Unmarshal(opened, &held) != nil || time.Now().After(held.ExpiresAt) {
		return held, errSignedOut
	}
	return held, nil
}

// TicketCaller returns the user behind a ticket, with the rights that the user has now.
func (c *Center) TicketCaller(ctx context.Context, sealed, address string) (model.Caller, error) {
	held, err := c.openTicket(sealed)
	if err != nil {
		return model.Caller{}, err
	}
	return view(ctx, c, func(tx *store.Tx) (model.Caller, error) {
		user, found := signingUser(tx, held.User)
		_, ended := store.SignOuts.Get(tx, store.Global, held.ID)
		_, endedHere := localSignOuts.Get(tx, held.ID)
		if !found || user.Disabled || user.Epoch != held.Epoch || ended || endedHere {
			return model.Caller{}, errSignedOut
		}
		return model.Caller{Name: user.Name, Person: user.Name, Address: address, Grants: user.Grants}, nil
	})
}

// SignOut ends a sign-in, if the ticket is a live one.
func (c *Center) SignOut(ctx context.Context, sealed, address string) error {
	caller, err := c.TicketCaller(ctx, sealed, address)
	if errors.Is(err, errSignedOut) {
		return nil
	} else if err != nil {
		return err
	}
	held, _ := c.openTicket(sealed)
	event := request{caller: caller, action: "user.signout"}.event()
	if c.replica.Err() == nil && c.replica.Commit(ctx, func(tx *store.Tx) error {
		for _, old := range store.SignOuts.List(tx, store.Global) {
			if time.Now().After(old.ExpiresAt) {
				store.SignOuts.Delete(tx, store.Global, old.ID)
			}
		}
		store.SignOuts.Put(tx, held.SignOut)
		tx.Audit(event)
		return nil
	}) == nil {
		return nil
	}
	defer c.changed.Publish(notify.All)
	return errors.Join(c.note(ctx, event), c.store.UpdateLocal(ctx, func(tx *store.Tx) error {
		signOutHere(tx, held.SignOut)
		return nil
	}))
}

// signOutHere ends a sign-in on this center only, and forgets those that have expired anyway.
func signOutHere(tx *store.Tx, ended store.SignOut) {
	for _, old := range localSignOuts.First(tx, math.MaxInt) {
		if time.Now().After(old.ExpiresAt) {
			localSignOuts.Delete(tx, old.ID)
		}
	}
	localSignOuts.Put(tx, ended.ID, ended)
}
