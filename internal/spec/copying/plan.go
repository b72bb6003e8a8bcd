package copying

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/base/suggest"
	sqlio "github.com/millrace/millrace/internal/data/sql"
	"github.com/millrace/millrace/internal/spec/location"
)

// A load is the copy of one table, and so one step.
type load struct {
	// table picks it out of the source. It is "" if that is read whole.
	table string
	// name is what it is called, without a schema or quotes, and spelt is that as a database takes it.
	name, spelt string
	// into is the target's table or sheet, and path its file.
	into, path string

	// These are nil for a table that is missing or cannot be seen.
	source, target *sqlio.Facts
	// isEmpty says that the target is known to have no rows.
	isEmpty bool
	// unseen is why that is not known.
	unseen error

	mode           string
	sourceKey, key []string
}

// A Plan is the workflow file of a copy, and what its user should know before it runs.
type Plan struct {
	Text     string
	Warnings []string
}

// Plan looks at the source and the target, and changes neither. If it is only for printing, it does
// without a database that cannot be reached, where it can.
func (c *Copy) Plan(ctx context.Context, stdin *bufio.Reader, forPrinting bool) (*Plan, error) {
	if err := c.From.Detect(ctx, strings.Join(c.Tables[:min(len(c.Tables), 1)], ""), stdin); err != nil {
		return nil, err
	}
	c.chooseFormat()
	if err := c.checkSource(); err != nil {
		return nil, err
	}
	plan := new(Plan)
	loads, err := c.findLoads(ctx)
	if _, isDown := errors.AsType[location.Unreachable](err); isDown && forPrinting && c.namesOneTable() {
		plan.Warnings = append(plan.Warnings, fmt.Sprintf("the file is written without a look at the table: %v", err))
		loads, err = []*load{c.loadOf(c.Tables[0])}, nil
	}
	if err != nil {
		return nil, err
	}
	if err := c.aim(loads); err != nil {
		return nil, err
	}
	if err := c.surveyTargets(ctx, loads); err != nil {
		return nil, err
	}
	for _, l := range loads {
		if err := c.chooseMode(l); err != nil {
			return nil, err
		}
	}
	if warning := c.warnOfDoubles(loads); warning != "" {
		plan.Warnings = append(plan.Warnings, warning)
	}
	plan.Text = c.write(loads)
	return plan, nil
}

func (c *Copy) namesOneTable() bool { return len(c.Tables) == 1 && !location.IsPattern(c.Tables[0]) }

func (c *Copy) findLoads(ctx context.Context) ([]*load, error) {
	switch {
	case c.From.IsDatabase():
		return c.findTables(ctx)
	case c.Tables == nil:
		return []*load{{name: c.From.Stem()}}, nil
	case c.From.IsArchive():
		member, err := location.Parse(c.Tables[0])
		if err != nil {
			return nil, fmt.Errorf("--table: %w", err)
		}
		return []*load{{table: c.Tables[0], name: cmp.Or(member.Stem(), c.From.Stem())}}, nil
	}
	var loads []*load
	for _, pattern := range c.Tables {
		sheets, err := c.From.Sheets(ctx, pattern)
		if err != nil {
			return nil, err
		}
		for _, sheet := range sheets {
			if !slices.ContainsFunc(loads, func(l *load) bool { return l.table == sheet.Name }) {
				loads = append(loads, &load{table: sheet.Name, name: strings.TrimSpace(sheet.Name)})
			}
		}
	}
	return loads, nil
}

func (c *Copy) findTables(ctx context.Context) (loads []*load, _ error) {
	db, err := c.From.Open()
	if err != nil {
		return nil, err
	}
	defer db.Close()
	if c.Tables == nil {
		return nil, c.askForTable(ctx, db)
	}
	for _, pattern := range c.Tables {
		found, err := c.findMatches(ctx, db, pattern)
		if err != nil {
			return nil, err
		}
		for _, l := range found {
			if !slices.ContainsFunc(loads, func(other *load) bool { return other.source.Identity == l.source.Identity }) {
				loads = append(loads, l)
			}
		}
	}
	if len(c.Tables) == 1 {
		return loads, nil
	}
	return loads, putParentsFirst(ctx, db, loads, func(l *load) (string, *sqlio.Facts) { return l.table, l.source })
}

func (c *Copy) askForTable(ctx context.Context, db *location.Database) error {
	const most = 20
	all, err := db.AllTables(ctx)
	switch {
	case err != nil:
		return err
	case len(all) == 0:
		return fmt.Errorf("%s has no tables; check its name", c.From.Brief())
	}
	names := location.Names(all)
	if len(names) > most {
		names = append(names[:most], fmt.Sprintf("and %d more", len(all)-most))
	}
	return fmt.Errorf("say which tables to copy with --table, or take all with --table '*'; %s has %s",
		c.From.Brief(), strings.Join(names, ", "))
}

// findMatches takes a name for that of a view too, and a pattern only for tables.
func (c *Copy) findMatches(ctx context.Context, db *location.Database, pattern string) (loads []*load, _ error) {
	names := []string{pattern}
	if location.IsPattern(pattern) {
		tables, err := db.Tables(ctx, pattern)
		if err != nil {
			return nil, err
		}
		names = location.Names(tables)
	}
	for _, name := range names {
		facts, err := db.Survey(ctx, name)
		if err != nil {
			return nil, err
		}
		if facts != nil {
			l := c.loadOf(name)
			l.source, l.name, l.spelt = facts, facts.Name, facts.Spelt
			loads = append(loads, l)
		}
	}
	if loads == nil {
		return nil, db.Lacks(ctx, pattern)
	}
	return loads, nil
}

func (c *Copy) loadOf(table string) *load {
	name := table
	if _, bare, hasSchema := strings.Cut(table, "."); hasSchema && !c.From.IsLocal() {
		name = bare
	}
	return &load{table: table, name: name}
}

// surveyTargets leaves it to the run to report a target that cannot be reached, as retry then goes on with it.
func (c *Copy) surveyTargets(ctx context.Context, loads []*load) error {
	if !c.To.IsDatabase() {
		return nil
	}
	db, err := c.To.Open()
	if err != nil { // as for a file that is yet to be made
		for _, l := range loads {
			l.isEmpty = true
		}
		return nil
	}
	defer db.Close()
	for i, l := range loads {
		if l.target, err = db.Survey(ctx, l.into); err != nil {
			for _, later := range loads[i:] {
				later.unseen = err
			}
			return nil
		}
		isTarget := func(other *load) bool { return other.source != nil && other.source.Identity == l.target.Identity }
		if l.target != nil && slices.ContainsFunc(loads, isTarget) {
			return fmt.Errorf("the table %q would be both read and written; "+
				"copy to another database, or name another table with --into", l.into)
		}
		l.isEmpty = l.target == nil || !l.target.HasRows
	}
	if len(loads) > 1 { // if this fails, the order stays
		_ = putParentsFirst(ctx, db, loads, func(l *load) (string, *sqlio.Facts) { return l.into, l.target })
	}
	return nil
}

func (c *Copy) chooseMode(l *load) error {
	if err := c.checkColumns(l); err != nil {
		return err
	}
	lacksKey := l.source != nil && len(l.source.Key) == 0
	if lacksKey || c.From.IsDatabase() && l.source == nil {
		l.sourceKey = c.Key
	}
	if !c.To.IsDatabase() {
		return nil
	}
	isKeyless := lacksKey && l.sourceKey == nil
	l.mode = cmp.Or(c.Mode, insert)
	if c.Mode == "" && (c.Key != nil || c.Cursor != "" && (!isKeyless || l.target != nil && len(l.target.Key) > 0)) {
		l.mode = upsert
	}
	switch {
	case l.mode == upsert:
		l.key = c.Key
	case l.mode == replace || !isKeyless:
	case l.unseen != nil:
		return l.unseen
	case c.Cursor != "":
	case l.isEmpty:
		l.mode = replace // which comes to the same, and can start again after a crash
	default:
		return fmt.Errorf("the table %q of %s has rows already, and %q has no primary key by which to add its own exactly once; "+
			"use --mode replace, or to add all its rows to those, --mode insert with --key and the columns that tell them apart", l.into, c.Target(), l.table)
	}
	return nil
}

func (c *Copy) checkColumns(l *load) error {
	check := func(flag, column string) error {
		if l.source == nil || column == "" || sqlio.Find(l.source.Columns, column) >= 0 {
			return nil
		}
		return fmt.Errorf("%s: %q has no column %q%s", flag, l.table, column, suggest.Tail(column, l.source.Columns))
	}
	err := check("--cursor", c.Cursor)
	for _, column := range c.Key {
		err = cmp.Or(err, check("--key", column))
	}
	return err
}

// warnOfDoubles is for whoever runs a plain copy twice.
func (c *Copy) warnOfDoubles(loads []*load) string {
	var filled []string
	for _, l := range loads {
		if c.Mode == "" && c.Inserts() && l.target != nil && l.target.HasRows {
			filled = append(filled, fmt.Sprintf("%q", l.into))
		}
	}
	if filled == nil {
		return ""
	}
	return fmt.Sprintf("there are rows in %s already, and these are added to them, so any that were copied before will be there twice "+
		"(--mode replace swaps the old rows for the new, and --mode insert says that adding is meant)", strings.Join(filled, ", "))
}
