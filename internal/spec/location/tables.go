package location

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/base/suggest"
	"github.com/millrace/millrace/internal/data/format"
	"github.com/millrace/millrace/internal/data/format/xlsx"
	sqlio "github.com/millrace/millrace/internal/data/sql"
	"github.com/millrace/millrace/internal/data/sql/drivers"
	"github.com/millrace/millrace/internal/data/storage"
	"github.com/millrace/millrace/internal/data/storage/s3"
)

// A Table is one of a database, or a sheet of a workbook.
type Table = sqlio.Listed

// IsPattern reports whether the name of a table has wildcards.
func IsPattern(name string) bool { return strings.ContainsAny(name, "*?") }

// A Database is a location that is open for looking at.
type Database struct {
	*Location
	handle *sql.DB
}

// Open makes no file, and no connection yet.
func (l *Location) Open() (*Database, error) {
	if _, err := os.Stat(l.path()); l.IsLocal() && os.IsNotExist(err) {
		return nil, fmt.Errorf("there is no file %s; check the path, which starts at the current directory", l)
	}
	handle, err := drivers.Open(l.Address, l.client.Dir, l.client.Fence, false)
	if err != nil {
		return nil, err
	}
	return &Database{l, handle}, nil
}

// Close ends the connections.
func (d *Database) Close() error { return d.handle.Close() }

// Tables lists those that match a pattern, parents first.
func (d *Database) Tables(ctx context.Context, pattern string) ([]Table, error) {
	tables, err := sqlio.Tables(ctx, d.handle, pattern)
	return tables, d.named(err)
}

// AllTables lists those of every schema that the address leads to. One outside the usual schemas has its own in its name.
func (d *Database) AllTables(ctx context.Context) ([]Table, error) {
	near, err := d.Tables(ctx, "*")
	if err != nil || !drivers.IsPostgres(d.Address) {
		return near, err
	}
	all, err := d.Tables(ctx, "*.*")
	return append(near, slices.DeleteFunc(all, func(t Table) bool {
		return strings.HasPrefix(t.Name, "public.") && slices.ContainsFunc(near, func(n Table) bool { return n.Table == t.Table })
	})...), err
}

// Survey returns nil if there is no such table or view.
func (d *Database) Survey(ctx context.Context, name string) (*sqlio.Facts, error) {
	facts, err := sqlio.Survey(ctx, d.handle, name)
	return facts, d.named(err)
}

// Children returns the identities of the tables that refer to one.
func (d *Database) Children(ctx context.Context, name string) ([]string, error) {
	children, err := sqlio.Children(ctx, d.handle, name)
	return children, d.named(err)
}

func (d *Database) named(err error) error {
	if err == nil {
		return nil
	}
	return Unreachable{fmt.Errorf("%s: %w", d.Brief(), err)}
}

// Unreachable is the error of a database that does not answer, as against a mistake in what was asked for.
type Unreachable struct{ error }

func (u Unreachable) Unwrap() error { return u.error }

// Lacks returns the error for the name of a table that finds nothing.
func (d *Database) Lacks(ctx context.Context, name string) error {
	all, _ := d.AllTables(ctx) // they are only for the hint
	if len(all) == 0 {
		return fmt.Errorf("%s: %s has no tables; check its name", d.TableOption(), d.Brief())
	}
	return fmt.Errorf("%s: %s has no table %q%s", d.TableOption(), d.Brief(), name, suggest.Tail(name, Names(all)))
}

// Names returns those of some tables.
func Names(tables []Table) (names []string) {
	for _, t := range tables {
		names = append(names, t.Name)
	}
	return names
}

// Sheets lists those of a workbook that match a pattern.
func (l *Location) Sheets(ctx context.Context, pattern string) (sheets []Table, _ error) {
	all, err := xlsx.Sheets(ctx, l.Address, format.ReadOptions{Access: storage.Access{S3: s3.Config{}}})
	if err != nil {
		return nil, err
	}
	glob := strings.NewReplacer("[", "[[]", `\`, `\\`).Replace(strings.ToLower(pattern))
	for _, name := range all {
		if matches, _ := path.Match(glob, strings.ToLower(strings.TrimSpace(name))); matches || name == pattern {
			sheets = append(sheets, Table{Name: name, Table: name})
		}
	}
	if sheets == nil {
		return nil, fmt.Errorf("--table: %s has no sheet %q%s", l, pattern, suggest.Tail(pattern, all))
	}
	return sheets, nil
}

// TableKey names the setting of the source's connector that picks a part of it, or is "" if it has no parts.
func (l *Location) TableKey() string {
	switch {
	case l.IsDatabase():
		return "table"
	case l.IsArchive():
		return "members"
	case l.Format == Workbook:
		return "sheet"
	}
	return ""
}
