package sql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/policy"
)

// This is how a swap deals with the rows that others refer to. Its conditions name the table in full, as DELETE allows.

// isChild is the condition that the row millrace_child refers to one of the table.
func (s *swap) isChild(c dialect.Conn, r dialect.Reference) string {
	var same []string
	for i, column := range r.Columns {
		same = append(same, fmt.Sprintf("%s.%s = millrace_child.%s", c.Name(s.table.Table), c.Quote(r.Key[i]), c.Quote(column)))
	}
	return strings.Join(same, " AND ")
}

// isNew is the condition that a row, which goes by a name, has the key of one that has been loaded.
func (s *swap) isNew(c dialect.Conn, row string, keys *form) string {
	same := c.Join("millrace_key.%s = "+strings.ReplaceAll(row, "%", "%%")+".%[1]s", " AND ", s.matcher.key)
	return fmt.Sprintf("EXISTS (SELECT 1 FROM %s millrace_key WHERE %s)", c.Name(keys.Table.Table), same)
}

// delete is for rows that are known to leave no child behind.
func (s *swap) delete(ctx context.Context, c dialect.Conn, where string) error {
	statement := "DELETE FROM " + c.Name(s.table.Table) + where
	if c.Unchecked == nil {
		return c.Run(ctx, statement)
	}
	return errors.Join(c.Run(ctx, c.Unchecked[0], statement), c.Run(ctx, c.Unchecked[1]))
}

// findChildren returns a foreign key by which some row refers to one of those for which a condition holds, or nil.
func (s *swap) findChildren(ctx context.Context, c dialect.Conn, where func(dialect.Reference) string) (*dialect.Reference, error) {
	for _, r := range s.references {
		condition := where(r)
		if condition == "" {
			continue
		}
		query := fmt.Sprintf("SELECT 1 FROM %s, %s millrace_child WHERE %s AND %s", c.Name(s.table.Table), c.Name(r.Child), s.isChild(c, r), condition)
		if found, err := c.HasRow(ctx, query); found || err != nil {
			return &r, err
		}
	}
	return nil, nil
}

var errHasChildren = errors.New("keep that row among the new ones, delete its children first, or use an upsert")

func mustDelete(r *dialect.Reference) error {
	return policy.Permanent(fmt.Errorf("a row that the new ones lack has children in %s, by the foreign key %s; %w",
		r.Child, r.Name, errHasChildren))
}

// inOtherTables is a condition for findChildren.
func inOtherTables(condition string) func(dialect.Reference) string {
	return func(r dialect.Reference) string {
		if r.IsOwn {
			return ""
		}
		return condition
	}
}

// clear deletes all rows, or if other tables refer to some, those that it can.
func (s *swap) clear(ctx context.Context) error {
	return s.run(ctx, func(c dialect.Conn) error {
		s.matcher = s.newSwapMatcher(nil)
		inUse, err := s.findChildren(ctx, c, inOtherTables("1 = 1"))
		if err != nil {
			return err
		}
		if inUse == nil {
			return s.delete(ctx, c, "")
		}
		key := s.keyOfNewRows(*inUse)
		if key == nil {
			return mustDelete(inUse)
		}
		s.matcher = s.newSwapMatcher(key)
		if err := s.deleteChildless(ctx, c); err != nil {
			return err
		}
		return s.openKeys(ctx, c)
	})
}

// keyOfNewRows returns the columns by which an old row is known among the new, or nil.
func (s *swap) keyOfNewRows(inUse dialect.Reference) []string {
	for _, key := range slices.Concat([][]string{inUse.Key}, s.table.Unique) {
		if containsAll(s.token.Columns, key) {
			return key
		}
	}
	return nil
}

// newSwapMatcher has a row that is kept become what an insert would give, but for what its children refer to.
func (s *swap) newSwapMatcher(key []string) *matcher {
	fixed := *s.destination // the rows have been staged, so the table suits them
	fixed.Evolve, fixed.token.Created = false, false
	m := fixed.newMatcher(key)
	m.reset = func(lacking []string) []string {
		return slices.DeleteFunc(append([]string{}, lacking...), func(name string) bool {
			return slices.ContainsFunc(s.references, func(r dialect.Reference) bool { return slices.Contains(r.Key, name) })
		})
	}
	return m
}

// deleteChildless frees their unique values for the new rows, which then are truly inserted.
func (s *swap) deleteChildless(ctx context.Context, c dialect.Conn) error {
	var conditions []string
	for _, r := range s.references {
		// MySQL lets a DELETE look at its own table only through a derived one that it cannot merge.
		children := fmt.Sprintf("(SELECT DISTINCT %s FROM %s)", c.List("%s", r.Columns), c.Name(r.Child))
		conditions = append(conditions, fmt.Sprintf("NOT EXISTS (SELECT 1 FROM %s millrace_child WHERE %s)", children, s.isChild(c, r)))
	}
	if err := s.delete(ctx, c, " WHERE "+strings.Join(conditions, " AND ")); err != nil {
		return err
	}
	// A row with a null in its key cannot be found again.
	hasNull := "(" + c.Join(strings.ReplaceAll(c.Name(s.table.Table), "%", "%%")+".%s IS NULL", " OR ", s.matcher.key) + ")"
	lost, err := s.findChildren(ctx, c, func(dialect.Reference) string { return hasNull })
	if err == nil && lost != nil {
		return mustDelete(lost)
	}
	return err
}

// openKeys makes a second set for a table that refers to itself, since MySQL lets a query name a temporary table only once.
func (s *swap) openKeys(ctx context.Context, c dialect.Conn) error {
	suffixes := []string{"_keys"}
	if s.refersToItself() {
		suffixes = append(suffixes, "_keys_too")
	}
	for _, suffix := range suffixes {
		set, drop, err := s.db.dialect.NewKeySet(ctx, c, s.staging.table.Name+suffix, s.table.Table, s.matcher.key)
		if err != nil {
			return err
		}
		load := dialect.Load{Table: &dialect.Description{Table: set}}
		for _, name := range s.matcher.key {
			load.Columns = append(load.Columns, s.table.Column(name))
		}
		load.Table.Columns = load.Columns
		s.keys, s.dropKeys = append(s.keys, &form{load, s.db.dialect.NewLoader(load)}), append(s.dropKeys, drop)
	}
	return nil
}

func (s *swap) refersToItself() bool {
	return slices.ContainsFunc(s.references, func(r dialect.Reference) bool { return r.IsOwn })
}

// noteKeys has the database refuse a second row with a key, as it would on an insert.
func (s *swap) noteKeys(ctx context.Context, c dialect.Conn, rows []fitted) error {
	if s.keys == nil {
		return nil
	}
	var keys [][]byte
	for _, row := range rows {
		if row.flaw == nil && row.keySize == 0 {
			return policy.Permanent(fmt.Errorf("other tables refer to rows of %s, so each new row needs its key %s",
				s.table.Table, quoted(s.matcher.key)))
		}
		if row.flaw == nil && hasValues(row.cells[:row.keySize]) {
			keys = append(keys, row.cells[:row.keySize])
		}
	}
	if len(keys) == 0 {
		return nil
	}
	for _, set := range s.keys {
		if err := set.loader.Load(ctx, c, keys); err != nil {
			return err
		}
	}
	return nil
}

// dropRest deletes the rows that were kept and that no new one has updated.
func (s *swap) dropRest(ctx context.Context) error {
	if s.keys == nil {
		return nil
	}
	return s.run(ctx, func(c dialect.Conn) error {
		table := c.Name(s.table.Table)
		hasKey := c.Join(strings.ReplaceAll(table, "%", "%%")+".%s IS NOT NULL", " AND ", s.matcher.key)
		isOld := hasKey + " AND NOT " + s.isNew(c, table, s.keys[0])
		inUse, err := s.findChildren(ctx, c, func(r dialect.Reference) string {
			if r.IsOwn { // an old child goes too
				return isOld + " AND " + s.isNew(c, "millrace_child", s.keys[len(s.keys)-1])
			}
			return isOld
		})
		if err != nil {
			return err
		}
		if inUse != nil && s.hadBadRows() {
			return fmt.Errorf("%w. It may be among the bad rows. %s", mustDelete(inUse), s.whyBad())
		}
		if inUse != nil {
			return mustDelete(inUse)
		}
		if err := s.delete(ctx, c, " WHERE "+isOld); err != nil {
			return err
		}
		return cmp.Or(s.checkCount(ctx, c), c.Run(ctx, s.dropKeys...))
	})
}

// checkCount makes sure that just the new rows are left. A trigger may have changed a key.
func (s *swap) checkCount(ctx context.Context, c dialect.Conn) error {
	var count int64
	if err := c.QueryRowContext(ctx, "SELECT count(*) FROM "+c.Name(s.table.Table)).Scan(&count); err != nil || count == s.loaded {
		return err
	}
	return policy.Permanent(fmt.Errorf("it would have %d rows for the %d new ones, as if a trigger had changed their key %s; "+
		"give the rows the key that they are to have, or use an upsert", count, s.loaded, quoted(s.matcher.key)))
}
