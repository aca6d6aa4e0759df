package rest

import "github.com/cfgnode/configcenter/internal/model"

// The replies about many apps, and about what changes between releases.
type (
	// ReceiptList is what became of each app's release.
	ReceiptList struct {
		Apps []model.AppReceipt `json:"apps"`
	}
	// DifferenceList compares two environments, app by app.
	DifferenceList struct {
		Apps []model.AppDifference `json:"apps"`
	}
	// PromotedList names the files that a promotion changed in a draft.
	PromotedList struct {
		Files []string `json:"files"`
	}
	// OverrideList is the overrides in force.
	OverrideList struct {
		Overrides []model.Override `json:"overrides"`
	}
	// OnlineLists is the lists of other apps' live servers that an app follows.
	OnlineLists struct {
		Lists []model.OnlineList `json:"lists"`
	}
)
