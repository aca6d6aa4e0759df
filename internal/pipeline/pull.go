package pipeline

import (
	"context"
	"net/http"
	"slices"

	"github.com/cfgnode/configcenter/internal/folder"
	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/rest"
	"github.com/cfgnode/configcenter/internal/restclient"
)

// Pulled is what a pull did to one app's folder.
type Pulled struct {
	App     model.AppID `json:"app"`
	Release int         `json:"release"`
	// Changed names the files that were written or removed.
	Changed []string `json:"changed"`
	// Secrets counts the variables that stayed in the center.
	Secrets int `json:"secrets"`
}

// Pull writes the live releases of the apps that match patterns into a tree.
func Pull(ctx context.Context, client *restclient.Client, tree folder.Tree, patterns []string, overwrite bool) (all []Pulled, _ error) {
	list, err := restclient.Get[rest.AppList](ctx, client, "/apps")
	if err != nil {
		return nil, err
	}
	var ids []model.AppID
	apps := map[model.AppID]model.App{}
	for _, app := range list.Apps {
		ids, apps[app.ID] = append(ids, app.ID), app.App
	}
	if tree.Only != "" {
		patterns = []string{string(tree.Only)}
	}
	if ids, err = folder.Select(ids, patterns, "that you may see"); err != nil {
		return nil, err
	}
	for _, id := range ids {
		app, err := fetchLive(ctx, client, apps[id])
		if err != nil {
			return all, err
		}
		changed, err := tree.Write(app, overwrite)
		if err != nil {
			return all, err
		}
		secrets := slices.DeleteFunc(app.Variables, func(variable model.Variable) bool { return !variable.Secret })
		all = append(all, Pulled{id, apps[id].Live, append([]string{}, changed...), len(secrets)})
	}
	return all, nil
}

func fetchLive(ctx context.Context, client *restclient.Client, app model.App) (folder.App, error) {
	live := folder.App{ID: app.ID, Settings: &app.Settings}
	if app.Live == 0 {
		return live, nil
	}
	release, err := restclient.Get[model.ReleaseDetail](ctx, client, restclient.Path(app.ID, "releases", app.Live))
	live.Variables = release.Variables
	for _, file := range release.Files {
		content, err := client.Bytes(ctx, restclient.Request{
			Method: http.MethodGet, Path: restclient.Path(app.ID, "releases", app.Live, "files", file.Name),
		})
		if err != nil {
			return live, err
		}
		live.Files = append(live.Files, model.Source{File: file, Content: content})
	}
	return live, err
}
