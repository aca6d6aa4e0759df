package replica

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/zkconn"
	"github.com/cfgnode/configcenter/internal/zksync"
)

const (
	// RollCallPath is where a center tells a recovering peer how it stands.
	RollCallPath = "/peer/roll-call"

	rollCallPatience = 2 * connectPatience
	maxAnswerSize    = 64 << 10
)

// rollCall returns the centers that answer and the ids of the others, if there is something to recover.
// It asks each, because an announcement can be behind entries that its center has acknowledged.
func (r *Replica) rollCall(ctx context.Context, head zksync.Head, force bool) (running []zksync.Member, absent []string, err error) {
	members, err := r.Members(ctx)
	if err != nil {
		return nil, nil, err
	}
	if absent, err = r.absent(ctx, members, Online); err != nil {
		return nil, nil, err
	}
	var silences []string
	if len(absent) > 0 {
		silences = append(silences, fmt.Sprintf("center %s is not running", strings.Join(absent, ", ")))
	}
	for _, member := range slices.DeleteFunc(members, func(m zksync.Member) bool { return !Online(m) }) {
		if answer, err := r.call(ctx, member); err == nil {
			running = append(running, answer)
		} else if member.ID == r.ID {
			return nil, nil, err
		} else {
			absent, silences = append(absent, member.ID), append(silences, fmt.Sprintf("center %s did not answer (%v)", member.ID, err))
		}
	}
	switch {
	case head.Store != "" && !head.Halted && !slices.ContainsFunc(running, func(m zksync.Member) bool { return m.Astray }):
		err = model.Errorf(model.Conflict, "there is nothing to recover: every center that is running agrees with the journal")
	case slices.ContainsFunc(running, func(m zksync.Member) bool { return m.Astray && m.Recovered != head.Recovered }):
		err = errRecovering
	case len(absent) > 0 && !force:
		err = model.Errorf(model.Conflict, "%s, and may hold changes that no other has. Start it and check its --advertise, "+
			"or insist with force and go on without those", strings.Join(silences, ", and "))
	}
	return running, absent, err
}

// call returns how a center stands now.
func (r *Replica) call(ctx context.Context, member zksync.Member) (zksync.Member, error) {
	ctx, cancel := context.WithTimeout(ctx, rollCallPatience)
	defer cancel()
	if member.ID == r.ID {
		return r.standing(ctx)
	}
	answer, pass := zksync.Member{ID: member.ID}, r.newPass()
	err := askPeer(ctx, member.URL+RollCallPath, pass, func(body io.Reader) error {
		sealed, err := io.ReadAll(io.LimitReader(body, maxAnswerSize))
		if err != nil {
			return err
		}
		data, err := r.Keys.Open(answerLabel(member.ID, pass), string(sealed))
		if err != nil {
			return fmt.Errorf("something else answers at %s", member.URL)
		}
		return json.Unmarshal(data, &answer)
	})
	return answer, err
}

// AnswerRollCall returns how this center stands, sealed for the peer that presented pass.
func (r *Replica) AnswerRollCall(ctx context.Context, pass string) (string, error) {
	self, err := r.standing(ctx)
	return r.Keys.Seal(answerLabel(r.ID, pass), model.Encode(self)), err
}

// answerLabel ties an answer to one center and one question.
func answerLabel(id, pass string) string { return "roll call " + id + " " + pass }

// standing looks at the journal first. That waits for an append under way, so with a journal
// that is gone or halted, this center acknowledges nothing beyond the position returned.
func (r *Replica) standing(ctx context.Context) (zksync.Member, error) {
	if err := r.CatchUp(ctx); errors.Is(err, errUnreachable) || zkconn.Interrupted(err) || ctx.Err() != nil {
		return zksync.Member{}, errUnreachable
	}
	return r.self(ctx) // with any other trouble
}
