package oauth

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/oauth2"

	"github.com/millrace/millrace/internal/base/httpx"
	"github.com/millrace/millrace/internal/spec/secret"
	"github.com/millrace/millrace/policy"
)

// Some of the codes of RFC 6749.
const (
	invalidClient = "invalid_client"
	invalidGrant  = "invalid_grant"
	invalidScope  = "invalid_scope"
)

func isPassing(code string) bool { return code == "server_error" || code == "temporarily_unavailable" }

// explain words a failure to get a token, and marks it for package policy. It wraps
// nothing, so that nobody takes the failure for one of the request that needed the token.
func (e *endpoint) explain(err error, refreshToken string) error {
	cure := ""
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		err, cure = judge(refusal), e.cureFor(refusal)
	} else if isNoToken(err) {
		err, cure = policy.Permanent(errors.New("its answer holds no access_token")), "check token_url"
	}
	var sent secret.Masker
	hide(&sent, e.ClientSecret, refreshToken)
	text := fmt.Sprintf("cannot get an OAuth2 token from %s: %s", httpx.Show(e.url()), sent.Message(err.Error()))
	if policy.IsPermanent(err) {
		return policy.Permanent(errors.New(strings.TrimSuffix(text+"; "+cure, "; ")))
	}
	if delay, asked := policy.RetryAfter(err); asked {
		return policy.After(errors.New(text), delay)
	}
	return errors.New(text)
}

// isNoToken goes by the library's words, as it has no type for an answer that is a success and yet no token.
func isNoToken(err error) bool {
	return strings.HasPrefix(err.Error(), "oauth2: cannot parse") || strings.HasSuffix(err.Error(), "missing access_token")
}

// judge decides as for any other request what is worth another attempt, unless the code says more.
func judge(refusal *oauth2.RetrieveError) error {
	answer, words := *refusal.Response, refusal.Body
	if refusal.ErrorCode != "" {
		words = []byte(strings.TrimSuffix(refusal.ErrorCode+": "+refusal.ErrorDescription, ": "))
	}
	answer.Body = io.NopCloser(bytes.NewReader(words))
	err := (&httpx.Response{Response: &answer}).Refusal()
	switch code := refusal.ErrorCode; {
	case code == invalidClient || code == invalidGrant:
		return policy.Permanent(err)
	case isPassing(code) && policy.IsPermanent(err):
		return errors.Unwrap(err)
	}
	return err
}

func (e *endpoint) cureFor(refusal *oauth2.RetrieveError) string {
	if elsewhere, err := refusal.Response.Location(); err == nil {
		return fmt.Sprintf("credentials follow no redirect, so if you trust %s, give that as token_url", httpx.Show(elsewhere))
	}
	isWrongGrant := refusal.ErrorCode == "unauthorized_client" || refusal.ErrorCode == "unsupported_grant_type"
	switch code := refusal.ErrorCode; {
	case code == invalidGrant && e.RefreshToken != "":
		return "the refresh token has expired, was revoked or was used elsewhere; " +
			"get a new one from the provider and give it as refresh_token"
	case code == invalidClient || code == invalidGrant:
		return "check client_id and client_secret"
	case code == invalidScope:
		return "check scopes against those that the provider allows this client"
	case isWrongGrant && e.RefreshToken == "":
		return "have the provider allow this client the grant client_credentials, or give a refresh_token"
	case isWrongGrant:
		return "have the provider allow this client the grant refresh_token, or leave refresh_token out"
	}
	return "check token_url, client_id and client_secret"
}
