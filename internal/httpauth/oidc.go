package httpauth

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/cfgnode/configcenter/internal/center"
	"github.com/cfgnode/configcenter/internal/model"
)

const (
	flowCookie       = "configcenter_oidc"
	flowLifetime     = 10 * time.Minute
	providerPatience = 15 * time.Second
)

// flow is one sign-in under way. The browser keeps it, sealed.
type flow struct {
	State, Nonce, Verifier, Next string
	Started                      time.Time
}

// OIDCConfigured reports whether there is an identity provider to sign in with.
func (a *Authenticator) OIDCConfigured() bool { return a.config.OIDC.Issuer != "" }

// discover asks the provider for its endpoints at first use, so that a center starts while it is down.
func (a *Authenticator) discover(ctx context.Context) (*oidc.Provider, *oauth2.Config, error) {
	config := a.config.OIDC
	if !a.OIDCConfigured() {
		return nil, nil, model.Errorf(model.NotFound, "this center has no single sign-on")
	}
	provider := a.provider.Load()
	if provider == nil {
		var err error
		if provider, err = oidc.NewProvider(withPatience(ctx), config.Issuer); err != nil {
			a.noisy.Do(func() { a.config.Logger.Error("could not discover the identity provider", "error", err) })
			return nil, nil, model.Errorf(model.Unavailable, "the identity provider does not answer as it should; the center's log has the cause")
		}
		a.provider.Store(provider)
	}
	return provider, &oauth2.Config{
		ClientID: config.ClientID, ClientSecret: config.ClientSecret, Endpoint: provider.Endpoint(), RedirectURL: config.RedirectURL,
		Scopes: append([]string{oidc.ScopeOpenID}, config.Scopes...),
	}, nil
}

func withPatience(ctx context.Context) context.Context {
	return oidc.ClientContext(ctx, &http.Client{Timeout: providerPatience})
}

// StartOIDC sends the browser to the identity provider. FinishOIDC gives next back.
func (a *Authenticator) StartOIDC(w http.ResponseWriter, r *http.Request, next string) error {
	_, client, err := a.discover(r.Context())
	if err != nil {
		return err
	}
	started := flow{rand.Text(), rand.Text(), oauth2.GenerateVerifier(), next, time.Now()}
	setCookie(w, r, flowCookie, a.center.SealFlow(started), int(flowLifetime.Seconds()))
	http.Redirect(w, r, client.AuthCodeURL(started.State, oidc.Nonce(started.Nonce), oauth2.S256ChallengeOption(started.Verifier)), http.StatusSeeOther)
	return nil
}

// FinishOIDC takes the browser back from the identity provider, and sets the cookie.
func (a *Authenticator) FinishOIDC(w http.ResponseWriter, r *http.Request) (next string, err error) {
	var started flow
	var identity center.Identity
	cookie, err := r.Cookie(flowCookie)
	if err != nil || !a.center.OpenFlow(cookie.Value, &started) || time.Since(started.Started) > flowLifetime ||
		r.URL.Query().Get("state") != started.State {
		err = model.Errorf(model.Unauthenticated, "this sign-in was not started in this browser, or took too long; try again")
	} else {
		setCookie(w, r, flowCookie, "", -1)
		identity, err = a.identify(r, started)
	}
	if err != nil {
		return "", a.center.Refuse(r.Context(), model.Caller{Address: a.AddressOf(r)}, "user.signin", err)
	}
	ticket, err := a.center.SignInAs(r.Context(), identity, a.AddressOf(r))
	return started.Next, keepTicket(w, r, ticket, err)
}

func (a *Authenticator) identify(r *http.Request, started flow) (center.Identity, error) {
	if refusal := r.URL.Query().Get("error"); refusal != "" {
		return center.Identity{}, model.Errorf(model.Unauthenticated, "the identity provider refused the sign-in: %.80s", refusal)
	}
	provider, client, err := a.discover(r.Context())
	if err != nil {
		return center.Identity{}, err
	}
	token, err := redeem(withPatience(r.Context()), provider, client, r.URL.Query().Get("code"), started)
	var claims map[string]any
	if err == nil {
		err = token.Claims(&claims)
	}
	if err != nil {
		a.noisy.Do(func() { a.config.Logger.Warn("a single sign-on failed", "error", err) })
		return center.Identity{}, model.Errorf(model.Unauthenticated, "the identity provider's answer is not valid; the center's log has the cause")
	}
	name, _ := claims["preferred_username"].(string)
	if email, _ := claims["email"].(string); email != "" && claims["email_verified"] == true {
		name = email
	}
	return center.Identity{
		Subject: a.config.OIDC.Issuer + " " + token.Subject, Name: cmp.Or(name, token.Subject),
		Grants: a.config.OIDC.grantsOf(claims[a.config.OIDC.GroupsClaim]),
	}, nil
}

// redeem trades the code for an ID token, and checks its signature, issuer, audience, expiry and nonce.
func redeem(ctx context.Context, provider *oidc.Provider, client *oauth2.Config, code string, started flow) (*oidc.IDToken, error) {
	tokens, err := client.Exchange(ctx, code, oauth2.VerifierOption(started.Verifier))
	if err != nil {
		return nil, err
	}
	raw, _ := tokens.Extra("id_token").(string)
	token, err := provider.Verifier(&oidc.Config{ClientID: client.ClientID}).Verify(ctx, raw)
	if err == nil && (token.Nonce != started.Nonce || token.Subject == "") {
		return nil, errors.New("the ID token has another nonce, or no subject")
	}
	return token, err
}
