package audit

import (
	"context"
	"strings"

	"github.com/jmoiron/sqlx"

	"github.com/cfgnode/configcenter/internal/model"
)

// Page sizes.
const (
	defaultLimit = 100
	maxLimit     = 1000
)

// Query returns one page of the records that match filter and that caller may see: those of
// the apps it may view, its own refusals and acts outside any app, and all of them for an
// administrator of everything.
func Query(ctx context.Context, tx *sqlx.Tx, caller model.Caller, filter model.EventFilter) (model.EventPage, error) {
	limit := min(filter.Limit, maxLimit)
	if limit <= 0 {
		limit = defaultLimit
	}
	where, args := conditions(caller, filter)
	var rows []row
	err := tx.SelectContext(ctx, &rows,
		"SELECT id, record, hash FROM audit WHERE "+where+" ORDER BY id DESC LIMIT ?", append(args, limit+1)...)
	if err != nil {
		return model.EventPage{}, err
	}
	page := model.EventPage{Events: []model.Event{}}
	if len(rows) > limit {
		rows = rows[:limit]
		page.Next = rows[limit-1].ID
	}
	for _, row := range rows {
		event, err := row.event()
		if err != nil {
			return model.EventPage{}, err
		}
		page.Events = append(page.Events, event)
	}
	return page, nil
}

func conditions(caller model.Caller, filter model.EventFilter) (string, []any) {
	where, args := []string{"TRUE"}, []any{}
	add := func(applies bool, condition string, values ...any) {
		if applies {
			where, args = append(where, condition), append(args, values...)
		}
	}
	wholeAction := strings.Contains(filter.Action, ".")
	// A person's tokens are "token:PERSON/NAME", and "0" is the character after "/".
	token := "token:" + filter.Actor
	add(filter.Actor != "", "(actor IN (?, ?) OR actor > ? AND actor < ?)", filter.Actor, token, token+"/", token+"0")
	apps := string(filter.App)
	if apps != "" && !strings.Contains(apps, "/") {
		apps = string(model.WholeEnv(apps))
	}
	isPattern := strings.Contains(apps, "*")
	add(isPattern, "app GLOB ?", apps)
	add(apps != "" && !isPattern, "app = ?", apps)
	add(wholeAction, "action = ?", filter.Action)
	add(filter.Action != "" && !wholeAction, "noun = ?", filter.Action)
	add(!filter.Since.IsZero(), "time >= ?", float64(filter.Since.UnixMilli())/1000)
	add(!filter.Until.IsZero(), "time < ?", float64(filter.Until.UnixMilli())/1000)
	add(filter.Before > 0, "id < ?", filter.Before)

	visible, values := "actor = ? AND (app = '' OR record ->> 'refused')", []any{caller.Name}
	for _, grant := range caller.Grants {
		visible, values = visible+" OR app GLOB ?", append(values, grant.Pattern)
	}
	add(!caller.Is(model.Administrator, model.Everything), "("+visible+")", values...)
	return strings.Join(where, " AND "), args
}
