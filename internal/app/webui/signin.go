package webui

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"io"
	"net/http"
	"strings"
)

//go:embed signin.html
var signInPage string

// SignIn answers a browser that has no valid token with a page that asks for
// one. The page loads nothing, since its reader may not fetch the assets.
func SignIn(w http.ResponseWriter, r *http.Request, status int) {
	page := signInPage
	if r.URL.Query().Has("token") {
		page = strings.Replace(page, `role="alert" hidden`, `role="alert"`, 1)
	}
	w.Header().Set("Content-Type", mediaTypes[".html"])
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src '"+styleHash(page)+
		"'; img-src data:; base-uri 'none'; frame-ancestors 'none'; form-action 'self'")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, page)
}

// styleHash names the page's inline style as a Content-Security-Policy does.
func styleHash(page string) string {
	_, style, _ := strings.Cut(page, "<style>")
	style, _, _ = strings.Cut(style, "</style>")
	// A browser hashes the style after parsing, which drops the carriage
	// returns of a checkout made on Windows.
	sum := sha256.Sum256([]byte(strings.ReplaceAll(style, "\r\n", "\n")))
	return "sha256-" + base64.StdEncoding.EncodeToString(sum[:])
}
