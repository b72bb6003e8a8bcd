package expr

import (
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/expr-lang/expr/parser/operator"

	"github.com/millrace/millrace/internal/data/batch"
)

type example struct{ source, result string }

// manual returns the examples of docs/expressions.md, and the row on which they are computed.
func manual(t *testing.T) (examples []example, row *batch.Table) {
	content, err := os.ReadFile("../../../docs/expressions.md")
	if err != nil {
		t.Fatal(err)
	}
	page := strings.ReplaceAll(string(content), "\r", "")
	code := func(cell string) string {
		return strings.ReplaceAll(strings.TrimSpace(unfenced(cell)), `\|`, "|")
	}
	for _, table := range strings.Split(page, "| Example | Result | Notes |\n|---|---|---|\n")[1:] {
		table, _, _ = strings.Cut(table, "\n\n")
		for line := range strings.Lines(table) {
			cells := strings.Split(strings.TrimPrefix(line, "| "), " | ")
			examples = append(examples, example{code(cells[0]), code(cells[1])})
		}
	}
	_, object, _ := strings.Cut(page, "```json\n")
	object, _, _ = strings.Cut(object, "```")
	parsed, ok := batch.ParseJSON(object)
	if !ok {
		t.Fatalf("the row is not JSON: %s", object)
	}
	shape := &batch.Shape{Fixed: true}
	var values []batch.Value
	for name, v := range parsed.Members {
		shape.Names, values = append(shape.Names, name), append(values, v)
	}
	return examples, tableOf(shape, values)
}

func unfenced(cell string) string {
	fence := len(cell) - len(strings.TrimLeft(cell, "`"))
	return cell[fence : len(cell)-fence]
}

func TestTheManualsExamplesAreRight(t *testing.T) {
	examples, row := manual(t)
	for _, e := range examples {
		compiled, err := Compile(e.source)
		if err != nil {
			t.Errorf("%s: %v", e.source, err)
			continue
		}
		if got := outcomes(compiled.Bind(nil), row, row.Rows)[0]; got != e.result {
			t.Errorf("%s is %s, but the manual says %s", e.source, got, e.result)
		}
	}
}

// unfitMethods of package time have several results, give what no cell holds, or depend on the machine or on a named zone.
var unfitMethods = regexp.MustCompile(`^(Append.*|Marshal.*|Go.*|Clock|Date|ISOWeek|Zone|ZoneBounds|Location|Local|IsDST)$`)

func TestTheManualListsEverything(t *testing.T) {
	examples, _ := manual(t)
	var wanted []string
	for _, name := range functionNames() {
		wanted = append(wanted, `(^|[^.\w])`+name+`\(`)
	}
	for name := range operator.Binary {
		wanted = append(wanted, `[ \d]`+regexp.QuoteMeta(name)+`[ \d]`)
	}
	for _, receiver := range []reflect.Type{reflect.TypeFor[time.Time](), reflect.TypeFor[time.Duration]()} {
		for m := range receiver.Methods() {
			if !unfitMethods.MatchString(m.Name) {
				wanted = append(wanted, `\.`+m.Name+`\(`)
			}
		}
	}
	for _, letter := range writtenLetters {
		wanted = append(wanted, `^format_date.*%`+string(letter))
	}
	for _, use := range wanted {
		pattern := regexp.MustCompile(use)
		if !slices.ContainsFunc(examples, func(e example) bool { return pattern.MatchString(e.source) }) {
			t.Errorf("docs/expressions.md has no example that matches %s", use)
		}
	}
}
