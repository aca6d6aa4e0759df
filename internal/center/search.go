package center

import (
	"bytes"
	"context"
	"strings"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/store"
)

// MaxMatches bounds a search's result.
const MaxMatches = 200

// Search finds text, in any letter case, in the names of apps and in their drafts and servers.
// It never looks into secrets.
func (c *Center) Search(ctx context.Context, caller model.Caller, text string) ([]model.Match, error) {
	return view(ctx, c, func(tx *store.Tx) ([]model.Match, error) {
		s := search{needle: strings.ToLower(strings.TrimSpace(text)), matches: []model.Match{}}
		if s.needle == "" {
			return s.matches, nil
		}
		apps := visibleApps(tx, caller)
		for _, app := range apps {
			s.try(string(app.ID)+" "+app.Settings.Description, model.Match{App: app.ID, Kind: "app", Text: app.Settings.Description})
		}
		for _, app := range apps {
			if len(s.matches) < MaxMatches {
				s.searchApp(tx, app.ID)
			}
		}
		return s.matches, nil
	})
}

type search struct {
	needle  string
	matches []model.Match
}

func (s *search) try(haystack string, match model.Match) {
	if len(s.matches) < MaxMatches && strings.Contains(strings.ToLower(haystack), s.needle) {
		match.Text = shorten(strings.TrimSpace(match.Text))
		s.matches = append(s.matches, match)
	}
}

func (s *search) searchApp(tx *store.Tx, app model.AppID) {
	draft := draftItems(tx, app).content()
	for _, file := range tx.Sources(draft.Files) {
		s.try(file.Name, model.Match{App: app, Kind: "file", Name: file.Name})
		number := 0
		for line := range bytes.Lines(file.Content) {
			number++
			text := string(line)
			s.try(text, model.Match{App: app, Kind: "content", Name: file.Name, Line: number, Text: text})
		}
	}
	for _, variable := range draft.Variables {
		s.try(variable.Name+" "+string(variable.Value),
			model.Match{App: app, Kind: "variable", Name: variable.Name, Text: string(variable.Scope) + " = " + shown(variable)})
	}
	for _, record := range store.Servers.List(tx, app) {
		server := record.Server()
		facts := server.IP + " " + server.Hostname
		s.try(server.ID+" "+facts, model.Match{App: app, Kind: "server", Name: server.ID, Text: facts})
	}
}
