package batch

import (
	"encoding/binary"
	"math/bits"
	"strconv"
	"strings"
)

// A KeyRule says which values are the same key. By any rule, so are 1.0 and 1, and an accent composed and decomposed.
type KeyRule uint8

// The rules.
const (
	// SameValue keeps text apart from the number, date or Bool that it spells.
	SameValue KeyRule = iota
	// SameText does not, if it spells it in the shortest way.
	SameText
	// SameFloat is the rule of the first release, whose keys a resumed stage may
	// hold: fractions are the same if their floats are, and times to the microsecond.
	SameFloat
)

// A Change says how a cell differs from its key.
type Change uint8

// The changes, which may be combined.
const (
	// Altered says that the key does not tell the cell.
	Altered Change = 1 << iota
	// Respelt says that the cell is a Numeral that has a shorter spelling.
	Respelt
)

// Keys returns for each cell the one that stands for all that are the same, and adds to changes how it differs.
func (t *Table) Keys(cells *Cells, rows []int32, rule KeyRule, changes []Change) *Cells {
	numberKind := rule.numberKind()
	if cells.areKeys(rows, numberKind) {
		return cells
	}
	keys := t.NewCells()
	for _, i := range rows {
		switch kind, text := cells.Kinds[i], cells.Texts[i]; {
		case kind == Text && IsASCII(text), kind == Null:
			keys.Kinds[i], keys.Texts[i] = kind, text
		case (kind == Numeral || kind == Int) && allDigits(text):
			keys.Kinds[i], keys.Texts[i] = numberKind, text
		default:
			keys.Kinds[i], keys.Texts[i] = rule.key(kind, text, &t.Scratch.Space)
			if kind == Numeral && keys.Texts[i] != text {
				changes[i] |= Altered | Respelt
			} else if kind != keys.Kinds[i] || keys.Texts[i] != text {
				changes[i] |= Altered
			}
		}
	}
	return keys
}

func (rule KeyRule) numberKind() Kind {
	if rule == SameText {
		return Text
	}
	return Numeral
}

// PackSmallKeys puts the packed key of each row into room, and reports whether all are
// null or integers from 0 to 99,999,999.
func (n *Numbers) PackSmallKeys(keys []string, room []byte, rows []int32, rule KeyRule) (_ []byte, ok bool) {
	const longest = 9
	room = Resize(room, longest*len(rows))
	rest, kind := room, byte(rule.numberKind())<<4
	for _, i := range rows {
		number, size := uint64(n.Bits[i]), 0
		switch form := n.Forms[i]; {
		case form == 0 && number < 1e8:
			digits := spreadDigits(number)
			zeros := min(bits.TrailingZeros64(digits)/8, 7)
			size = 8 - zeros
			rest[0] = kind | byte(size)
			binary.LittleEndian.PutUint64(rest[1:], (digits|'0'*ones)>>(8*zeros))
		case form == NullForm:
			rest[0] = 0
		default:
			return room, false
		}
		keys[i], rest = View(rest[:1+size]), rest[1+size:]
	}
	return room, true
}

// spreadDigits is the reverse of [eightDigits].
func spreadDigits(n uint64) uint64 {
	fours := n/10000 | n%10000<<32
	hundreds := fours * 10486 >> 20 & 0x0000007F0000007F
	twos := hundreds | (fours-100*hundreds)<<16
	tens := twos * 103 >> 10 & 0x000F000F000F000F
	return tens | (twos-10*tens)<<8
}

// areKeys reports whether each cell surely is its own key, as in most columns.
func (c *Cells) areKeys(rows []int32, numberKind Kind) bool {
	texts, kinds := c.Texts, c.Kinds[:len(c.Texts)]
	for _, i := range rows {
		text, kind := texts[i], kinds[i]
		var word uint64
		switch n := len(text); {
		case n > 16:
			if kind != Text || !IsASCII(text) {
				return false
			}
			continue
		case n >= 8:
			first, last := load64(text), load64(text[n-8:])
			word = first | last
			if kind == numberKind && nonDigits(first)|nonDigits(last) == 0 {
				continue
			}
		case n >= 4:
			word = uint64(load32(text)) | uint64(load32(text[n-4:]))<<32
		case n > 0:
			word = uint64(text[0]) | uint64(text[n/2])<<8 | uint64(text[n-1])*0x0101010101010000
		}
		isText := (kind == Text || kind == Null) && word&highs == 0
		if !isText && (kind != numberKind || len(text) >= 8 || nonDigits(word) != 0) {
			return false
		}
	}
	return true
}

// AppendKey appends the packed key of v.
func (v Value) AppendKey(dst []byte, rule KeyRule) []byte {
	kind, text := rule.key(v.Kind, v.String(), new(Space))
	return Pack(dst, kind, text)
}

func (rule KeyRule) key(kind Kind, text string, space *Space) (Kind, string) {
	if kind == Document {
		held := Spelt(kind, text)
		kind, text = held.Kind, held.String()
	}
	switch {
	case kind.IsText():
		kind, text = Text, Compose(text)
	case kind.IsNumber():
		kind, text = Numeral, rule.shortest(text, space)
	case kind == Time && rule != SameText:
		seconds, nanos := Spelt(Time, text).Seconds()
		if rule == SameFloat {
			nanos -= nanos % 1000
		}
		text = space.Spell(ofSeconds(Time, seconds, nanos, dateZone))
	}
	if rule == SameText && kind != Null {
		kind = Text
	}
	return kind, text
}

// shortest gives a number's one spelling. A cell that is no number stays as it is.
func (rule KeyRule) shortest(text string, space *Space) string {
	if rule == SameFloat && strings.ContainsAny(text, ".eE") && IsNumeral(text) {
		if f, ok := ParseFloat(text); ok {
			text = space.Spell(OfFloat(f.Float()))
		}
	}
	switch n, decimals := shortDigits(text); {
	case decimals >= 0 && n == 0:
		return "0"
	case decimals > 0:
		return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	case decimals == 0 || !IsNumeral(text):
		return text
	}
	var digits [48]byte
	f, start := figureOf(text, digits[:]), len(*space)
	if max(f.exponent, -f.exponent) > 2*mostDigits && f.exponent != len(f.digits) {
		exponent := f.exponent
		f.exponent = 0
		*space = strconv.AppendInt(append(f.appendPlain(*space, 0), 'e'), int64(exponent), 10)
	} else {
		*space = f.appendPlain(*space, 0)
	}
	return space.From(start)
}
