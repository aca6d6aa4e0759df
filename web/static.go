package web

import (
	"embed"
	"io/fs"
	"net/http"
	"strings"
	"sync"

	"github.com/cfgnode/configcenter/internal/model"
)

//go:embed static
var static embed.FS

// staticTags has each static file's ETag by its URL, as embedded files have no time.
var staticTags = sync.OnceValue(func() map[string]string {
	tags := map[string]string{}
	names, _ := fs.Glob(static, "static/*/*") // it fails only for a bad pattern
	for _, name := range append(names, "static/icon.svg") {
		if content, err := static.ReadFile(name); err == nil {
			tags["/"+name] = `W/"` + model.Hash(content)[:16] + `"`
		}
	}
	return tags
})

func serveStatic(w http.ResponseWriter, r *http.Request) {
	tag, found := staticTags()[r.URL.Path]
	if !found {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("ETag", tag)
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	http.ServeFileFS(w, r, static, strings.TrimPrefix(r.URL.Path, "/"))
}
