package web

import (
	"testing"

	"github.com/millrace/millrace/internal/testutil/actiontest"
)

func TestMistakesInAGrant(t *testing.T) {
	r := actiontest.New(t, Actions())
	with := func(keys string) string { return `{url: "http://api.test", auth: {type: oauth2, ` + keys + `}}` }
	const client = `token_url: "http://api.test/token", client_id: a`
	r.Refused("http.get", with(`client_id: a, client_secret: b`), "token_url")
	r.Refused("http.get", with(`token_url: /token, client_id: a, client_secret: b`), "token_url must be like")
	r.Refused("http.get", with(client), "needs a client_secret, a refresh_token or both")
	r.Refused("http.get", with(client+`, client_secret: b, scope: c`), `"scopes"`)
	r.Inputs = map[string]any{"unset": ""}
	r.FailsForGood("http.get", with(client+`, client_secret: b, refresh_token: "${{ inputs.unset }}"`), "refresh_token is empty")
}
