package step_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"
)

var copySeed = flag.Uint64("copy-seed", 1, "the seed of the random rows that are copied between databases")

// A column has values as literals of its system.
type column struct {
	name, definition string
	// shown is an expression of the column @ that differs if the values do, which equality does not always tell.
	shown string
	// shownAbroad, if set, leaves out a stored form that only the column's own system has.
	shownAbroad string
	meaning     meaning
	edges       []string
	// beyond has more edges, each with the names of the systems that cannot hold it.
	beyond map[string]string
	random generator
}

func (c column) shownAfter(home, away *system) string {
	shown := c.shown
	if home != away && c.shownAbroad != "" {
		shown = c.shownAbroad
	}
	return strings.ReplaceAll(shown, "@", c.name)
}

// A specimen is a row. One with an edge value has no other, so that its loss excuses nothing else.
type specimen struct {
	literals map[string]string
	notIn    string
}

func (s specimen) String() string { return fmt.Sprintf("%q", s.literals) }

func (s specimen) isBeyond(to *system) bool {
	if !to.isLatin1 {
		return strings.Contains(s.notIn, to.name)
	}
	return s.isBeyond(postgresSystem) || !s.isLatin1()
}

func (s specimen) isLatin1() bool {
	for _, literal := range s.literals {
		if strings.ContainsFunc(literal, func(r rune) bool { return r > 0xFF }) {
			return false
		}
	}
	return true
}

// specimens has the random rows first: a type that is guessed from those must still take the edges.
func (s *system) specimens() (rows []specimen) {
	random := rand.New(rand.NewPCG(*copySeed, 0))
	for range 150 {
		row := specimen{literals: map[string]string{}}
		for _, c := range s.columns {
			if c.random != nil && random.IntN(10) > 0 {
				row.literals[c.name] = c.random(random)
			}
		}
		rows = append(rows, row)
	}
	for _, c := range s.columns {
		edges := slices.Clone(c.edges)
		for literal := range c.beyond {
			edges = append(edges, literal)
		}
		slices.Sort(edges)
		for _, literal := range edges {
			rows = append(rows, specimen{map[string]string{c.name: literal}, c.beyond[literal]})
		}
	}
	rows = append(rows, specimen{})
	return slices.DeleteFunc(rows, func(row specimen) bool { return s.isLatin1 && !row.isLatin1() })
}

func quoted(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func literals(texts ...string) (all []string) {
	for _, text := range texts {
		all = append(all, quoted(text))
	}
	return all
}

// words makes a literal of each word, in which ~ stands for a space.
func words(text string) (all []string) {
	for word := range strings.FieldsSeq(text) {
		all = append(all, quoted(strings.ReplaceAll(word, "~", " ")))
	}
	return all
}

func notIn(systems string, literals ...string) map[string]string {
	all := map[string]string{}
	for _, literal := range literals {
		all[literal] = systems
	}
	return all
}

var (
	textEdges = literals("", " ", "trailing  ", "  leading", "it's", `"quoted"`, `\`, `a\\b\`,
		`\N`, `\.`, `\x41`, `\0`, "NULL", "null", "a\tb", "a\nb\r\n", "\r", "\x01\x1a\x1b\x7f", "a,b;c|d",
		"é ß ÿ", "\u0085\u00a0", "日本語", "😀👩‍👩‍👧", "e\u0301", "\ufeffmark", "\ufffd", "\u2028",
		"02134", "1.10", "1e3", "-0", "12345678901234567890123", "true", "NaN",
		"2026-03-04", "2026-03-04T05:06:07+02:00", `{"a": 1}`, "{1,2}", "%s ? $1", strings.Repeat("long é", 12_000))
	jsonEdges = literals(`null`, `true`, `false`, `0`, `-1.50`, `12345678901234567890123.000000000000000000001`,
		`1e30`, `""`, `"text"`, `"null"`, `"12"`, `"[1]"`, `"2026-03-04"`, `"a\"b\\c\n\t\u0001"`, `"😀 é"`,
		`[]`, `{}`, `[null]`, `[1,"1",[[]],{"a":null}]`, `{"b":1,"a":{"":[1.0,2]}}`,
		`{"b": 1,  "a": 2}`, `{"a":1,"a":2}`)
	uuidEdges = words(`00000000-0000-0000-0000-000000000000 ffffffff-ffff-ffff-ffff-ffffffffffff
		12345678-1234-1234-8234-123456789012`)
	doubleEdges = strings.Fields(`0 1 -1 0.1 0.30000000000000004 1e15 1e22 1e23 9007199254740992 123456789012345680000
		1.7976931348623157e308 -1.7976931348623157e308 2.2250738585072014e-308 2.225073858507201e-308 5e-324`)
	singleEdges = strings.Fields(`0 1 -1 0.1 16777216 1.0000001 3.4028234e38 -3.4028234e38 1.1754944e-38 1e-45`)
	// The last two are in the hours that New York skips and repeats.
	momentEdges = words(`1970-01-01~00:00:01 1999-12-31~23:59:59.999999 2000-02-29~00:00:00 2038-01-19~03:14:07
		2026-03-04~05:06:07.000001 2026-03-04~05:06:07.5 2026-03-08~02:30:00 2026-11-01~01:30:00`)
	farMoments = words(`0001-01-01~00:00:00 1582-10-10~12:00:00 1883-01-01~00:00:00 1969-12-31~23:59:59.999999
		2262-04-12~00:00:00 9999-12-31~23:59:59.999999`)
	dateEdges = words("0001-01-01 0099-02-03 1582-10-10 1969-12-31 1970-01-01 2000-02-29 2026-03-04 9999-12-31")
)

// byteEdges takes the format of a literal with hexadecimal digits.
func byteEdges(format string) (all []string) {
	var every []byte
	for b := range 256 {
		every = append(every, byte(b))
	}
	for _, data := range []string{"", "\x00", "\x00\x00 ", "text", "123", `\x41`, `\N`, "AAEC", "\xff\xfe"} {
		all = append(all, fmt.Sprintf(format, data))
	}
	return append(all, fmt.Sprintf(format, every), fmt.Sprintf(format, slices.Repeat(every, 300)))
}

type generator = func(*rand.Rand) string

func signedColumn(name, definition, shown string, bits int) column {
	least := int64(math.MinInt64) >> (64 - bits)
	return column{
		name: name, definition: definition, shown: shown, meaning: asDigits,
		edges:  []string{"0", "1", "-1", fmt.Sprint(least), fmt.Sprint(^least)},
		random: func(r *rand.Rand) string { return fmt.Sprint(int64(r.Uint64()) >> (64 - 1 - r.IntN(bits))) },
	}
}

func unsignedColumn(name, definition, shown string, bits int) column {
	most := uint64(math.MaxUint64) >> (64 - bits)
	return column{
		name: name, definition: definition, shown: shown, meaning: asDigits,
		edges:  []string{"0", fmt.Sprint(most/2 + 1), fmt.Sprint(most - 1), fmt.Sprint(most)},
		random: func(r *rand.Rand) string { return fmt.Sprint(r.Uint64() & most) },
	}
}

func anyDecimal(whole, fraction int) generator {
	return func(r *rand.Rand) string {
		digits := func(most int) (text string) {
			for range 1 + r.IntN(most) {
				text += fmt.Sprint(r.IntN(10))
			}
			return text
		}
		return []string{"", "-"}[r.IntN(2)] + digits(whole) + "." + digits(fraction)
	}
}

func anyFloat(bits int) generator {
	return func(r *rand.Rand) string {
		for {
			f := math.Float64frombits(r.Uint64())
			if bits == 32 {
				f = float64(math.Float32frombits(r.Uint32()))
			}
			if !math.IsNaN(f) && !math.IsInf(f, 0) {
				return strconv.FormatFloat(f, 'e', -1, bits)
			}
		}
	}
}

// someText keeps to Latin-1 most of the time, so that a database in that encoding has rows to take.
func someText(r *rand.Rand, longest int) string {
	letters := []rune("ab01 ,'\"\\\t\n\r\x01{}NéÿÃ©")
	if r.IntN(20) == 0 {
		letters = append(letters, []rune("€語😀")...)
	}
	text := make([]rune, r.IntN(longest+1))
	for i := range text {
		text[i] = letters[r.IntN(len(letters))]
	}
	return string(text)
}

func anyText(longest int) generator {
	return func(r *rand.Rand) string { return quoted(someText(r, longest)) }
}

func anyBytes(format string) generator {
	return func(r *rand.Rand) string {
		data := make([]byte, r.IntN(17))
		for i := range data {
			data[i] = byte(r.Uint32())
		}
		return fmt.Sprintf(format, data)
	}
}

func anyUUID(r *rand.Rand) string {
	return fmt.Sprintf("'%08x-%04x-4%03x-a%03x-%012x'",
		r.Uint32(), r.IntN(1<<16), r.IntN(1<<12), r.IntN(1<<12), r.Uint64()>>16)
}

// anyMoment is within the years of MySQL's TIMESTAMP.
func anyMoment(layout string) generator {
	return func(r *rand.Rand) string {
		return quoted(time.UnixMicro(1e6 + r.Int64N(math.MaxInt32*1e6-1e6)).UTC().Format(layout))
	}
}

const microsecondsLayout = time.DateTime + ".000000"

func anyJSON(r *rand.Rand) string {
	text := strings.ReplaceAll(strconv.Quote(someText(r, 8)), `\x`, `\u00`)
	return quoted(fmt.Sprintf(`{"n":%d,"list":[%s,null,%s]}`, r.Uint64(), text, anyFloat(32)(r)))
}

func anyOf(literals ...string) generator {
	return func(r *rand.Rand) string { return literals[r.IntN(len(literals))] }
}
