package server

import (
	"context"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/cfgnode/configcenter/internal/httpauth"
	"github.com/cfgnode/configcenter/internal/model"
)

// serveMetrics answers Prometheus, which needs a token of a viewer of everything.
func (s *Server) serveMetrics(auth *httpauth.Authenticator) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		registry := prometheus.NewRegistry()
		registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
		caller, err := auth.Caller(r)
		if err == nil {
			err = s.measure(r.Context(), caller, registry)
		}
		if err != nil {
			s.refuse(w, err)
			return
		}
		promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(w, r)
	}
}

func (s *Server) measure(ctx context.Context, caller model.Caller, registry *prometheus.Registry) error {
	cluster, err := s.Center.Cluster(ctx, caller)
	if err != nil {
		return err
	}
	apps, err := s.Center.Apps(ctx, caller)
	if err != nil {
		return err
	}
	gauge := func(name, help string, labels ...string) func(value float64, labels ...string) {
		vector := prometheus.NewGaugeVec(prometheus.GaugeOpts{Namespace: "configcenter", Name: name, Help: help}, labels)
		registry.MustRegister(vector)
		return func(value float64, labels ...string) { vector.WithLabelValues(labels...).Set(value) }
	}
	one := map[bool]float64{true: 1}
	gauge("writable", "Whether this center can make changes.")(one[cluster.Health.Writable])
	gauge("journal_position", "The furthest journal entry that any center has applied.")(float64(cluster.Position))
	lag := gauge("journal_lag_entries", "Journal entries that a center had yet to apply when it last announced itself.", "center")
	publisher := gauge("publisher", "Whether a center is the publisher.", "center")
	for _, center := range cluster.Centers {
		lag(float64(center.Lag), center.ID)
		publisher(one[center.Publisher], center.ID)
	}
	up := gauge("zookeeper_up", "Whether a ZooKeeper server is serving.", "address")
	for _, server := range cluster.Ensemble {
		up(one[server.Error == ""], server.Address)
	}
	servers := gauge("servers", "An app's servers by state.", "app", "state")
	live := gauge("live_release", "The number of an app's live release.", "app")
	converge := gauge("converge_seconds", "Time from the last release's request until no online server was behind.", "app")
	for _, app := range apps {
		id, counts := string(app.ID), app.Counts
		for state, count := range map[string]int{
			"current": counts.Current, "behind": counts.Behind, "rejected": counts.Rejected, "offline": counts.Offline, "unknown": counts.Unknown,
		} {
			servers(float64(count), id, state)
		}
		live(float64(app.Live), id)
		if took, known := s.Center.TimeToConverge(caller, app.ID); known {
			converge(took.Seconds(), id)
		}
	}
	return nil
}
