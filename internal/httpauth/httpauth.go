// Package httpauth finds out who sent an HTTP request, and signs browsers in and out.
package httpauth

import (
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"github.com/cfgnode/configcenter/internal/center"
	"github.com/cfgnode/configcenter/internal/model"
)

const (
	cookieName = "configcenter"
	// An address may fail to sign in failureBurst times, and then once every failureEvery.
	failureBurst        = 10
	failureEvery        = 6 * time.Second
	rememberedAddresses = 10_000
)

// Config says which credentials are accepted besides those in the center's state.
type Config struct {
	// AdminToken, if set, is accepted as an administrator's API token.
	AdminToken string
}

// Authenticator is safe for concurrent use.
type Authenticator struct {
	center   *center.Center
	config   Config
	failures *lru.Cache[string, *rate.Limiter]
}

// New returns an Authenticator for one center.
func New(c *center.Center, config Config) *Authenticator {
	failures, _ := lru.New[string, *rate.Limiter](rememberedAddresses) // it fails only for a size below 1
	return &Authenticator{c, config, failures}
}

func addressOf(r *http.Request) string {
	host, _, _ := net.SplitHostPort(r.RemoteAddr)
	return host
}

// Caller returns who sent r, by its Bearer token or else its cookie, with the rights that they have now.
// Call it again whenever a long-lived request is about to show something.
func (a *Authenticator) Caller(r *http.Request) (model.Caller, error) {
	if header := r.Header.Get("Authorization"); header != "" {
		return a.tokenCaller(r, header)
	}
	if cookie, err := r.Cookie(cookieName); err == nil {
		return a.center.TicketCaller(r.Context(), cookie.Value, addressOf(r))
	}
	return model.Caller{}, model.Errorf(model.Unauthenticated, "sign in, or send a token as Authorization: Bearer TOKEN")
}

func (a *Authenticator) tokenCaller(r *http.Request, header string) (model.Caller, error) {
	caller := model.Caller{Address: addressOf(r)}
	scheme, token, _ := strings.Cut(header, " ")
	given, wanted := sha256.Sum256([]byte(strings.TrimSpace(token))), sha256.Sum256([]byte(a.config.AdminToken))
	if strings.EqualFold(scheme, "Bearer") && a.config.AdminToken != "" && subtle.ConstantTimeCompare(given[:], wanted[:]) == 1 {
		caller.Name, caller.Person = "token:admin", center.FirstAdministrator
		caller.Grants = []model.Grant{{Role: model.Administrator, Pattern: model.Everything, Secrets: true}}
		return caller, nil
	}
	return model.Caller{}, a.center.Refuse(r.Context(), caller, "token.use", model.Errorf(model.Unauthenticated, "the token is not valid"))
}

// SignIn checks a name and a password, and sets the cookie.
func (a *Authenticator) SignIn(w http.ResponseWriter, r *http.Request, name, password string) error {
	address := addressOf(r)
	a.failures.ContainsOrAdd(address, rate.NewLimiter(rate.Every(failureEvery), failureBurst))
	limiter, _ := a.failures.Get(address)
	asked := time.Now()
	attempt := limiter.ReserveN(asked, 1)
	if attempt.DelayFrom(asked) > 0 {
		attempt.CancelAt(asked)
		return a.center.Refuse(r.Context(), model.Caller{Address: address}, "user.signin",
			model.Errorf(model.RateLimited, "too many failed sign-ins from this address; wait a minute"))
	}
	ticket, err := a.center.SignIn(r.Context(), name, password, address)
	if err != nil {
		return err
	}
	attempt.CancelAt(asked) // only failures count
	setCookie(w, r, ticket, int(center.SignInLifetime.Seconds()))
	return nil
}

// SignOut ends the request's sign-in, and clears the cookie.
func (a *Authenticator) SignOut(w http.ResponseWriter, r *http.Request) error {
	setCookie(w, r, "", -1)
	if cookie, err := r.Cookie(cookieName); err == nil {
		return a.center.SignOut(r.Context(), cookie.Value, addressOf(r))
	}
	return nil
}

func setCookie(w http.ResponseWriter, r *http.Request, value string, seconds int) {
	http.SetCookie(w, &http.Cookie{
		Name: cookieName, Value: value, Path: "/", MaxAge: seconds, HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https",
	})
}
