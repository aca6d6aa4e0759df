package center

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"unicode"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/store"
)

// Identity is someone whom the identity provider has vouched for.
type Identity struct {
	// Subject is the provider and its lasting id for the person.
	Subject string
	// Name is what a new user is called, after model.OIDCPrefix.
	Name string
	// Grants are what the person's groups map to.
	Grants []model.Grant
}

// SignInAs signs in a verified identity, and returns a ticket as SignIn does. It journals the user
// only if that is new or its grants differ, and otherwise needs no ZooKeeper.
func (c *Center) SignInAs(ctx context.Context, identity Identity, address string) (string, error) {
	user, err := view(ctx, c, func(tx *store.Tx) (store.User, error) { return userOf(tx, identity) })
	if err == nil && !slices.Equal(user.Grants, identity.Grants) {
		user, err = c.syncUser(ctx, identity, user.Name, address)
	}
	switch {
	case err != nil:
	case user.Disabled:
		err = model.Errorf(model.Forbidden, "%s is disabled", user.Name)
	case len(user.Grants) == 0:
		err = model.Errorf(model.Forbidden, "%s is in no group that has a role here; ask an administrator", user.Name)
	default:
		return c.issueTicket(ctx, user, address)
	}
	return "", c.Refuse(ctx, model.Caller{Name: user.Name, Address: address}, "user.signin", err)
}

// userOf returns the identity's user, or one with only a name if there is none yet. A user keeps
// its first name, so that nobody becomes a second person by being renamed at the provider.
func userOf(tx *store.Tx, identity Identity) (store.User, error) {
	const maxName = 200
	for _, user := range store.Users.WithPrefix(tx, store.Global, model.OIDCPrefix) {
		if user.Subject == identity.Subject {
			return user, nil
		}
	}
	name := model.OIDCPrefix + model.FoldUserName(identity.Name)
	if len(name) > maxName || strings.ContainsFunc(name, func(r rune) bool { return r == '/' || !unicode.IsPrint(r) }) {
		return store.User{}, model.Errorf(model.Forbidden, "the identity provider's name %.80q cannot be a user's", identity.Name)
	}
	if _, taken := store.Users.Get(tx, store.Global, name); taken {
		return store.User{}, model.Errorf(model.Forbidden, "%s belongs to another account of the identity provider; an administrator can delete it", name)
	}
	return store.User{User: model.User{Name: name}}, nil
}

func (c *Center) syncUser(ctx context.Context, identity Identity, name, address string) (user store.User, err error) {
	caller := model.SystemCaller("oidc")
	caller.Address = address
	err = c.write(ctx, request{caller, model.Administrator, model.Everything, "user.set", name}, func(ch *change) (err error) {
		if user, err = userOf(ch.Tx, identity); err != nil {
			return err
		}
		if user.Subject == "" {
			ch.action, user = "user.create", newUser(user.Name, ch)
			user.SignIn, user.Subject = model.ByOIDC, identity.Subject
		}
		ch.record("from the identity provider's groups", valueEdit("grants", &user.Grants, &identity.Grants))
		user.Grants = append([]model.Grant{}, identity.Grants...)
		store.Users.Put(ch.Tx, user)
		return nil
	})
	return user, err
}

const flowLabel = "oidc flow"

// SealFlow protects what a browser must keep between leaving for the identity provider and coming back to any center.
func (c *Center) SealFlow(flow any) string { return c.keys.Seal(flowLabel, model.Encode(flow)) }

// OpenFlow reads what SealFlow made into flow, and reports whether it could.
func (c *Center) OpenFlow(sealed string, flow any) bool {
	opened, err := c.keys.Open(flowLabel, sealed)
	return err == nil && json.Unmarshal(opened, flow) == nil
}
