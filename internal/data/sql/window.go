package sql

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/incremental"
	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/internal/data/sql/encoded"
	"github.com/millrace/millrace/policy"
)

// A cursorColumn picks the rows of a query by their cursor. The database compares, and so its types and collations hold.
type cursorColumn struct {
	db     database
	query  Query
	column dialect.Column
	// byInstant is set for ISO times in text of several spellings, whose order as text is not that in time.
	byInstant bool
	// spelling, if set, is how all ISO times in text near the cursor are written.
	spelling incremental.Value
}

// A bound compares the cursor with a value.
type bound struct {
	operator string
	edge     incremental.Edge
}

func (c *cursorColumn) name() string { return "q." + c.db.syntax.Quote(c.column.Name) }

// comparable calls operand for each place at which it stands, as a placeholder may serve only once.
func (c *cursorColumn) comparable(operand func() string) string {
	if !c.byInstant {
		return operand()
	}
	parts := strings.Split(c.db.syntax.Instant, "{}")
	for i := range parts[1:] {
		parts[i] += operand()
	}
	return strings.Join(parts, "")
}

// where returns the query of the rows that meet a condition. Its function binds a value, and returns the placeholder.
func (c *cursorColumn) where(condition func(bind func(value any) string) string) Query {
	q := c.query
	q.Args = slices.Clone(q.Args)
	text := condition(func(value any) string {
		q.Args = append(q.Args, value)
		return c.db.syntax.Param(len(q.Args))
	})
	q.SQL = "SELECT * FROM " + c.query.subquery() + " WHERE " + text
	return q
}

// condition leaves out the bounds that have no value.
func (c *cursorColumn) condition(bind func(any) string, bounds []bound) string {
	tests := []string{c.name() + " IS NOT NULL"}
	for _, b := range bounds {
		if b.edge.Cursor.Text == "" {
			continue
		}
		if at, isTime := b.edge.Cursor.Time(); isTime && c.byInstant && slices.Contains([]string{"=", ">", ">="}, b.operator) {
			tests = append(tests, c.name()+" >= "+bind(earliestDay(at))) // for the index
		}
		value := c.comparable(func() string { return bind(c.argument(b.edge)) })
		tests = append(tests, c.comparable(c.name)+" "+b.operator+" "+value)
	}
	return strings.Join(tests, " AND ")
}

// earliestDay returns the date with which an instant, and any later one, begins at the least, whatever the offset.
func earliestDay(at time.Time) string { return at.UTC().Add(-14 * time.Hour).Format(time.DateOnly) }

func (c *cursorColumn) within(bounds ...bound) Query {
	return c.where(func(bind func(any) string) string { return c.condition(bind, bounds) })
}

// scannedWithin is within for a database that reads in pages. It keeps that from the cursor's index,
// by which it would find and sort all the rows anew for each page.
func (c *cursorColumn) scannedWithin(bounds ...bound) Query {
	return c.where(func(bind func(any) string) string {
		return "CASE WHEN " + c.condition(bind, bounds) + " THEN 1 END = 1"
	})
}

// lacking returns the query of the rows that have no cursor, or none that is a time like the others from a value on.
func (c *cursorColumn) lacking(least incremental.Value) Query {
	return c.where(func(bind func(any) string) string {
		text := c.name() + " IS NULL"
		if !c.byInstant {
			return text
		}
		text += " OR " + c.comparable(c.name) + " IS NULL"
		if at, isTime := least.Time(); isTime {
			text += " AND " + c.name() + " >= " + bind(earliestDay(at))
		}
		return text
	})
}

func (c *cursorColumn) argument(edge incremental.Edge) any {
	text := edge.Cursor.Text
	at, isTime := edge.Cursor.Time()
	switch class := c.column.Type.Class; {
	case isTime && c.byInstant:
		text = at.UTC().Format(time.RFC3339Nano)
	case isTime && c.spelling.Text != "":
		text, _ = c.spelling.SpellLike(at)
	case edge.Kind != 0:
	case isTime && (class == batch.LocalTimeClass || class == batch.InstantClass):
		text = at.UTC().Format("2006-01-02 15:04:05.999999")
	case isTime && class == batch.DateClass:
		text = at.Format(time.DateOnly)
	case c.column.Type.Loose && class != batch.TextClass: // a column without a type would take text for text
		return encoded.Argument(kindOfNumeral(text), text)
	}
	return encoded.Argument(cmp.Or(encoded.Kind(edge.Kind), encoded.Text), text)
}

// kindOfNumeral is safe for any text, which [encoded.Argument] leaves as it is.
func kindOfNumeral(text string) encoded.Kind {
	if strings.Contains(text, ".") {
		return encoded.Float
	}
	return encoded.Int
}

// highest returns the greatest cursor among the rows of a query, or none.
func (c *cursorColumn) highest(ctx context.Context, conn dialect.Conn, q Query) (edge incremental.Edge, _ error) {
	plain := fmt.Sprintf(cmp.Or(c.column.PlainKey, conn.PlainKey), conn.Quote(c.column.Name))
	statement := fmt.Sprintf("SELECT 1, %s FROM %s WHERE %s IS NOT NULL ORDER BY %[3]s DESC LIMIT 1",
		plain, q.subquery(), c.comparable(c.name))
	rows, err := c.db.dialect.Query(ctx, conn, statement, q.Args, 1)
	if err != nil {
		return edge, err
	}
	if rows.Next() {
		_, _ = rows.AppendRow(nil) // it is a constant
		kind, text, _ := encoded.Cut(rows.AppendKey(nil))
		isNumber := kind == encoded.Int || kind == encoded.Float || c.isNumeric() && !c.column.Type.Loose
		edge = incremental.Edge{Cursor: incremental.NewValue(text, isNumber), Kind: uint8(kind)}
	}
	if at, isTime := edge.Cursor.Time(); isTime && !c.column.Type.Loose && isoLayouts[c.column.Type.Class] != "" {
		edge = incremental.Edge{Cursor: incremental.NewValue(at.UTC().Format(isoLayouts[c.column.Type.Class]), false)}
	}
	return edge, rows.Close()
}

// isoLayouts spell a database's own times as they are in rows, whatever its habits.
var isoLayouts = map[batch.Class]string{
	batch.LocalTimeClass: "2006-01-02T15:04:05.999999",
	batch.InstantClass:   time.RFC3339Nano,
}

func (c *cursorColumn) isNumeric() bool {
	return slices.Contains([]batch.Class{batch.IntClass, batch.DecimalClass, batch.FloatClass}, c.column.Type.Class)
}

var (
	yearFirst    = regexp.MustCompile(`^\d{4}\D\d\d\D\d\d`)
	digitsOfTime = regexp.MustCompile(`\d`)
	offsetOfTime = regexp.MustCompile(`(Z|[-+]\d\d:\d\d)?$`)
)

// survey finds out how the column must be compared from a value on. It returns the greatest cursor above another, or none.
func (c *cursorColumn) survey(ctx context.Context, conn dialect.Conn, least incremental.Value, above bound) (incremental.Edge, error) {
	c.byInstant, c.spelling = false, incremental.Value{}
	top, err := c.highest(ctx, conn, c.query)
	if err != nil || top.Cursor.Text == "" {
		return top, err
	}
	if c.column.Type.Class == batch.TextClass || c.column.Type.Loose && encoded.Kind(top.Kind) == encoded.Text {
		if err := c.surveyText(ctx, conn, least, top.Cursor); err != nil {
			return top, err
		}
	}
	if err := top.Cursor.CheckStart(least); err != nil {
		return top, c.refuse(err)
	}
	return c.highest(ctx, conn, c.within(above))
}

func (c *cursorColumn) refuse(reason error) error {
	return policy.Permanent(fmt.Errorf("the cursor %q: %w", c.column.Name, reason))
}

// surveyText refuses text that the database would put in another order than that of its numbers or times.
func (c *cursorColumn) surveyText(ctx context.Context, conn dialect.Conn, least, top incremental.Value) error {
	const cure = "read a query that casts it, or choose another column"
	at, isTime := top.Time()
	respelt, isISO := top.SpellLike(at)
	pattern := strings.Repeat("_", len(top.Text))
	switch {
	case top.Check() != nil || isTime && !yearFirst.MatchString(top.Text):
		return c.refuse(fmt.Errorf("it holds dates such as %s, which as text are not in order of time; %s", top.Text, cure))
	case isISO:
		zone := offsetOfTime.FindString(respelt)
		pattern = digitsOfTime.ReplaceAllString(strings.TrimSuffix(top.Text, zone), "_") + zone
	case c.column.Type.Class != batch.TextClass: // as an empty cell among SQLite's numbers is
		return c.refuse(fmt.Errorf("it holds the text %s, which stands above every number; mend that row", batch.Quote(top.Text)))
	case !batch.IsNumeral(top.Text):
		return nil
	}
	others := c.where(func(bind func(any) string) string {
		text := c.name() + " NOT LIKE " + bind(pattern)
		// With no lower end, only the spellings near the upper one can put a row on the wrong side.
		if from, isTime := cmp.Or(least, top).Time(); isTime {
			text += " AND " + c.name() + " >= " + bind(earliestDay(from))
		}
		return text
	})
	differ, err := conn.HasRow(ctx, "SELECT 1 FROM "+others.subquery(), others.Args...)
	switch {
	case differ && !isISO:
		return c.refuse(fmt.Errorf("it holds numbers as text, in which 9 comes after 10; %s", cure))
	case differ:
		c.byInstant = true
	case isISO:
		c.spelling = top
	}
	return err
}
