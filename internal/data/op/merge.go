package op

import (
	"cmp"
	"encoding/binary"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/spill"
)

// A merger joins one partition of both inputs, which are sorted by key.
type merger struct {
	*Join
	first, second *groupCursor
	out           *resultWriter
	// matches has the cells of the second input's further rows for the present key. It goes to disk if they are many.
	matches *spill.Log
	// firstMatch has those of the first.
	firstMatch []byte
}

func (j *Join) merge(p int, out *resultWriter) error {
	defer j.second.parts[p].Drop()
	spellings := j.second.newKeyer(j.Left, j.warn)
	m := &merger{
		Join: j, out: out, matches: j.second.store.NewLog(),
		first: newGroupCursor(j.parts[p].Cursor(), spellings), second: newGroupCursor(j.second.parts[p].Cursor(), nil),
	}
	defer m.matches.Drop()
	for (m.first.hasRecord || m.second.hasRecord) && out.err == nil {
		switch {
		case !m.second.hasRecord || m.first.hasRecord && m.first.group < m.second.group:
			m.passFirst(j.How.keepsFirst())
		case !m.first.hasRecord || m.first.group > m.second.group:
			m.passSecond()
		default:
			if !j.hasMatch.Load() {
				j.hasMatch.Store(true)
			}
			spellings.compareCells(spelling(m.first.group, m.first.label), spelling(m.first.group, m.second.label))
			if err := m.pair(); err != nil {
				return err
			}
		}
	}
	return cmp.Or(m.first.Err(), m.second.Err())
}

// passFirst gives the rows of a key in the first input with nothing added, if they are to be kept.
func (m *merger) passFirst(keeps bool) {
	for range m.first.eachInGroup {
		if keeps {
			m.addResult(0, "")
		}
	}
}

func (m *merger) passSecond() {
	for range m.second.eachInGroup {
		if m.How.keepsSecond() {
			addUnmatched(m.out, m.second.number, m.second.payload)
		}
	}
}

func addUnmatched(out *resultWriter, number int64, rest string) {
	out.value = append(binary.AppendUvarint(out.value[:0], noRow), rest...)
	out.add(noRow, number, batch.View(out.value))
}

func (m *merger) addResult(match int64, cells string) {
	m.out.value = append(binary.AppendUvarint(m.out.value[:0], uint64(m.first.number)), cells...)
	m.out.add(m.first.number, match, batch.View(m.out.value))
}

func (m *merger) pair() error {
	if m.How.onlyFilters() {
		m.passSecond()
		m.passFirst(m.How == Semi)
		return nil
	}
	// Most keys have one row here, which needs no log.
	m.firstMatch = append(m.firstMatch[:0], m.Join.second.cellsOf(m.second.payload)...)
	if m.matches.Size() > 0 {
		m.matches.Drop()
	}
	for m.second.advance(); !m.second.isFirst; m.second.advance() {
		if err := m.matches.Add("", m.Join.second.cellsOf(m.second.payload)); err != nil {
			return err
		}
	}
	for range m.first.eachInGroup {
		m.addResult(0, batch.View(m.firstMatch))
		if err := m.addFurther(); err != nil {
			return err
		}
	}
	return nil
}

func (m *merger) addFurther() error {
	if m.matches.Size() == 0 {
		return nil
	}
	match := int64(0)
	return spill.Each(m.matches.Cursor(), func(_, cells string) error {
		match++
		m.addResult(match, cells)
		return m.out.err
	})
}
