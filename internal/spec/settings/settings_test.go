package settings

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/internal/testutil/check"
)

func load(t *testing.T, text string) (*Settings, error) {
	path := filepath.Join(t.TempDir(), "settings.yaml")
	check.OK(t, os.WriteFile(path, []byte(text), 0o600))
	return Load(path, func(name string) (string, error) { return "value of " + name, nil })
}

func TestMistakesHaveTheirLines(t *testing.T) {
	const smtp = "smtp: { host: mail.example.com, from: a@example.com"
	for text, want := range map[string]string{
		"mcp_server: {}":                                     `settings.yaml:1:1: unknown key "mcp_server"`,
		"vars: [a]":                                          "vars must be a map",
		"vars:\n  a b: 1":                                    `:2:3: "a b" cannot name a var`,
		"vars:\n  a: ${{ secrets.A }}":                       `:2:6: the var "a" cannot hold a template`,
		"vars: ${{ secrets.A }}":                             "vars cannot be a template",
		"smtp: { host: a }":                                  `smtp needs "from"`,
		"smtp: { host: 'a:25', from: a@b }":                  `the port under "port"`,
		"smtp: { host: a, from: a }":                         "not one mail address",
		smtp + ", port: 70000 }":                             "at most 65535",
		smtp + ", username: a }":                             `both "username" and "password"`,
		smtp + ", tls: none, username: a, password: b }":     "unencrypted",
		"notify:\n- { on: [faild], webhook: 'http://a' }":    `:2:10: unknown state "faild"; did you mean "failed"?`,
		"notify:\n- { on: [], webhook: 'http://a' }":         "on is empty",
		"notify:\n- { on: failed }":                          `needs "webhook" or "mail"`,
		"notify:\n- { mail: a@example.com }":                 "no mail server is set",
		"notify:\n- { webhook: hooks.example.com }":          "begins with https://",
		"notify:\n- { webhook: '${{ inputs.a }}' }":          "use secrets, vars",
		"notify:\n- { webhook: '${{ vars.a }}' }":            `unknown var "a"`,
		"notify:\n- { workflows: '[', webhook: 'http://a' }": "not a valid pattern",
		"notify: { webhook: 'http://a' }":                    "must be a list",
		"server_url: 'http://a/?token=b'":                    "no token",
	} {
		_, err := load(t, text)
		check.Error(t, err, want)
	}
}

func TestNoFileIsNoMistake(t *testing.T) {
	if s := check.Must(Load(filepath.Join(t.TempDir(), "absent.yaml"), nil)); s.HasSMTP() || s.Servers.Names() != nil {
		t.Errorf("got %+v", s)
	}
	check.Must(load(t, "# nothing yet\n"))
}

func TestTheEnvironmentOverridesVars(t *testing.T) {
	t.Setenv("MILLRACE_VAR_ZIP", "007")
	t.Setenv("MILLRACE_VAR_LIMIT", "9007199254740993")
	t.Setenv("MILLRACE_VAR_ONLY_HERE", "1")
	s := check.Must(load(t, "vars: { zip: a, limit: 1, kept: [a] }"))
	want := check.Must(yamlnode.DecodeJSON([]byte(`{"zip": "007", "limit": 9007199254740993, "kept": ["a"], "only_here": "1"}`)))
	if got := check.Must(s.Vars.Lookup("")); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	check.OK(t, s.Vars.Check("ONLY_HERE"))
	check.Error(t, s.Vars.Check("limt"), `did you mean "limit"`)
	check.Error(t, s.Vars.Check("warehouse"), "settings.yaml", "MILLRACE_VAR_WAREHOUSE")

	t.Setenv("MILLRACE_VAR_LIMIT", "many")
	_, err := load(t, "vars: { limit: 1 }")
	check.Error(t, err, "MILLRACE_VAR_LIMIT", `"many"`)
}

func TestTheMailServerReadsSecretsAndVars(t *testing.T) {
	s := check.Must(load(t, `vars: { relay: mail.example.com }
smtp: { host: "${{ vars.relay }}", from: a@example.com, username: a, password: "${{ secrets.SMTP }}" }`))
	if got := check.Must(s.SMTP(t.Context())); got.Host != "mail.example.com" || got.Port != 587 || got.Password != "value of SMTP" {
		t.Errorf("got %+v", got)
	}
}
