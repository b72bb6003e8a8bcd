package copying

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// FileName stands for that of the workflow file, which is never saved.
const FileName = "(copy)"

var (
	placeOfFilter = regexp.MustCompile(`(^|[^\n]*?: )??[^\n:]*\(copy\)(:\d+)+: filter: `)
	placeInFile   = regexp.MustCompile(`[^\n:]*\(copy\)(:\d+)+: `)
	overridable   = regexp.MustCompile(` \(\w+ overrides this\)`)
	inQuotes      = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
)

// flagWords turn the advice for a workflow file into that for the flags.
var flagWords = strings.NewReplacer(
	": filter: ", ": --where: ",
	": write: ", ": ",
	"the sql source has no key, so after a crash the step starts", "the table has no primary key, so after a crash its copy starts",
	"(sheet chooses among", "(--table chooses among",
	"set sheet to", "set --table to",
	"(members settles this)", "(--table settles this)",
	"choose with members:", "choose with --table",
	"correct members", "correct --table",
	"set key to the columns by which a row is found", "name the columns by which a row is found, as in --key id",
	"create one, or set key to the columns of one",
	"create one, name the columns of one with --key, or let --into name a new table",
	"add columns to the key until", "add columns to --key until",
	"choose a key that every row has", "give --key columns that every row has",
	"give it a key: the columns", "give it --key with the columns",
	"(mode: upsert makes", "(--mode upsert makes",
	"or use an upsert", "or use --mode upsert",
	"Leave that out of the rows, or have evolve add it", "Name another table with --into, or have evolve add the column",
	"read a query that casts it, or choose another column", "give --cursor another column",
	"and the step now reads", "and the copy now reads",
	"so the step reads again", "so the copy reads again",
	"--database URL`, with the URL of the output", "--database TO`, with the target in place of TO",
	"start the step afresh with retry --fresh", "start anew with copy --fresh",
	" and start the step over with retry --from STEP", " and start anew with copy --fresh",
	" (with --update if it was in the workflow file)", "",
	" and start a new run", " and start anew with copy --fresh",
	"retry goes on after them, and a new run would insert them again. "+
		"After an edit of the workflow file, retry --update goes on after them too, or says why not",
	"the same command goes on after them. With other flags or from a workflow file they would be inserted again, "+
		"so then delete those rows first, or drop the table if this run made it",
)

// Reword makes a message of a run fit for one who has written no workflow file.
func Reword(message string) string {
	message = placeOfFilter.ReplaceAllString(message, "$1--where: ")
	message = flagWords.Replace(placeInFile.ReplaceAllString(message, ""))
	if rest, ok := strings.CutPrefix(message, "filter: "); ok {
		return "--where: " + rest
	}
	return strings.TrimPrefix(message, "write: ")
}

// Shorten takes the option out of the notice of a harmless guess.
func Shorten(notice string) string { return overridable.ReplaceAllString(notice, "") }

// places has the keys that messages name and no flag sets, by where they go.
var places = []struct {
	place string
	keys  []string
}{
	{"beside the source's path or table", []string{
		"types", "encoding", "skip_rows", "null_values", "decimal", "thousands", "date_order", "earliest_year", "allow_empty",
		"max_row_bytes", "delimiter", "header", "columns", "quotes", "quote", "escape", "trim", "ragged", "skip_after_header",
		"skip_footer", "range",
	}},
	{"under incremental, in place of true", []string{"on_change", "settle"}},
	{"beside the target's path or table", []string{"escape_formulas", "evolve", "checkpoints"}},
	{"under s3", []string{"endpoint", "region", "access_key", "secret_key", "credentials"}},
	{"under config", []string{"on_bad_row"}},
	{"under stages", []string{"jq", "select", "set"}},
}

// mentions reports whether a message names a key, as against using the same word.
func mentions(message, key string) bool {
	if key == "set" {
		return strings.Contains(message, " set stage")
	}
	pattern := `(\b(set|check|raise|have|with) |\()KEY($|[ ,;:)])|[ (]KEY(: \S| (fixes|overrides|settles) )`
	if strings.Contains(key, "_") {
		pattern = `(^|[ (])KEY($|[ ,;:)])`
	}
	return regexp.MustCompile("(?m)" + strings.ReplaceAll(pattern, "KEY", key)).MatchString(message)
}

// KeysIn tells of the keys of a workflow file that a message names, as "encoding (beside the source's path or table)". It is "" if there are none.
func KeysIn(message string) string {
	message = inQuotes.ReplaceAllString(message, `""`)
	var found []string
	for _, p := range places {
		keys := slices.DeleteFunc(slices.Clone(p.keys), func(key string) bool { return !mentions(message, key) })
		if len(keys) > 0 {
			found = append(found, strings.Join(keys, ", ")+" ("+p.place+")")
		}
	}
	return strings.Join(found, " or ")
}

// Advice says how to set the keys that a message names, or is "".
func Advice(message string) string {
	keys := KeysIn(message)
	if keys == "" {
		return ""
	}
	return fmt.Sprintf("To use %s, add `--print > copy.yaml` to the copy command, "+
		"edit that file, and use `millrace run copy.yaml`", keys)
}
