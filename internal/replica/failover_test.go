package replica_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/testcenter"
	"github.com/cfgnode/configcenter/internal/testenv"
	"github.com/cfgnode/configcenter/internal/webhook"
	"github.com/cfgnode/configcenter/internal/zktest"
)

func TestTheNextPublisherGoesOnWithRolloutsExpiriesAndWebhooks(t *testing.T) {
	zktest.EachParallel(t, func(t *testing.T, zk *zktest.Server) {
		ctx, admin := t.Context(), testcenter.Admin
		var receiving atomic.Bool
		var received sync.Map
		receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var news webhook.Payload
			if !receiving.Load() || json.NewDecoder(r.Body).Decode(&news) != nil {
				w.WriteHeader(http.StatusBadGateway)
				return
			}
			received.Store(news.Action+" "+news.Subject, true)
		}))
		defer receiver.Close()

		proxy := zktest.NewProxy(t, zk.Addr)
		dying := testcenter.Start(t, proxy.Addr+zk.Root)
		testenv.Must(dying.Center.PutWebhook(ctx, admin, "chat", model.WebhookSpec{URL: receiver.URL, Pattern: model.Everything}))
		dying.CreateApp(shop)
		dying.Set(shop, model.AppScope, "mode", "usual")
		dying.Save(shop, "a.txt", "first {{ .Vars.mode }}")
		dying.Release(shop)
		next := testcenter.Start(t, zk.Address(), peerOf(dying))
		next.Save(shop, "a.txt", "second {{ .Vars.mode }}")
		release := next.Release(shop, model.Stage{Count: 1}) // it waits, as no server runs yet

		testenv.Must(next.Center.Override(ctx, admin, shop, model.VariableRef{Scope: model.AppScope, Name: "mode"},
			model.OverrideRequest{Value: model.ValueFromText("urgent"), Reason: "incident", For: model.Duration(2 * time.Second)}))
		proxy.Cut()
		proxy.ExpireSessions()
		dying.Stop()
		receiving.Store(true)

		next.Run(shop, "1").Await("a.txt", "second usual")
		testenv.EventuallyEqual(t, "the rollout", model.RolloutCompleted, func() model.RolloutState {
			return testenv.Must(next.Center.Rollout(ctx, admin, shop, release)).State
		})
		testenv.EventuallyEqual(t, "audited expiries", 1, func() int { return len(events(t, next, "override.expire")) })
		for _, news := range []string{"release.create 1", "release.create 2", "rollout.complete 2"} {
			testenv.EventuallyEqual(t, "whether the webhook got "+news, true, func() bool {
				_, got := received.Load(news)
				return got
			})
		}
	})
}
