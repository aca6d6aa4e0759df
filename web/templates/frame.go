// Package templates draws the console's pages. Every component reads the Frame from its context.
package templates

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/web/messages"
)

// Frame is what every page of one request shares.
type Frame struct {
	messages.Printer
	// Theme is "light", "dark", or empty to follow the system.
	Theme string
	// Nonce lets the editor add its style elements.
	Nonce  string
	Health model.Health
	// Caller has no Name before sign-in.
	Caller model.Caller
	// App is nil outside an app's pages.
	App *model.AppSummary
}

type frameKey struct{}

// WithFrame returns the context that components are rendered with.
func WithFrame(ctx context.Context, frame *Frame) context.Context {
	return context.WithValue(ctx, frameKey{}, frame)
}

func frameOf(ctx context.Context) *Frame { return ctx.Value(frameKey{}).(*Frame) }

// Page says how a page sits in the frame.
type Page struct {
	Title string
	// Section and Tab are the IDs of the current links in the top bar and in an app's header.
	Section, Tab string
	// Poll refreshes the live regions every two seconds, for what the center gets no signal of.
	Poll bool
	// Search is the text in the search box.
	Search string
}

// link is a section or a tab. ID names its message after "nav_" or "tab_".
type link struct {
	ID, Path string
	// Role, if set, is needed on everything for a section, and on the app for a tab.
	Role model.Role
}

var sections = []link{
	{ID: "apps", Path: "/"},
	{ID: "environments", Path: "/environments"},
	{ID: "coordination", Path: "/coordination", Role: model.Viewer},
	{ID: "audit", Path: "/audit"},
	{ID: "admin", Path: "/users", Role: model.Administrator},
}

var tabs = []link{
	{ID: "fleet", Path: ""},
	{ID: "files", Path: "/files"},
	{ID: "variables", Path: "/variables"},
	{ID: "servers", Path: "/servers"},
	{ID: "overrides", Path: "/overrides"},
	{ID: "release", Path: "/release", Role: model.Editor},
	{ID: "hotfix", Path: "/hotfix", Role: model.Editor},
	{ID: "history", Path: "/releases"},
	{ID: "timeline", Path: "/timeline"},
	{ID: "approvals", Path: "/approvals"},
	{ID: "connect", Path: "/connect"},
	{ID: "settings", Path: "/settings"},
}

// t returns a message. See messages.Printer.Text.
func t(ctx context.Context, id string, pairs ...any) string { return frameOf(ctx).Text(id, pairs...) }

// appOf returns the app of an app's page.
func appOf(ctx context.Context) *model.AppSummary { return frameOf(ctx).App }

// may reports whether the caller has role on the page's app.
func may(ctx context.Context, role model.Role) bool {
	return frameOf(ctx).Caller.Is(role, appOf(ctx).ID)
}

// here is AppURL for the page's app.
func here(ctx context.Context, parts ...any) string { return AppURL(appOf(ctx).ID, parts...) }

// AppURL returns the URL of an app's page. Each part is one segment of the path.
func AppURL(app model.AppID, parts ...any) string {
	var path strings.Builder
	for _, part := range append([]any{"apps", app.Env(), app.Name()}, parts...) {
		path.WriteString("/" + url.PathEscape(fmt.Sprint(part)))
	}
	return path.String()
}

// URL adds a query to path. pairs alternate between names and values, and empty values are left out.
func URL(path string, pairs ...any) string {
	query := url.Values{}
	for i := 0; i+1 < len(pairs); i += 2 {
		if value := fmt.Sprint(pairs[i+1]); value != "" {
			query.Set(fmt.Sprint(pairs[i]), value)
		}
	}
	if len(query) == 0 {
		return path
	}
	return path + "?" + query.Encode()
}

func (p Page) socket(ctx context.Context) string {
	var app, poll string
	if appOf(ctx) != nil {
		app = string(appOf(ctx).ID)
	}
	if p.Poll {
		poll = "1"
	}
	return URL("/live", "app", app, "poll", poll)
}

func (p Page) title(ctx context.Context) string {
	if app := appOf(ctx); app != nil {
		return p.Title + " · " + string(app.ID) + " · configcenter"
	}
	return p.Title + " · configcenter"
}

func frameURL(ctx context.Context) string {
	if appOf(ctx) != nil {
		return here(ctx, "frame")
	}
	return "/frame"
}
