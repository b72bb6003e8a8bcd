package server

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/app/service"
	"github.com/millrace/millrace/internal/app/webui"
)

const sessionAge = 30 * 24 * 60 * 60 // seconds

// A guard decides which requests get in: those for a known host that carry the token or the cookie.
//
// It never changes, and compares secrets in constant time. Only /health needs neither.
type guard struct {
	token digest
	hosts []string
	// The cookie is derived from the token, so it outlasts a restart but not a new
	// token. Its name is too, as browsers share cookies among the ports of a host.
	cookie, session string
}

type digest [sha256.Size]byte

func digestOf(purpose, text string) digest { return sha256.Sum256([]byte(purpose + "\x00" + text)) }

func newGuard(token string, hosts []string) (*guard, error) {
	if !service.ValidToken(token) {
		return nil, fmt.Errorf("the token needs at least %d ASCII characters, and no spaces", service.ShortestToken)
	}
	name, session := digestOf("cookie", token), digestOf("session", token)
	g := &guard{
		token: digestOf("token", token), cookie: "millrace_" + hex.EncodeToString(name[:4]),
		session: hex.EncodeToString(session[:]),
	}
	for _, host := range hosts {
		if host == "" || strings.ContainsAny(host, ":/*") {
			return nil, fmt.Errorf("%q is not a host's name; "+
				"give one such as jobs.example.com, without a scheme, port or wildcard", host)
		}
		g.hosts = append(g.hosts, strings.ToLower(host))
	}
	return g, nil
}

// admit answers the request itself unless it may go on.
func (g *guard) admit(w http.ResponseWriter, r *http.Request) bool {
	h := w.Header()
	h.Set("Content-Security-Policy", "default-src 'self'; base-uri 'none'; frame-ancestors 'none'; form-action 'self'")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "same-origin")
	h.Set("Cache-Control", "no-store")

	isPage := r.URL.Path == "/" && r.Method == http.MethodGet
	switch {
	case !g.knowsHost(r.Host):
		fail(w, refuse(http.StatusForbidden,
			"this server does not answer to the host %.100q; allow the name with --host, or server.Hosts in Go", r.Host))
	case !isPage && isCrossSite(r):
		fail(w, refuse(http.StatusForbidden, "requests from the pages of other sites are refused"))
	case isPage && r.URL.Query().Has("token"):
		g.signIn(w, r)
	case r.URL.Path == "/health", g.hasToken(r):
		return true
	case !g.hasSession(r):
		h.Set("WWW-Authenticate", `Bearer realm="millrace"`)
		if isPage {
			webui.SignIn(w, r, http.StatusUnauthorized)
		} else {
			fail(w, refuse(http.StatusUnauthorized,
				"the token is missing or wrong; send it as the header Authorization: Bearer TOKEN"))
		}
	case !onlyReads(r) && r.Header.Get("Origin") == "":
		fail(w, refuse(http.StatusForbidden,
			"a change that is signed by the cookie must come from the server's own page; programs send the token"))
	default:
		return true
	}
	return false
}

func (g *guard) knowsHost(hostPort string) bool {
	host := strings.ToLower((&url.URL{Host: hostPort}).Hostname())
	_, err := netip.ParseAddr(host)
	return err == nil || host == "localhost" || slices.Contains(g.hosts, host)
}

func onlyReads(r *http.Request) bool {
	return r.Method == http.MethodGet || r.Method == http.MethodHead
}

// isCrossSite counts another port of the same host as another site.
func isCrossSite(r *http.Request) bool {
	if site := r.Header.Get("Sec-Fetch-Site"); site == "cross-site" || site == "same-site" {
		return true
	}
	origin := r.Header.Get("Origin")
	return origin != "" && !strings.EqualFold(origin, "http://"+r.Host) && !strings.EqualFold(origin, "https://"+r.Host)
}

func (g *guard) isToken(text string) bool {
	given := digestOf("token", strings.TrimSpace(text))
	return subtle.ConstantTimeCompare(given[:], g.token[:]) == 1
}

func (g *guard) hasToken(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.EqualFold(scheme, "Bearer") && g.isToken(token)
}

func (g *guard) hasSession(r *http.Request) bool {
	return slices.ContainsFunc(r.CookiesNamed(g.cookie), func(c *http.Cookie) bool {
		return subtle.ConstantTimeCompare([]byte(c.Value), []byte(g.session)) == 1
	})
}

// signIn trades the token for a cookie, and takes it out of the address bar.
func (g *guard) signIn(w http.ResponseWriter, r *http.Request) {
	if !g.isToken(r.URL.Query().Get("token")) {
		webui.SignIn(w, r, http.StatusUnauthorized)
		return
	}
	g.setCookie(w, r, g.session, sessionAge)
	w.Header().Set("Location", "./") // http.Redirect would make it absolute, without the prefix
	w.WriteHeader(http.StatusSeeOther)
}

// signOut has the browser forget the cookie. Its route lies beside the page, so that the cookie's path is the same.
func (g *guard) signOut(w http.ResponseWriter, r *http.Request) {
	g.setCookie(w, r, "", -1)
	w.WriteHeader(http.StatusNoContent)
}

func (g *guard) setCookie(w http.ResponseWriter, r *http.Request, value string, age int) {
	http.SetCookie(w, &http.Cookie{ // with no path, it covers just where the server is mounted
		Name: g.cookie, Value: value, MaxAge: age, HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https",
	})
}
