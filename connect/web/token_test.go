package web_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"golang.org/x/oauth2"

	"github.com/millrace/millrace/connect/web"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/stream"
)

func TestTheTokenOfAnOAuth2ClientStaysAtHome(t *testing.T) {
	echo := func(w http.ResponseWriter, r *http.Request) { fmt.Fprintf(w, "[%q]", r.Header.Get("Authorization")) }
	other := serve(t, echo)
	home := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Link", "<"+other+`>; rel="next"`)
		echo(w, r)
	})
	client := oauth2.NewClient(t.Context(), oauth2.StaticTokenSource(&oauth2.Token{AccessToken: "abc"}))
	got, err := stream.From(web.Pages[string](client, home)).Collect(t.Context())
	check.OK(t, err)
	if want := []string{"Bearer abc", ""}; !slices.Equal(got, want) {
		t.Errorf("the hosts saw %q, want %q", got, want)
	}
}
