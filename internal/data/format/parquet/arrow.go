package parquet

import (
	"encoding/base64"
	"encoding/binary"
	"slices"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
)

// warnOfDurations is for those of Arrow, which Parquet has as plain integers. Only a note tells their unit.
func (g *grid) warnOfDurations() {
	at := slices.IndexFunc(g.footer.Notes, func(n note) bool { return n.Key == "ARROW:schema" })
	if at < 0 {
		return
	}
	units, _ := durationUnits(g.footer.Notes[at].Value) // the note is no part of the rows, so one that is damaged is passed over
	for slot, unit := range units {
		if unit != "" && slot < len(g.columns) && g.isUsed[slot] && g.file.Options.Declared(g.columns[slot].name) == "" {
			name := g.columns[slot].name
			g.file.Warnf(0, "column %q holds durations, which are read as numbers of %s; %s to confirm this",
				name, unit, batch.SetType(name, string(format.Int)))
		}
	}
}

// durationUnits returns a unit for each column, or "" for one that is no duration.
func durationUnits(note string) (units []string, err error) {
	defer survive(&err)
	data, err := base64.StdEncoding.DecodeString(note)
	if err != nil {
		return nil, err
	}
	// These are the numbers of the fields in Arrow's Message, Schema, Field and Duration.
	const prefixSize, header, fields, typeKind, typeDetail, unit, duration = 8, 2, 1, 2, 3, 0, 18
	b := flatBuffer(data[prefixSize:])
	list := b.follow(b.field(b.follow(b.field(b.follow(0), header)), fields))
	for n := range b.word(list) {
		column, name := b.follow(list+4+4*n), ""
		if kind := b.field(column, typeKind); kind > 0 && b[kind] == duration {
			name = "milliseconds"
			if at := b.field(b.follow(b.field(column, typeDetail)), unit); at > 0 {
				name = []string{"seconds", "milliseconds", "microseconds", "nanoseconds"}[b[at]]
			}
		}
		units = append(units, name)
	}
	return units, nil
}

// A flatBuffer is in the form of the library FlatBuffers. Its methods panic if it is damaged.
type flatBuffer []byte

func (b flatBuffer) word(at int) int { return int(int32(binary.LittleEndian.Uint32(b[at:]))) }

func (b flatBuffer) follow(at int) int { return at + b.word(at) }

// field returns where a table has one, or 0 if it has its default.
func (b flatBuffer) field(table, number int) int {
	places := b[table-b.word(table):]
	if at := 4 + 2*number; at < int(binary.LittleEndian.Uint16(places)) && binary.LittleEndian.Uint16(places[at:]) > 0 {
		return table + int(binary.LittleEndian.Uint16(places[at:]))
	}
	return 0
}
