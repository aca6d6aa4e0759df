package test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/cfgnode/configcenter/internal/model"
)

func TestTheDemoShowsAnEditArrivingAndABadOneTakenBack(t *testing.T) {
	t.Parallel()
	const app = "/apps/demo/shop"
	c := startCenter(t, "", "--demo")
	c.await(`admin / \S{12,}`)
	c.await(`(?s)(?:loaded its config.*){6}`)
	awaitStates(c, app, model.Counts{Total: 6, Current: 6})
	template := string(c.call("GET", app+"/files/shop.yaml", "", http.StatusOK))
	edit := func(old, next string) {
		c.call("PUT", app+"/files/shop.yaml", strings.Replace(template, old, next, 1), http.StatusOK)
		c.call("POST", app+"/releases", "{}", http.StatusAccepted)
	}
	edit("workers: 8", "workers: 500")
	awaitRelease(c, app, 2, model.StatusRolledBack)
	edit("Hello from the shop", "Goodbye")
	c.await(`(?s)(?:greeting=Goodbye.*){6}`)
	if refusals := strings.Count(c.printed(), "refused a release"); refusals != 1 {
		t.Fatalf("%d servers saw the bad release", refusals)
	}
}
