package server

import (
	"crypto/subtle"
	"net/http"

	"github.com/cfgnode/configcenter/internal/model"
)

// authenticate accepts the administrator's token, if one is configured.
func (s *Server) authenticate(r *http.Request) (model.Caller, error) {
	given, wanted := r.Header.Get("Authorization"), "Bearer "+s.config.AdminToken
	if s.config.AdminToken == "" || subtle.ConstantTimeCompare([]byte(given), []byte(wanted)) != 1 {
		return model.Caller{}, model.Errorf(model.Unauthenticated, "send a valid token as Authorization: Bearer TOKEN")
	}
	return model.Caller{
		Name: "token:admin", Person: "token:admin", Address: r.RemoteAddr,
		Grants: []model.Grant{{Role: model.Administrator, Pattern: model.Everything, Secrets: true}},
	}, nil
}
