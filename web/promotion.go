package web

import (
	"slices"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/web/templates"
)

func init() {
	route("GET /environments/{env}/compare", compareEnvironments)
	appRoute("GET", "/promote", showPromotion)
	appRoute("POST", "/promote", promote)
}

func compareEnvironments(r *request) error {
	environments, err := r.center.Environments(r.ctx, r.caller)
	if err != nil {
		return err
	}
	from, to := r.field("from"), r.param("env")
	others := slices.DeleteFunc(environments, func(environment model.Environment) bool { return environment.Name == to })
	var differences []model.AppDifference
	if len(others) > 0 {
		if from == "" {
			from = others[0].Name
		}
		if differences, err = r.center.CompareEnvironments(r.ctx, r.caller, from, to); err != nil {
			return err
		}
	}
	return r.show(templates.EnvironmentComparison(from, to, others, differences))
}

func (r *request) promotion() model.PromotionRequest {
	return model.PromotionRequest{From: r.field("from"), Release: r.number("release"), Files: r.PostForm["file"], Digest: r.field("digest")}
}

func showPromotion(r *request) error {
	promotion, err := r.center.PlanPromotion(r.ctx, r.caller, r.app.ID, r.promotion())
	if err != nil {
		return err
	}
	return r.show(templates.PromotionPage(promotion))
}

func promote(r *request) error {
	asked := r.promotion()
	if len(asked.Files) == 0 {
		return model.Errorf(model.Invalid, "%s", r.text("promote_choose"))
	}
	changed, err := r.center.Promote(r.ctx, r.caller, r.app.ID, asked)
	if err != nil {
		return err
	}
	return r.redirect(templates.AppURL(r.app.ID, "release"), r.text("promoted", "Count", len(changed)))
}
