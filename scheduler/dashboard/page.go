package dashboard

import (
	"bytes"
	"embed"
	"net/http"
	"strings"
	"time"
)

//go:embed assets
var assets embed.FS

// servePage serves the page at an address that ends in a slash, which its
// relative links need. Only RequestURI still shows the stripped prefix.
func servePage(w http.ResponseWriter, r *http.Request) {
	path, _, _ := strings.Cut(r.RequestURI, "?")
	if last := path[strings.LastIndexByte(path, '/')+1:]; last != "" {
		// The redirect is relative, because a proxy may have stripped a prefix of its own.
		w.Header().Set("Location", "./"+last+"/"+r.RequestURI[len(path):])
		w.WriteHeader(http.StatusFound)
		return
	}
	serveAsset(w, r, "assets/index.html")
}

func serveAsset(w http.ResponseWriter, r *http.Request, name string) {
	content, err := assets.ReadFile(name)
	if err != nil {
		writeError(w, statusErrorf(http.StatusNotFound, "no route %q; under a prefix, mount the dashboard with http.StripPrefix", "/"+name))
		return
	}
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}
