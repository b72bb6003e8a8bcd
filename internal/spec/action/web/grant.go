package web

import (
	"strings"

	"github.com/millrace/millrace/internal/spec/oauth"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// decodeGrant reads auth of the type oauth2.
func decodeGrant(auth *yamlnode.Node, problems *yamlnode.Problems) *oauth.Grant {
	problems.Map(auth, "auth", "type", "token_url", "client_id", "client_secret", "scopes", "refresh_token")
	// An empty one is most often a variable that was not set. Without its refresh token, a step would act as another user.
	filled := func(key string) string {
		n := auth.Get(key)
		if n.Is(yamlnode.String) && n.Text == "" {
			problems.Add(n.Pos, "%s is empty; give it a value", key)
		}
		return problems.String(n, key)
	}
	problems.Require(auth, "auth", "client_id")
	if auth.Get("client_secret").Absent() && auth.Get("refresh_token").Absent() {
		problems.Add(auth.Pos, "auth of the type oauth2 needs a client_secret, a refresh_token or both")
	}
	return &oauth.Grant{
		TokenURL: decodeURL(problems.Require(auth, "auth", "token_url"), "token_url", problems).String(),
		ClientID: filled("client_id"), ClientSecret: filled("client_secret"), RefreshToken: filled("refresh_token"),
		Scopes: strings.Join(problems.Strings(auth.Get("scopes"), "scopes"), " "),
	}
}
