package parquet

import (
	"encoding/base64"
	"encoding/binary"
	"slices"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
)

// An arrowType is one that Parquet lacks, so that only a note tells what the stored values mean.
type arrowType struct {
	// holds describes them, or is "" for any other type. readAs is the type that they get.
	holds  string
	readAs format.Type
}

func (g *grid) warnOfArrowTypes() {
	at := slices.IndexFunc(g.footer.Notes, func(n note) bool { return n.Key == "ARROW:schema" })
	if at < 0 {
		return
	}
	types, _ := arrowTypes(g.footer.Notes[at].Value) // the note is no part of the rows, so one that is damaged is passed over
	for slot, t := range types {
		if t.holds != "" && slot < len(g.columns) && g.isUsed[slot] && g.file.Options.Declared(g.columns[slot].name) == "" {
			name := g.columns[slot].name
			g.file.Warnf(0, "column %q holds %s; %s to confirm this", name, t.holds, batch.SetType(name, string(t.readAs)))
		}
	}
}

// arrowTypes returns one for each column.
func arrowTypes(note string) (types []arrowType, err error) {
	defer survive(&err)
	data, err := base64.StdEncoding.DecodeString(note)
	if err != nil {
		return nil, err
	}
	// These are the numbers of the fields in Arrow's Message, Schema, Field, Duration and Int, and of the last two as types.
	const prefixSize, header, fields, typeKind, typeDetail, unit, bits, duration, integer = 8, 2, 1, 2, 3, 0, 0, 18, 2
	b := flatBuffer(data[prefixSize:])
	list := b.follow(b.field(b.follow(b.field(b.follow(0), header)), fields))
	for n := range b.word(list) {
		column, t := b.follow(list+4+4*n), arrowType{}
		detail := func(number int) int { return b.field(b.follow(b.field(column, typeDetail)), number) }
		switch kind := b.field(column, typeKind); {
		case kind == 0:
		case b[kind] == duration:
			name := "milliseconds"
			if at := detail(unit); at > 0 {
				name = []string{"seconds", "milliseconds", "microseconds", "nanoseconds"}[b[at]]
			}
			t = arrowType{"durations, which are read as numbers of " + name, format.Int}
		case b[kind] == integer && detail(bits) > 0 && b.word(detail(bits)) == 128:
			t = arrowType{"integers of 128 bits, which are read as bytes, the lowest first " +
				"(for numbers, have the writer cast them to a decimal)", format.Bytes}
		}
		types = append(types, t)
	}
	return types, nil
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
