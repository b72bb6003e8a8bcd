// Package copying makes the workflow file for a use of the copy command, and words what a run of it
// says in terms of that command's flags.
package copying

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/millrace/millrace/internal/data/expr"
	"github.com/millrace/millrace/internal/spec/location"
)

// Flags are those of the command.
type Flags struct {
	Tables, Key                       []string
	Into, Mode, Cursor, Where, Format string
	Incremental                       bool
}

// The modes of a table.
const (
	insert  = "insert"
	upsert  = "upsert"
	replace = "replace"
)

// Modes lists the values of --mode.
func Modes() []string { return []string{insert, upsert, replace} }

// A Copy is a command line that has been understood.
type Copy struct {
	Flags
	From, To *location.Location
}

// New makes the checks that need no look at the source or the target.
func New(from, to string, flags Flags) (_ *Copy, err error) {
	c := &Copy{Flags: flags}
	if c.From, err = location.Parse(from); err != nil {
		return nil, fmt.Errorf("FROM: %w", err)
	}
	if c.To, err = location.Parse(to); err != nil {
		return nil, fmt.Errorf("TO: %w", err)
	}
	if c.Format != "" {
		if err := c.To.SetFormat(c.Format); err != nil {
			return nil, fmt.Errorf("--format: %w", err)
		}
	}
	return c, cmp.Or(c.checkTarget(), c.checkFlags(), c.checkWhere())
}

func (c *Copy) checkFlags() error {
	texts := slices.Concat(c.Tables, c.Key, []string{c.Into, c.Cursor, c.Where})
	switch {
	case !utf8.ValidString(strings.Join(texts, " ")):
		return errors.New("the value of a flag is not UTF-8 text; check the terminal's encoding")
	case slices.Contains(c.Tables, ""):
		return errors.New("--table is empty; name a table, or leave the flag out")
	case slices.Contains(c.Key, "") || len(slices.Compact(slices.Sorted(slices.Values(c.Key)))) < len(c.Key):
		return errors.New("--key takes different columns with commas between them, as in --key shop,id")
	case c.Mode != "" && !slices.Contains(Modes(), c.Mode):
		return fmt.Errorf("--mode takes insert, upsert or replace, not %q", c.Mode)
	case c.Mode == replace && c.IsIncremental():
		return fmt.Errorf("--mode replace would keep only the rows that %s finds new; leave one of the two out", c.incrementalFlag())
	case c.Mode != "" && c.Mode != replace && !c.To.IsDatabase():
		return fmt.Errorf("--mode %s is for a database, and a file is always written anew; leave --mode out", c.Mode)
	case c.Into != "" && !c.To.IsDatabase() && c.To.Format != location.Workbook:
		return fmt.Errorf("--into names a table or a sheet, and %s has neither; leave it out", c.Target())
	}
	return nil
}

func (c *Copy) checkWhere() error {
	if c.Where == "" {
		return nil
	}
	if _, err := expr.Compile(c.Where); err != nil {
		return fmt.Errorf(`--where: %w`+"\n"+`It takes an expression, not SQL, as in --where 'status == "paid" and price > 10'`, err)
	}
	return nil
}

// checkSource needs the format of the source.
func (c *Copy) checkSource() error {
	isDatabase := c.From.IsDatabase()
	switch {
	case c.Cursor != "" && !isDatabase:
		return errors.New("--cursor is for a table of a database; to load only what is new in files, use --incremental")
	case c.Incremental && isDatabase:
		return errors.New("--incremental is for files; to load only the new rows of a table, " +
			"name a column that grows, as in --cursor updated_at")
	case c.Incremental && c.From.IsPipe():
		return errors.New("--incremental remembers files, and a pipe is read only once; leave it out")
	case c.Tables != nil && c.From.TableKey() == "":
		return fmt.Errorf("--table picks among the tables of a database, the sheets of a workbook or the files of a zip archive, "+
			"and %s has none; to name the target table, use --into", c.From.Brief())
	case len(c.Tables) > 1 && c.From.IsArchive():
		return errors.New("the files of an archive are read as one table; give --table once, with a pattern such as '*.csv'")
	case c.Key != nil && !isDatabase && !c.To.IsDatabase():
		return errors.New("--key is for a table of a database, and these are files; leave it out")
	case c.Key != nil && !isDatabase && c.Mode != "" && c.Mode != upsert:
		return fmt.Errorf("--key is for --mode upsert, and --mode %s has no use for it; leave one of the two out", c.Mode)
	}
	return nil
}

// IsIncremental reports whether only what is new is copied.
func (c *Copy) IsIncremental() bool { return c.Incremental || c.Cursor != "" }

func (c *Copy) incrementalFlag() string {
	if c.Cursor != "" {
		return "--cursor"
	}
	return "--incremental"
}

// Target names TO for a message.
func (c *Copy) Target() string {
	if c.To.Address == location.Stdio {
		return "standard output"
	}
	return c.To.Brief()
}

// Inserts reports whether a new run would add again the rows that a failed one has copied.
func (c *Copy) Inserts() bool {
	return c.To.IsDatabase() && !c.IsIncremental() && (c.Mode == insert || c.Mode == "" && c.Key == nil)
}

// Name is that of the workflow. The state of an incremental copy goes by it, so it depends only on which rows go where.
func (c *Copy) Name() string {
	title := cmp.Or(slug(c.From.Title()), "rows")
	return fmt.Sprintf("copy-%s-%s", title, digest(c.From.Identity(), c.To.Identity(), c.Where)[:12])
}

// RunKey is the same for the command lines that stand for one run, whatever their passwords. It is "" if none can.
func (c *Copy) RunKey() string {
	if c.From.IsPipe() {
		return ""
	}
	query := ""
	if !c.From.IsDatabase() { // that of a URL may choose the file
		_, query, _ = strings.Cut(c.From.Address, "?")
	}
	flags := fmt.Sprintf("%#v", []any{
		c.Tables, c.Key, c.Into, c.Mode, c.Cursor, c.Format, c.Incremental, c.From.IsSecret(), c.To.IsSecret(),
	})
	return "copy-" + digest(c.Name(), c.From.Shown, c.To.Shown, query, flags)[:32]
}

func digest(parts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

// slug keeps what an id may have.
func slug(text string) string {
	const most = 40
	isOther := func(r rune) bool {
		return r != '_' && r != '-' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	}
	joined := strings.Join(strings.FieldsFunc(text, isOther), "_")
	return strings.Trim(joined[:min(len(joined), most)], "-")
}

// A Secret is an address that the workflow file does not hold.
type Secret struct{ Name, Value, Shown string }

// secretOf gives each place a name of its own, so that no run is ever resumed with the address of another.
func secretOf(l *location.Location, role string) Secret {
	return Secret{fmt.Sprintf("%s_URL_%s", role, strings.ToUpper(digest(l.Identity())[:6])), l.Address, l.Shown}
}

// Secrets lists those that the workflow file reads.
func (c *Copy) Secrets() (secrets []Secret) {
	if c.From.IsSecret() {
		secrets = append(secrets, secretOf(c.From, "FROM"))
	}
	if c.To.IsSecret() {
		secrets = append(secrets, secretOf(c.To, "TO"))
	}
	return secrets
}
