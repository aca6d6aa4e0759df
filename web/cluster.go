package web

import "github.com/cfgnode/configcenter/web/templates"

func init() {
	route("GET /cluster", showCluster)
	route("POST /cluster/recover", func(r *request) error {
		return r.reload("recovered", r.center.Recover(r.ctx, r.caller, r.checked("force")))
	})
}

func showCluster(r *request) error {
	cluster, err := r.center.Cluster(r.ctx, r.caller)
	if err != nil {
		return err
	}
	return r.show(templates.ClusterPage(cluster))
}
