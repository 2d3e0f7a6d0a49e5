// Package web serves the admin app and the portal's page. Their build, dist, is committed, so that building limiterd needs no Node.
package web

import (
	"embed"
	"io/fs"
	"net/http"
	"path"
	"strings"

	"github.com/klauspost/compress/gzhttp"
)

//go:embed dist
var build embed.FS

// Handler serves the app's files, and its page at every other path, where the app picks the view.
func Handler() http.Handler { return gzhttp.GzipHandler(http.HandlerFunc(serveApp)) }

// Portal serves the portal's page and its files, and nothing of the admin app.
func Portal() http.Handler {
	return gzhttp.GzipHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		serveFile(w, r, "dist/portal", r.URL.Path == "/")
	}))
}

func serveApp(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "This is the admin app. Its API is under /api/v1, and checks go to the check listener.", http.StatusMethodNotAllowed)
		return
	}
	serveFile(w, r, "dist", true)
}

// serveFile serves a file below root. With orPage, a path that is neither a file nor an asset gets the page.
func serveFile(w http.ResponseWriter, r *http.Request, root string, orPage bool) {
	name := root + path.Clean("/"+r.URL.Path)
	info, err := fs.Stat(build, name)
	found := err == nil && !info.IsDir()
	isAsset := strings.HasPrefix(name, root+"/assets/")
	switch {
	case found && isAsset: // named after its content
		w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	case isAsset, !found && !orPage:
		http.NotFound(w, r)
		return
	case !found:
		name = root + "/index.html"
	}
	http.ServeFileFS(w, r, build, name)
}
