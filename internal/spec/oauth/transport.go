package oauth

import (
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/millrace/millrace/internal/base/httpx"
	"github.com/millrace/millrace/internal/spec/secret"
)

// Authorize returns a transport for an [httpx.Client] that adds the grant's token to the requests for the host of home.
// Without a grant, that is base. A nil Keeper shares no token and has no vault.
func (k *Keeper) Authorize(base http.RoundTripper, grant *Grant, home *url.URL) http.RoundTripper {
	if grant == nil {
		return base
	}
	if k == nil {
		k = NewKeeper(secret.New("", secret.PassphraseFromEnv))
	}
	return &transport{keeper: k, base: base, grant: *grant, home: home}
}

type transport struct {
	keeper *Keeper
	base   http.RoundTripper
	grant  Grant
	home   *url.URL
}

func (t *transport) CloseIdleConnections() { (&http.Client{Transport: t.base}).CloseIdleConnections() }

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if !httpx.SameHost(request.URL, t.home) {
		return t.base.RoundTrip(request)
	}
	if request.Body != nil { // each attempt sends a copy
		defer request.Body.Close()
	}
	answer, used, err := t.attempt(request, nil)
	if err != nil || answer.StatusCode != http.StatusUnauthorized {
		return answer, err
	}
	// Reading to the end, within reason, lets the connection be used again.
	_, _ = io.CopyN(io.Discard, answer.Body, 64<<10)
	answer.Body.Close()
	answer, _, err = t.attempt(request, used)
	return answer, err
}

func (t *transport) attempt(request *http.Request, refused *token) (*http.Response, *token, error) {
	current, err := t.keeper.get(request.Context(), t.base, t.grant, refused)
	if err != nil {
		return nil, nil, err
	}
	signed := request.Clone(request.Context())
	signed.Header.Set("Authorization", "Bearer "+current.value)
	signed.URL.RawQuery = unmask(signed.URL.RawQuery, current.value)
	if request.GetBody != nil {
		signed.Body, err = request.GetBody()
		if err != nil {
			return nil, nil, err
		}
	}
	answer, err := t.base.RoundTrip(signed)
	if err != nil {
		return nil, nil, current.masker.Error(err)
	}
	answer.Request = request
	mask(answer, current.masker)
	return answer, current, nil
}

// mask takes out of an answer the tokens that the server echoes.
func mask(answer *http.Response, masker *secret.Masker) {
	answer.Status = masker.Text(answer.Status)
	for _, values := range answer.Header {
		for i, value := range values {
			values[i] = masker.Text(value)
		}
	}
	httpx.SetFilter(answer, masker.Reader)
}

// unmask mends a link of a server that puts the token into its links, as access_token or the like.
func unmask(query, token string) string {
	pairs := strings.Split(query, "&")
	for i, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		value, _ = url.QueryUnescape(value) // what is not valid is no mask
		if value == secret.Mask && strings.Contains(strings.ToLower(name), "token") {
			pairs[i] = name + "=" + url.QueryEscape(token)
		}
	}
	return strings.Join(pairs, "&")
}
