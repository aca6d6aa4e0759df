package center

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/render"
	"github.com/cfgnode/configcenter/internal/store"
)

// CompareEnvironments compares the live releases of the apps that the caller may see in two environments, by name.
func (c *Center) CompareEnvironments(ctx context.Context, caller model.Caller, from, to string) ([]model.AppDifference, error) {
	if err := cmp.Or(model.CheckEnv(from), model.CheckEnv(to)); err != nil {
		return nil, err
	}
	return view(ctx, c, func(tx *store.Tx) ([]model.AppDifference, error) {
		pairs := map[string][2]model.App{}
		for side, env := range []string{from, to} {
			for _, app := range appsIn(tx, caller, env) {
				pair := pairs[app.ID.Name()]
				pair[side] = app
				pairs[app.ID.Name()] = pair
			}
		}
		differences := []model.AppDifference{}
		for _, name := range slices.Sorted(maps.Keys(pairs)) {
			source, target := pairs[name][0], pairs[name][1]
			a, b := itemsOf(tx.ReleaseContent(source.ID, source.Live)), itemsOf(tx.ReleaseContent(target.ID, target.Live))
			differences = append(differences, model.AppDifference{
				Name: name, From: source.Live, To: target.Live, Promotable: source.Live != 0 && target.ID != "" && from != to,
				Files: append([]string{}, differing(a.files, b.files)...), Variables: append([]string{}, differingVariables(a, b)...),
			})
		}
		return differences, nil
	})
}

// differingVariables leaves out secrets that both sides have, as their values are never compared.
func differingVariables(a, b items) []string {
	return slices.DeleteFunc(differing(a.variables, b.variables), func(key string) bool { return a.variables[key].Secret && b.variables[key].Secret })
}

// PlanPromotion compares a release of the app's namesake in another environment with the app's draft.
func (c *Center) PlanPromotion(ctx context.Context, caller model.Caller, id model.AppID, asked model.PromotionRequest) (model.Promotion, error) {
	return readApp(ctx, c, caller, id, func(tx *store.Tx, _ model.App) (model.Promotion, error) {
		promotion, released, err := findPromotion(tx, caller, id, asked)
		if err != nil {
			return promotion, err
		}
		draft, own := draftItems(tx, id), itemsOf(released)
		promotion.Changes = changesBetween(tx, draft.content(), own.content())
		different := differingVariables(draft, own)
		promotion.Changes.Variables = slices.DeleteFunc(promotion.Changes.Variables, func(v model.VariableChange) bool {
			_, found := slices.BinarySearch(different, model.VariableRef{Scope: v.Scope, Name: v.Name}.Key())
			return !found
		})
		shared := sharedItems(tx, id.Env())
		needs := render.NeedsOf(tx.Sources(released.Files), tx.Sources(sortedValues(shared.files)))
		promotion.UnsetSnippets = slices.DeleteFunc(append([]string{}, needs.Snippets...), func(name string) bool { return shared.files[name].Name != "" })
		unset := map[string]bool{}
		for _, variable := range released.Variables {
			if needs.AllVariables || slices.Contains(needs.Variables, variable.Name) {
				unset[variable.Name] = true
			}
		}
		for _, variable := range slices.Concat(sortedValues(draft.variables), sortedValues(shared.variables)) {
			delete(unset, variable.Name)
		}
		promotion.UnsetVariables = append([]string{}, slices.Sorted(maps.Keys(unset))...)
		return promotion, nil
	})
}

// findPromotion names both sides of a promotion, and returns the release's content.
func findPromotion(tx *store.Tx, caller model.Caller, to model.AppID, asked model.PromotionRequest) (model.Promotion, model.Content, error) {
	promotion := model.Promotion{From: model.NewAppID(asked.From, to.Name()), To: to}
	if err := cmp.Or(model.CheckEnv(asked.From), require(caller, model.Viewer, promotion.From)); err != nil {
		return promotion, model.Content{}, err
	}
	source, err := findApp(tx, promotion.From)
	if promotion.Release = cmp.Or(asked.Release, source.Live); err == nil && promotion.Release == 0 {
		err = model.Errorf(model.Conflict, "%s has no live release to promote", source.ID)
	}
	release, missing := findRelease(tx, source.ID, promotion.Release)
	promotion.Digest = model.Hash(model.Encode([]any{release.Content, store.DraftFiles.List(tx, to)}))
	return promotion, tx.Content(release.Content), cmp.Or(err, missing)
}

// Promote copies files, with their options, into the app's draft, and returns the names of those that changed.
// It leaves the draft's variables alone, and releases nothing.
func (c *Center) Promote(ctx context.Context, caller model.Caller, id model.AppID, asked model.PromotionRequest) (changed []string, err error) {
	err = c.writeApp(ctx, request{caller, model.Editor, id, "draft.promote", asked.From}, func(ch *change, app *model.App) error {
		promotion, content, err := findPromotion(ch.Tx, caller, id, asked)
		if err != nil {
			return err
		}
		if asked.Digest != "" && asked.Digest != promotion.Digest {
			return model.Errorf(model.Stale, "the draft or the release has changed since they were compared; compare them again")
		}
		draft, next, released, names := draftItems(ch.Tx, id), draftItems(ch.Tx, id), itemsOf(content), asked.Files
		if len(names) == 0 {
			names = slices.Collect(maps.Keys(released.files))
		}
		for _, name := range names {
			if released.files[name].Name == "" && draft.files[name].Name == "" {
				return model.Errorf(model.NotFound, "neither release %d of %s nor the draft has a file %.140s", promotion.Release, promotion.From, name)
			}
			copyItem(next.files, released.files, name)
		}
		for _, source := range ch.Sources(sortedValues(next.files)) {
			if err := checkSource(*app, source); err != nil && !source.Equal(draft.files[source.Name]) {
				return err
			}
		}
		if changed = append([]string{}, differing(draft.files, next.files)...); len(changed) > 0 {
			ch.record(fmt.Sprintf("from release %d of %s", promotion.Release, promotion.From), ch.replaceDraft(id, next))
		}
		return checkFileCount(len(next.files))
	})
	return changed, err
}
