package op

import (
	"encoding/binary"
	"math"
	"unsafe"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/spill"
)

// A spread is the words of a group for stddev. It is updated as Welford does, so that a large mean costs no digits.
type spread struct{ count, mean, squares float64 }

// A pairing is those for corr.
type pairing struct {
	x, y     spread
	products float64
}

const (
	spreadWords  = int(unsafe.Sizeof(spread{}) / 8)
	pairingWords = int(unsafe.Sizeof(pairing{}) / 8)
)

func spreadAt(words []uint64) *spread { return (*spread)(unsafe.Pointer(&words[:spreadWords][0])) }

func pairingAt(words []uint64) *pairing { return (*pairing)(unsafe.Pointer(&words[:pairingWords][0])) }

// add returns how far x lies from the earlier mean. Its conversions keep a processor from fusing, and so rounding otherwise.
func (s *spread) add(x float64) (step float64) {
	s.count++
	step = x - s.mean
	s.mean += step / s.count
	s.squares += float64(step * (x - s.mean))
	return step
}

func (s *spread) deviation() (batch.Value, error) {
	if s.count < 2 {
		return batch.Value{}, nil
	}
	return batch.Finite(math.Sqrt(s.squares / (s.count - 1)))
}

func (p *pairing) add(x, y float64) {
	step := p.x.add(x)
	p.y.add(y)
	p.products += float64(step * (y - p.y.mean))
}

// correlation is null if either side never varies.
func (p *pairing) correlation() (batch.Value, error) {
	if p.x.squares == 0 || p.y.squares == 0 {
		return batch.Value{}, nil
	}
	if _, err := batch.Finite(p.x.squares + p.y.squares); err != nil {
		return batch.Value{}, err
	}
	return batch.Finite(min(max(p.products/math.Sqrt(p.x.squares)/math.Sqrt(p.y.squares), -1), 1))
}

// floatAt takes a row that has been prepared, and is not null.
func (a *argument) floatAt(row int32) float64 {
	if form := a.numbers.Forms[row]; form != batch.OtherForm {
		return batch.FloatOf(a.numbers.Bits[row], form)
	}
	number, _ := a.values.At(row).Number()
	return number.Float()
}

func addSpreads(words []uint64, places []spill.Place, rows []int32, a *argument) {
	for _, i := range rows {
		if a.numbers.Forms[i] != batch.NullForm {
			spreadAt(words[places[i]:]).add(a.floatAt(i))
		}
	}
}

func addPairings(words []uint64, places []spill.Place, rows []int32, pairs *batch.Cells) {
	for _, i := range rows {
		if pair := pairs.Texts[i]; pair != "" {
			pairingAt(words[places[i]:]).add(cutPair(pair))
		}
	}
}

// pairsOf makes one argument of the two of corr: the bytes of both floats, or null if either is.
func pairsOf(t *batch.Table, x, y argument) *batch.Cells {
	pairs, space := t.NewCells(), &t.Scratch.Space
	for _, i := range t.Rows {
		pairs.Texts[i], pairs.Kinds[i] = "", batch.Null
		if x.numbers.Forms[i] != batch.NullForm && y.numbers.Forms[i] != batch.NullForm {
			start := len(*space)
			*space = binary.LittleEndian.AppendUint64(*space, math.Float64bits(x.floatAt(i)))
			*space = binary.LittleEndian.AppendUint64(*space, math.Float64bits(y.floatAt(i)))
			pairs.Texts[i], pairs.Kinds[i] = space.From(start), batch.Text
		}
	}
	return pairs
}

func cutPair(pair string) (x, y float64) {
	data := []byte(pair[:16])
	return math.Float64frombits(binary.LittleEndian.Uint64(data)), math.Float64frombits(binary.LittleEndian.Uint64(data[8:]))
}
