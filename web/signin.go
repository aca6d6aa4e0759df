package web

import (
	"regexp"

	"github.com/cfgnode/configcenter/web/templates"
)

const maxSignInForm = 16 << 10

func init() {
	openRoute("GET /signin", func(r *request) error {
		return r.show(templates.SignInPage(localPath(r.field("next")), r.auth.OIDCConfigured()))
	})
	openRoute("POST /signin", signIn)
	openRoute("POST /signout", signOut)
}

func signIn(r *request) error {
	if err := r.readForm(maxSignInForm); err != nil {
		return err
	}
	if err := r.auth.SignIn(r.w, r.Request, r.field("name"), r.PostFormValue("password")); err != nil {
		return err
	}
	return r.redirect(localPath(r.field("next")), "")
}

func signOut(r *request) error {
	if err := r.auth.SignOut(r.w, r.Request); err != nil {
		return err
	}
	return r.redirect("/signin", "")
}

// Browsers take a backslash for a slash and drop control characters, so neither may appear.
var pathOnThisSite = regexp.MustCompile(`^/[a-z][^\\\x00-\x20]*$`)

// localPath returns path if it stays on this site, and otherwise the overview's.
func localPath(path string) string {
	if pathOnThisSite.MatchString(path) {
		return path
	}
	return "/"
}
