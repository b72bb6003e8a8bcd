package oauth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/millrace/millrace/internal/base/httpx"
)

// An endpoint is the server that gives the tokens of a grant.
type endpoint struct {
	Grant
	through http.RoundTripper
	// style is how it takes the client's credentials, once that is known.
	style oauth2.AuthStyle
}

func (e *endpoint) url() *url.URL {
	u, err := url.Parse(e.TokenURL)
	if err != nil { // asking will say so
		return new(url.URL)
	}
	return u
}

const patience = time.Minute

var errSilence = fmt.Errorf("no answer within %v", patience)

// ask returns a new token, for a refresh token unless that is empty.
func (e *endpoint) ask(ctx context.Context, refreshToken string) (*oauth2.Token, error) {
	ctx, stop := context.WithTimeoutCause(ctx, patience, errSilence)
	defer stop()
	answer, err := e.askInEitherStyle(ctx, refreshToken)
	if err != nil {
		return nil, e.explain(httpx.Classify(ctx, err), refreshToken)
	}
	return answer, nil
}

// askInEitherStyle does not leave it to the library to find the style. That would ask again at once after any
// failure, even one that may have spent the refresh token, and report only the second.
func (e *endpoint) askInEitherStyle(ctx context.Context, refreshToken string) (*oauth2.Token, error) {
	switch {
	case e.style != oauth2.AuthStyleAutoDetect:
		return e.askIn(ctx, e.style, refreshToken)
	case e.ClientSecret == "":
		return e.askIn(ctx, oauth2.AuthStyleInParams, refreshToken)
	}
	answer, first := e.askIn(ctx, oauth2.AuthStyleInHeader, refreshToken)
	if !mayBlameStyle(first) {
		return answer, first
	}
	answer, second := e.askIn(ctx, oauth2.AuthStyleInParams, refreshToken)
	if mayBlameStyle(second) && codeOf(first) == invalidClient {
		return nil, first
	}
	return answer, second
}

func (e *endpoint) askIn(ctx context.Context, style oauth2.AuthStyle, refreshToken string) (*oauth2.Token, error) {
	config := clientcredentials.Config{
		TokenURL: e.TokenURL, ClientID: e.ClientID, ClientSecret: e.ClientSecret,
		Scopes: strings.Fields(e.Scopes), AuthStyle: style,
	}
	if refreshToken != "" { // the library's own refresh would leave the scopes out
		config.EndpointParams = url.Values{"grant_type": {"refresh_token"}, "refresh_token": {refreshToken}}
	}
	// A redirect would take the credentials elsewhere.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	client := &http.Client{Transport: e.through, CheckRedirect: stay}
	answer, err := config.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
	if err == nil {
		e.style = style
	}
	return answer, err
}

// mayBlameStyle reports whether a refusal may mean that the server looked for the client's credentials elsewhere.
func mayBlameStyle(err error) bool {
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok || refusal.ErrorCode == invalidGrant || refusal.ErrorCode == invalidScope {
		return false
	}
	switch refusal.Response.StatusCode {
	case http.StatusOK, http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden, http.StatusUnprocessableEntity:
		return !isPassing(refusal.ErrorCode)
	}
	return false
}

func codeOf(err error) string {
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return refusal.ErrorCode
	}
	return ""
}
