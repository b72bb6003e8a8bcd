package copying

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/millrace/millrace/internal/data/format/xlsx"
	"github.com/millrace/millrace/internal/data/storage"
	"github.com/millrace/millrace/internal/spec/location"
)

// wildcard stands for the name of each table, in TO and in --into.
const wildcard = "*"

func (c *Copy) checkTarget() error {
	to := c.To
	info, err := os.Stat(to.Address)
	switch {
	case storage.IsWeb(to.Address):
		return fmt.Errorf("TO: %s can be read but not written; give a path, an s3:// path or a database", to)
	case to.IsArchive():
		return errors.New("TO: a zip archive can be read but not written; end the name in .gz or .zst to compress a file")
	case to.IsDatabase() && to.IsLocal() && strings.Contains(to.Address, wildcard):
		return errors.New("TO: a database takes any number of tables; leave the * out of its name")
	case err == nil && info.IsDir(), !to.IsDatabase() && strings.HasSuffix(to.Address, "/"):
		return fmt.Errorf("TO: %s is a folder; name the file, or write '%s/*.csv', where * stands for the name of each table",
			to, strings.TrimRight(to.Shown, "/"))
	case to.Format == "" && to.Address != location.Stdio:
		return fmt.Errorf("TO: the name %s tells no format; end it in .csv, .tsv, .json, .jsonl, .parquet, .xlsx or .db, "+
			"or add a flag such as --format csv", to)
	}
	return nil
}

// chooseFormat keeps JSON's nesting on standard output.
func (c *Copy) chooseFormat() {
	switch {
	case c.To.Format != "":
	case c.From.Format == location.JSON || c.From.Format == location.JSONL:
		c.To.Format = location.JSONL
	default:
		c.To.Format = location.CSV
	}
}

// aim says where each load goes.
func (c *Copy) aim(loads []*load) error {
	if err := c.checkRoomFor(loads); err != nil {
		return err
	}
	taken := map[string]*load{}
	for _, l := range loads {
		if err := c.aimOne(l); err != nil {
			return err
		}
		place := strings.ToLower(l.path)
		if c.To.IsDatabase() {
			place = strings.ToLower(l.into)
		}
		if other := taken[place]; other != nil {
			return fmt.Errorf("%s and %s would both go to %q; copy one of them apart, under another name", other.table, l.table, place)
		}
		taken[place] = l
	}
	return nil
}

func (c *Copy) checkRoomFor(loads []*load) error {
	switch {
	case len(loads) == 1:
	case c.To.IsDatabase() && c.Into != "" && !strings.Contains(c.Into, wildcard):
		return fmt.Errorf("--into names one table, and --table finds %d; leave it out, "+
			"or let * stand for the name of each, as in --into 'copy_*'", len(loads))
	case c.To.Address == location.Stdio:
		return fmt.Errorf("standard output takes one table, and --table finds %d; write a file for each, as with 'out/*.csv'", len(loads))
	case !c.To.IsDatabase() && !strings.Contains(c.To.Address, wildcard):
		_, endings, _ := strings.Cut(filepath.Base(c.To.Shown), ".")
		return fmt.Errorf("%s takes one table, and --table finds %d; let * stand for the name of each, as in 'out/*.%s'",
			c.To, len(loads), endings)
	}
	return nil
}

func (c *Copy) aimOne(l *load) error {
	needsName := strings.Contains(c.Into, wildcard) || c.To.IsDatabase() && c.Into == ""
	switch {
	case l.name != "":
	case needsName:
		return fmt.Errorf("%s has no name to give the table; choose one, as in --into orders", c.From.Brief())
	case !c.To.IsDatabase() && strings.Contains(c.To.Address, wildcard):
		return fmt.Errorf("%s has no name to put for the * in %s; name the file", c.From.Brief(), c.To)
	}
	if c.To.IsDatabase() {
		l.into = c.tableFor(l)
		return nil
	}
	l.path = strings.ReplaceAll(c.To.Address, wildcard, fileName(l.name))
	if c.To.Format == location.Workbook {
		l.into = strings.ReplaceAll(c.Into, wildcard, l.name)
		if c.Into == "" && l.table != "" && xlsx.CheckSheetName(l.name) == nil {
			l.into = l.name
		}
		if err := xlsx.CheckSheetName(l.into); c.Into != "" && err != nil {
			return fmt.Errorf("--into: %w", err)
		}
	}
	return c.checkNotSource(l.path)
}

// tableFor sees to it that no dot in a name is taken for the end of a schema.
func (c *Copy) tableFor(l *load) string {
	if c.Into == "" && l.spelt != "" {
		return l.spelt
	}
	name := strings.ReplaceAll(l.name, ".", "_")
	if c.Into == "" {
		return name
	}
	return strings.ReplaceAll(c.Into, wildcard, name)
}

// fileName keeps a table's name from leading to another folder.
func fileName(table string) string {
	name := strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || strings.ContainsRune(`/\:*?"<>|`, r) {
			return '_'
		}
		return r
	}, table)
	if strings.HasPrefix(name, ".") {
		return "_" + name[1:]
	}
	return name
}

func (c *Copy) checkNotSource(path string) error {
	if path == location.Stdio || c.From.Address == location.Stdio {
		return nil
	}
	target, err := os.Stat(path)
	isTarget := func(other string) bool {
		info, otherErr := os.Stat(other)
		return err == nil && otherErr == nil && os.SameFile(info, target)
	}
	if path == c.From.Address || isTarget(c.From.Address) {
		return fmt.Errorf("%s is the source itself, and the copy would replace it; write to another file", path)
	}
	if matches, _ := filepath.Glob(c.From.Address); slices.ContainsFunc(matches, isTarget) {
		return fmt.Errorf("%s is one of the files that %s matches, and the copy would replace it; "+
			"write to another file, or remove that one first", path, c.From)
	}
	return nil
}
