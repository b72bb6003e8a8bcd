package mcp

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/internal/testutil/check"
)

// inSkill returns the groups of each match, of which there must be some.
func inSkill(t *testing.T, pattern string) [][]string {
	t.Helper()
	skill := yamlnode.Normalize(check.Must(os.ReadFile("../../../skills/millrace/SKILL.md")))
	found := regexp.MustCompile(strings.ReplaceAll(pattern, "'", "`")).FindAllStringSubmatch(string(skill), -1)
	if found == nil {
		t.Fatalf("nothing in the skill matches %s", pattern)
	}
	return found
}

func TestTheSkillSaysWhatItIsFor(t *testing.T) {
	var problems yamlnode.Problems
	front := yamlnode.Parse("SKILL.md", []byte(inSkill(t, `(?s)\A---\n(.*?)\n---\n`)[0][1]), &problems)
	check.OK(t, problems.Err())
	if n := len(reply{t, front}.has("name", "millrace").text("description")); n == 0 || n > 1024 {
		t.Errorf("the description has %d bytes", n)
	}
}

func TestTheSkillNamesEachToolWithArgumentsThatItHas(t *testing.T) {
	a := newAgent(t)
	schemas := map[string]*yamlnode.Node{}
	for tool, err := range a.session.Tools(t.Context(), nil) {
		check.OK(t, err)
		schemas[tool.Name] = check.Must(yamlnode.FromJSON(encode(tool.InputSchema)))
	}
	for _, row := range inSkill(t, `(?m)^\| '(\w+)' \| (.*?) \|`) {
		for argument := range strings.SplitSeq(strings.ReplaceAll(row[2], "`", ""), ", ") {
			if schemas[row[1]].Get("properties").Get(argument) == nil {
				t.Errorf("there is no tool %s with the argument %s", row[1], argument)
			}
		}
		delete(schemas, row[1])
	}
	if len(schemas) > 0 {
		t.Errorf("the skill leaves out %v", slices.Sorted(maps.Keys(schemas)))
	}
	for _, uri := range inSkill(t, `millrace://[\w-]+`) {
		check.Must(a.session.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: uri[0]}))
	}
}

func TestTheSkillsExamplesWork(t *testing.T) {
	a := newAgent(t)
	dir := a.server.service.Dir
	orders := "region,status,price,quantity\nnorth,paid,2.5,2\nsouth,open,1,1\n"
	check.OK(t, os.WriteFile(filepath.Join(dir, "orders.csv"), []byte(orders), 0o666))
	for _, file := range inSkill(t, `(?s)'''yaml\n(.*?)'''`) {
		a.call("define", `"definition": `+string(encode(file[1]))).has("warnings", "")
	}
	for _, call := range inSkill(t, `'(\w+) \{(".*?)\}'`) {
		if tool, args := call[1], call[2]; strings.Contains(args, `"retry"`) {
			a.refused(tool, args, "completed") // and not for its arguments
		} else {
			a.call(tool, args)
		}
	}
	if got := string(check.Must(os.ReadFile(filepath.Join(dir, "revenue.csv")))); got != "region,revenue\nnorth,5\n" {
		t.Errorf("the example has written %q", got)
	}
}
