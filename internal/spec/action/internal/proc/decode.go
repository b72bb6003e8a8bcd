package proc

import (
	"strings"

	"github.com/millrace/millrace/internal/spec/action/internal/params"
	"github.com/millrace/millrace/internal/spec/action/internal/payload"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// Args decodes a list of arguments.
func Args(n *yamlnode.Node, problems *yamlnode.Problems) (args []string) {
	for _, item := range problems.List(n, "args") {
		args = append(args, word(item, problems))
	}
	return args
}

// Env decodes a map of environment variables.
func Env(n *yamlnode.Node, problems *yamlnode.Problems) (env []string) {
	problems.Map(n, "env")
	for _, f := range params.Fields(n) {
		if f.Key == "" || strings.ContainsAny(f.Key, "=\x00") {
			problems.Add(f.Pos, "%q cannot name an environment variable; use letters, digits and _", f.Key)
		}
		env = append(env, f.Key+"="+word(f.Value, problems))
	}
	return env
}

func word(n *yamlnode.Node, problems *yamlnode.Problems) string {
	text := string(payload.Bytes(n))
	if strings.Contains(text, "\x00") {
		problems.Add(n.Pos, "an argument or a variable cannot hold a NUL character; pass the value through stdin")
	}
	return text
}
