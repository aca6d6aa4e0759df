package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-chi/chi/v5"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/rest"
)

func init() { huma.NewError = requestError }

// requestError words huma's refusals of a request. It drops the offending value, which may be a secret.
func requestError(status int, message string, causes ...error) huma.StatusError {
	var details []string
	for _, cause := range causes {
		if detail, ok := errors.AsType[*huma.ErrorDetail](cause); ok {
			details = append(details, fmt.Sprintf("%.100s: %.300s", detail.Location, detail.Message))
		}
	}
	if len(details) > 0 {
		message = strings.Join(details, "; ")
	}
	code := model.Invalid
	if status == http.StatusRequestEntityTooLarge {
		code = model.TooLarge
	}
	return rest.ErrorOf(model.Errorf(code, "%s", message))
}

// failure returns what the caller is told of err, and logs what it is not told.
func (a *api) failure(ctx context.Context, call string, err error) *rest.Error {
	if model.CodeOf(err) == model.Internal && ctx.Err() == nil {
		a.log.Error("a REST call failed", "call", call, "error", err)
	}
	return rest.ErrorOf(err)
}

func writeError(w http.ResponseWriter, failure *rest.Error) {
	if failure.Code == model.Unauthenticated {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	w.Header().Set("Content-Type", rest.ErrorContentType)
	w.WriteHeader(failure.Status)
	_ = encode(w, failure)
}

func refuseMethod(router chi.Routes) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var allowed []string
		for _, method := range []string{http.MethodGet, http.MethodPut, http.MethodPost, http.MethodPatch, http.MethodDelete} {
			if router.Match(chi.NewRouteContext(), method, strings.TrimPrefix(r.URL.EscapedPath(), rest.Prefix)) {
				allowed = append(allowed, method)
			}
		}
		w.Header().Set("Allow", strings.Join(allowed, ", "))
		failure := rest.ErrorOf(model.Errorf(model.Invalid, "this route does not take %.20s; it takes %s", r.Method, w.Header().Get("Allow")))
		failure.Status, failure.Title = http.StatusMethodNotAllowed, http.StatusText(http.StatusMethodNotAllowed)
		writeError(w, failure)
	}
}
