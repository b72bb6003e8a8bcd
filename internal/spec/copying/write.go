package copying

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/millrace/millrace/internal/data/storage"
	"github.com/millrace/millrace/internal/spec/location"
	"github.com/millrace/millrace/internal/spec/secret"
)

// A writer makes the lines of a workflow file. It puts each key on its own, so that another is easily added.
type writer struct{ strings.Builder }

func (w *writer) line(depth int, format string, args ...any) {
	fmt.Fprintf(w, "%s%s\n", strings.Repeat("  ", depth), fmt.Sprintf(format, args...))
}

// setting leaves out one that has no value.
func (w *writer) setting(key, value string) {
	if value != "" {
		w.line(5, "%s: %s", key, literal(value))
	}
}

func (w *writer) list(key string, values []string) {
	var items []string
	for _, value := range values {
		items = append(items, literal(value))
	}
	if items != nil {
		w.line(5, "%s: [%s]", key, strings.Join(items, ", "))
	}
}

func (w *writer) address(key, address string, l *location.Location, role string) {
	if l.IsSecret() {
		w.line(5, `%s: "${{ secrets.%s }}"`, key, secretOf(l, role).Name)
	} else {
		w.setting(key, address)
	}
}

var (
	plainWord    = regexp.MustCompile(`^[A-Za-z_][\w./-]*$`)
	reservedWord = regexp.MustCompile(`^(?i:null|true|false)$`)
)

// literal returns YAML for text that no template will change. Go's escapes are also those of YAML and of CEL.
func literal(text string) string {
	if strings.Contains(text, "${{") {
		text = "${{ " + strconv.Quote(text) + " }}"
	}
	quoted := strconv.Quote(text)
	switch {
	case plainWord.MatchString(text) && !reservedWord.MatchString(text):
		return text
	case quoted != `"`+text+`"` && !strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }):
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return quoted
}

func (c *Copy) write(loads []*load) string {
	var w writer
	for _, s := range c.Secrets() {
		w.line(0, "# The secret %s is the whole URL, with its password or its query, of %q.", s.Name, s.Shown)
		w.line(0, "# Set the variable %s%s to it, or store it with `millrace secret set %[2]s`.", secret.EnvPrefix, s.Name)
	}
	w.line(0, "name: %s", c.Name())
	w.line(0, "steps:")
	for i, l := range loads {
		w.line(1, "- id: %s", literal(c.idOf(l)))
		w.line(2, "type: stream")
		if i > 0 {
			w.line(2, "depends_on: [%s]", literal(c.idOf(loads[i-1])))
		}
		w.line(2, "config:")
		c.writeSource(&w, l)
		if c.Where != "" {
			w.line(3, "stages:")
			w.line(4, "- filter: %s", literal(c.Where))
		}
		c.writeTarget(&w, l)
	}
	return w.String()
}

// idOf goes by the target, and not by the other tables of the copy, since an incremental step's state is named after it.
func (c *Copy) idOf(l *load) string {
	name := cmp.Or(l.name, "rows")
	if c.To.IsDatabase() {
		name = l.into
	}
	id := slug(name)
	if c.Incremental && l.table != "" { // the state's name has the path, but not the sheet or the members
		return cmp.Or(id, "table") + "-" + digest(name, l.table)[:6]
	}
	if id != name {
		return cmp.Or(id, "table") + "-" + digest(name)[:6]
	}
	return id
}

func (c *Copy) writeSource(w *writer, l *load) {
	w.line(3, "from:")
	w.line(4, "%s:", c.From.Format)
	if c.From.IsDatabase() {
		w.address("database", c.From.Address, c.From, "FROM")
	} else {
		w.address("path", c.From.Address, c.From, "FROM")
	}
	w.setting(c.From.TableKey(), l.table)
	w.setting("delimiter", c.From.Delimiter)
	w.list("key", l.sourceKey)
	if c.Cursor != "" {
		w.line(5, "incremental: { cursor: %s }", literal(c.Cursor))
	} else if c.Incremental {
		w.line(5, "incremental: true")
	}
}

func (c *Copy) writeTarget(w *writer, l *load) {
	w.line(3, "to:")
	w.line(4, "%s:", c.To.Format)
	if c.To.IsDatabase() {
		w.address("database", c.To.Address, c.To, "TO")
		w.setting("table", l.into)
		if l.mode == replace && c.Mode != replace {
			w.line(5, "# The source has no key, which an insert needs. Each run replaces all rows of the table.")
		}
		w.setting("mode", l.mode)
		w.list("key", l.key)
		return
	}
	w.setting("path", l.path)
	w.setting("sheet", l.into)
	w.setting("delimiter", c.To.Delimiter)
	if storage.IsLocal(l.path) && filepath.Dir(l.path) != "." {
		w.line(5, "create_dirs: true")
	}
	if c.IsIncremental() && l.path != location.Stdio { // or each run would replace the rows of the last
		w.line(5, "numbered: true")
	}
}
