// Package web serves the console. Its handlers parse a request, call the center and show the answer.
package web

import (
	"crypto/rand"
	"log/slog"
	"net/http"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"

	"github.com/cfgnode/configcenter/internal/center"
	"github.com/cfgnode/configcenter/internal/httpauth"
	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/web/messages"
	"github.com/cfgnode/configcenter/web/templates"
)

// A handler's error is shown for it: as a page, or in the result box of the form that was sent.
type handler func(*request) error

// routes is filled by each file's init.
var routes = map[string]handler{}

// openRoute registers a pattern, such as "GET /signin", that needs no sign-in.
func openRoute(pattern string, handle handler) {
	if routes[pattern] != nil {
		panic("two handlers for " + pattern)
	}
	routes[pattern] = handle
}

// route registers a pattern for signed-in callers, and parses the form of a POST.
func route(pattern string, handle handler) {
	openRoute(pattern, func(r *request) (err error) {
		if r.caller, err = r.auth.Caller(r.Request); err != nil {
			return err
		}
		r.frame.Caller = r.caller
		if err := r.readForm(maxForm); err != nil {
			return err
		}
		return handle(r)
	})
}

// appRoute registers a path below an app's URL, and loads the app.
func appRoute(method, path string, handle handler) {
	route(method+" /apps/{env}/{app}"+path, func(r *request) (err error) {
		if r.app, err = r.center.App(r.ctx, r.caller, model.NewAppID(r.param("env"), r.param("app"))); err != nil {
			return err
		}
		r.frame.App = &r.app
		return handle(r)
	})
}

type console struct {
	center *center.Center
	auth   *httpauth.Authenticator
	logger *slog.Logger
}

// Handler returns the console's routes. Its WebSockets end when their requests' contexts do.
func Handler(c *center.Center, auth *httpauth.Authenticator, logger *slog.Logger) chi.Router {
	shared := &console{c, auth, logger}
	router := chi.NewRouter()
	router.Use(http.NewCrossOriginProtection().Handler)
	router.With(middleware.Compress(5)).Get("/static/*", serveStatic)
	for pattern, handle := range routes {
		router.Handle(pattern, shared.serve(handle))
	}
	router.NotFound(shared.serve(func(r *request) (err error) {
		if r.frame.Caller, err = auth.Caller(r.Request); err != nil {
			return err
		}
		return model.Errorf(model.NotFound, "%s", r.text("no_such_page"))
	}))
	return router
}

func (c *console) serve(handle handler) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		frame := &templates.Frame{
			Printer: messages.For(cookie(req, "language"), req.Header.Get("Accept-Language")),
			Theme:   cookie(req, "theme"), Nonce: rand.Text(), Health: c.center.Health(),
		}
		header := w.Header()
		header.Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self' 'nonce-"+frame.Nonce+
			"'; img-src 'self' data:; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		r := &request{console: c, Request: req, w: w, ctx: templates.WithFrame(req.Context(), frame), frame: frame}
		if err := handle(r); err != nil {
			r.fail(err)
		}
	}
}

func cookie(r *http.Request, name string) string {
	if found, err := r.Cookie(name); err == nil {
		return found.Value
	}
	return ""
}
