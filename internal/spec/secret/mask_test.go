package secret

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"testing"

	"github.com/millrace/millrace/policy"
)

func masking(secrets ...string) *Masker {
	m := new(Masker)
	for _, secret := range secrets {
		m.Add("SECRET", secret)
	}
	return m
}

func TestEncodedForms(t *testing.T) {
	const secret = `p@ss "w/ord"<é>???~`
	m := masking(secret)
	quoted, _ := json.Marshal(secret)
	for _, form := range []string{
		secret, string(quoted[1 : len(quoted)-1]), `p@ss \"w\/ord\"<\u00e9>???~`,
		url.QueryEscape(secret), url.PathEscape(secret), strings.ToLower(url.QueryEscape(secret)),
		base64.StdEncoding.EncodeToString([]byte(secret)), base64.URLEncoding.EncodeToString([]byte(secret)),
	} {
		if got := m.Text("a " + form + " b"); got != "a *** b" {
			t.Errorf("%s became %s", form, got)
		}
	}
	for _, user := range []string{"a:", "ab:", "abc:"} {
		encoded := base64.StdEncoding.EncodeToString([]byte(user + secret + "\n"))
		if got := m.Text(encoded); len(got) > len(encoded)-len(secret) {
			t.Errorf("%s became %s", encoded, got)
		}
	}
}

func TestText(t *testing.T) {
	for _, c := range []struct {
		secrets    []string
		text, want string
	}{
		{[]string{"abcd", "cdef", ""}, "-abcdef-", "-***-"},
		{[]string{"aba"}, "ababa!", "***!"},
		{[]string{"token\n"}, "a token.", "a ***."},
		{[]string{"first line\nsecond line"}, "> second line", "> ***"},
		{[]string{`{"key": "the inner key"}`}, "key: the inner key", "key: ***"},
		{[]string{"postgres://me:long%20password@db/x"}, "long password", "***"},
		{[]string{"secret"}, "nothing here", "nothing here"},
	} {
		if got := masking(c.secrets...).Text(c.text); got != c.want {
			t.Errorf("%q in %q gave %q, want %q", c.secrets, c.text, got, c.want)
		}
	}
}

func TestJSONStaysValid(t *testing.T) {
	got := masking("hush", "4321", "true", `"`).JSON([]byte(`{"z": "\u0068ush!", "hush": [54321, true, 1e-2], "a": "\\"}`))
	if want := `{"z": "***!", "***": ["5***", true, 1e-2], "a": "\\"}`; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestErrorsKeepTheirMarks(t *testing.T) {
	m := masking("hush")
	err := m.Error(policy.Permanent(fmt.Errorf("hush: %w", io.EOF)))
	if err.Error() != "***: EOF" || !policy.IsPermanent(err) || !errors.Is(err, io.EOF) || m.Error(nil) != nil {
		t.Errorf("got %v", err)
	}
}

func TestAnErrorThatQuotesPartOfASecret(t *testing.T) {
	const secret = "0123456789abcdefghijklmnopqrstuvwxyz"
	for text, want := range map[string]string{
		`not "Bearer ` + secret[:20] + ` ..."`: `not "Bearer *** ..."`,
		"said: …" + secret[9:] + " is wrong":   "said: …*** is wrong",
		secret[:35]:                            "***",
		secret[1:]:                             "***",
		"row 0123456789 is bad":                "row 0123456789 is bad",
	} {
		if got := masking(secret).Error(errors.New(text)).Error(); got != want {
			t.Errorf("%s became %s, want %s", text, got, want)
		}
	}
}
