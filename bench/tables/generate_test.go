package tables_test

import (
	"encoding/csv"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"time"
)

// A table is a generated CSV file.
type table struct {
	file, header string
	rows         func(size int) iter.Seq[[]string]
	unit         float64 // makes its decimals whole
}

var (
	groupsTable  = table{"groups.csv", groupsHeader, spelt(observations), 1e6}
	membersTable = table{"members.csv", "id6,name,weight", spelt(members), 100}
	visitsTable  = table{"visits.csv", "id,seen,visitor,product,country,amount,comment", spelt(visits), 100}
)

func spelt[R interface{ cells() []string }](rows func(int) iter.Seq[R]) func(int) iter.Seq[[]string] {
	return func(size int) iter.Seq[[]string] { return mapped(rows(size), R.cells) }
}

func (t table) write(path string, size int) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	w := csv.NewWriter(file)
	err = w.Write(strings.Split(t.header, ","))
	for cells := range t.rows(size) {
		if err == nil {
			err = w.Write(cells)
		}
	}
	w.Flush()
	return errors.Join(err, w.Error(), file.Close())
}

const groupsHeader = "id1,id2,id3,id4,id5,id6,v1,v2,v3"

// An observation is a row of the group-by table of db-benchmark. v3 is in millionths.
type observation struct{ id1, id2, id3, id4, id5, id6, v1, v2, v3 int32 }

// manyKeys is the number of values of id3 and of id6.
func manyKeys(size int) int32 { return int32(max(size/100, 1)) }

func observations(size int) iter.Seq[observation] {
	return func(yield func(observation) bool) {
		random, many := rand.New(rand.NewPCG(1, 1)), manyKeys(size)
		upTo := func(n int32) int32 { return 1 + random.Int32N(n) }
		for range size {
			o := observation{upTo(100), upTo(100), upTo(many), upTo(100), upTo(100), upTo(many), upTo(5), upTo(15), upTo(1e8)}
			if !yield(o) {
				return
			}
		}
	}
}

func (o observation) cells() []string {
	return []string{
		shortID(o.id1), shortID(o.id2), longID(o.id3), whole(o.id4), whole(o.id5), whole(o.id6),
		whole(o.v1), whole(o.v2), scaled(int64(o.v3), 1e6),
	}
}

// A member is what the lookup adds for one value of id6.
type member int32

func members(size int) iter.Seq[member] {
	return func(yield func(member) bool) {
		for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(int(manyKeys(size))) {
			if !yield(member(i + 1)) {
				return
			}
		}
	}
}

func (m member) cells() []string {
	return []string{whole(m), "member-" + strconv.FormatInt(int64(m)*7919, 36), scaled(int64(m)*31%10_000, 100)}
}

// A visit is a row of a table that is less tidy than db-benchmark's. Zero values stand for nulls.
type visit struct {
	id, product, cents        int64
	seen                      time.Time
	visitor, country, comment string
}

var (
	countries = strings.Fields("us de gb fr in br jp ca es it nl pl se mx au ch at be dk no fi pt cz ie nz kr za ar tr gr")
	words     = strings.Fields(`the order was late fast parcel arrived broken thanks, again please call me back before
		noon great price, wrong size colour would buy Refund refund left at door box open "urgent" "as-new" invoice missing
		Delivery driver kind, two items only one works well café Zürich`)
)

func visits(size int) iter.Seq[visit] {
	return func(yield func(visit) bool) {
		random := rand.New(rand.NewPCG(1, 3))
		visitor := rand.NewZipf(random, 1.1, 1, uint64(size/10))
		product := rand.NewZipf(random, 1.2, 1, 9999)
		country := rand.NewZipf(random, 1.3, 1, uint64(len(countries)-1))
		present := func(percent int) bool { return random.IntN(100) < percent }
		newYear := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
		for i := range size {
			v := visit{id: int64(i + 1), product: int64(product.Uint64() + 1)}
			v.seen = newYear.Add(time.Duration(random.IntN(365*24*3600)) * time.Second)
			if present(98) {
				// The product scatters the ranks, so that a frequent key is not also a short one.
				v.visitor = "u" + strconv.FormatUint((visitor.Uint64()+1)*2654435761%(1<<32), 16)
			}
			if present(97) {
				v.country = countries[country.Uint64()]
			}
			if present(95) {
				v.cents = 1 + random.Int64N(50_000)
			}
			if present(80) {
				v.comment = comment(random)
			}
			if !yield(v) {
				return
			}
		}
	}
}

func comment(random *rand.Rand) string {
	text := words[random.IntN(len(words))]
	for range 1 + random.IntN(7) {
		gap := " "
		if random.IntN(2000) == 0 {
			gap = "\n"
		}
		text += gap + words[random.IntN(len(words))]
	}
	return text
}

func (v visit) amount() string {
	if v.cents == 0 {
		return ""
	}
	return fmt.Sprintf("%d.%02d", v.cents/100, v.cents%100)
}

func (v visit) cells() []string {
	return []string{whole(v.id), v.seen.Format(time.RFC3339), v.visitor, whole(v.product), v.country, v.amount(), v.comment}
}

func whole[N ~int | ~int32 | ~int64](n N) string { return strconv.FormatInt(int64(n), 10) }

func shortID(n int32) string { return "id" + whole(1e3 + n)[1:] }

func longID(n int32) string { return "id" + whole(1e10 + int64(n))[1:] }

// scaled spells n/unit with no trailing zeros. The unit is a power of ten, and n is not negative.
func scaled(n, unit int64) string {
	return strings.TrimSuffix(whole(n/unit)+"."+strings.TrimRight(whole(unit + n%unit)[1:], "0"), ".")
}
