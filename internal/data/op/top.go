package op

import (
	"cmp"
	"context"
	"encoding/binary"
	"math"
	"slices"
	"unsafe"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/spill"
)

// A Top keeps the first rows of each group by an order. Groups come in order of first sight.
type Top struct {
	Count int
	By    []string
	Order

	sortedGroups
	shapes shapeList
	warn   func(string)
	// leaders spare the sorting of rows that are known to be beaten. They need not be saved, nor have every group.
	leaders     [partitions]spill.Table
	leaderGates Gates
}

// mostLeaders is the count past which keeping them in order would cost more than it saves.
const mostLeaders = 256

// Plan implements [Stage].
func (t *Top) Plan(p *Planner, in *batch.Shape) (*batch.Shape, error) {
	t.warn = p.Warn
	return in, cmp.Or(p.need(in, t.By...), t.plan(p, in))
}

// Bind implements [Stage].
func (t *Top) Bind(o Outlet) Emit {
	x := &topper{Top: t, Outlet: o, by: newColumnList(t.By), orderer: t.newOrderer(), packer: t.shapes.newPacker()}
	x.writer.keyer = &keyer{names: t.By, seed: t.seed, labelled: batch.Respelt}
	return x.take
}

// A topper takes rows on one goroutine.
type topper struct {
	*Top
	Outlet
	by      *columnList
	orderer *orderer
	packer  *packer
	writer  groupWriter
	numbers []int64 // of each row, at its place
}

func (x *topper) take(t *batch.Table) error {
	if err := x.orderer.readFor(t, &x.Outlet); err != nil {
		return err
	}
	key, err := x.by.in(t)
	if err != nil {
		return err
	}
	k := x.writer.keyer
	k.read(t, key, t.Rows)
	first, err := x.number(x.Worker, t, nothing)
	if err != nil {
		return err
	}
	x.numbers = batch.Resize(x.numbers, t.Len())
	for n, i := range t.Rows {
		x.numbers[i] = first + int64(n)
	}
	if err := x.dropBeaten(t); err != nil {
		return err
	}
	for i, packed := range x.packer.rows(t) {
		x.writer.add(i, x.orderer.keys[i], x.numbers[i], packed)
	}
	if err := x.add(x.Worker, t, &x.writer); err != nil {
		return err
	}
	t.Rows = nil
	return x.Next(t)
}

// dropBeaten always leaves the first row of a group, which tells when that was first seen.
func (x *topper) dropBeaten(t *batch.Table) error {
	if x.Count > mostLeaders {
		return nil
	}
	k, mayLead := x.writer.keyer, t.NewBools()
	k.split(t.Rows)
	err := x.leaderGates.eachInTurn(x.Worker, t.More, func(p int) error {
		table := &x.leaders[p]
		table.FindAll(&k.Search, k.parts[p], true)
		for _, i := range k.parts[p] {
			at := x.findLeaders(table, i)
			mayLead.Truths[i] = batch.TruthOf(at == spill.Nowhere || x.challenge(table, at, i) || k.label(i) != "")
		}
		return nil
	})
	t.Rows, _ = t.Split(t.Rows, mayLead, batch.True)
	return err
}

// A lead is the start of a row's order.
type lead [2]uint64

func leadOf(order string) lead {
	var start [16]byte
	copy(start[:], order)
	return lead{binary.BigEndian.Uint64(start[:]), binary.BigEndian.Uint64(start[8:])}
}

func compareLeads(a, b lead) int { return cmp.Or(cmp.Compare(a[0], b[0]), cmp.Compare(a[1], b[1])) }

func (x *topper) leadsAt(table *spill.Table, at spill.Place) []lead {
	return unsafe.Slice((*lead)(unsafe.Pointer(&table.Words()[at])), x.Count)
}

func (x *topper) findLeaders(table *spill.Table, row int32) spill.Place {
	k := x.writer.keyer
	at := k.Places[row]
	if at == spill.Nowhere {
		at = table.Find(k.Hashes[row], k.Keys[row])
	}
	if at == spill.Nowhere && table.Size() < min(x.store.Budget/4/partitions, spill.MostBytes) {
		at = table.Add(k.Hashes[row], k.Keys[row], "")
		for n := range x.Count {
			x.leadsAt(table, at)[n] = lead{math.MaxUint64, math.MaxUint64}
		}
	}
	return at
}

// challenge reports whether a row may be among the first of its group.
func (x *topper) challenge(table *spill.Table, at spill.Place, row int32) bool {
	order, leads := x.orderer.keys[row], x.leadsAt(table, at)
	own := leadOf(order)
	if toLast := compareLeads(own, leads[len(leads)-1]); toLast >= 0 {
		return toLast == 0 && len(order) >= int(unsafe.Sizeof(own)) // the rest of the order may decide
	}
	place, _ := slices.BinarySearchFunc(leads, own, compareLeads)
	copy(leads[place+1:], leads[place:])
	leads[place] = own
	return true
}

// Start implements [Stateful].
func (t *Top) Start(store *spill.Store) {
	t.start(store, store.Budget/4*3)
	for p := range t.leaders {
		t.leaders[p].Width = 2 * t.Count
	}
}

// Save implements [Stateful].
func (t *Top) Save(e *codec.Encoder) error {
	t.shapes.save(e)
	return t.save(e)
}

// Restore implements [Stateful].
func (t *Top) Restore(d *codec.Decoder) error {
	t.shapes.restore(d)
	return t.restore(d)
}

// Free implements [Stateful].
func (t *Top) Free() {
	t.sortedGroups.Free()
	for p := range t.leaders {
		t.leaders[p].Free()
	}
}

// Finish implements [Blocking].
func (t *Top) Finish(ctx context.Context) error {
	return t.finish(ctx, func(p int, out *resultWriter) error {
		ahead := newGroupCursor(t.parts[p].Cursor(), &keyer{names: t.By, warn: t.warn})
		rows := newGroupCursor(t.parts[p].Cursor(), nil)
		for rows.hasRecord && out.err == nil {
			firstSeen, place := int64(math.MaxInt64), 0
			for range ahead.eachInGroup {
				firstSeen = min(firstSeen, ahead.number)
			}
			for range rows.eachInGroup {
				if place++; place <= t.Count {
					out.add(firstSeen, int64(place), rows.payload)
				}
			}
		}
		return cmp.Or(ahead.Err(), rows.Err())
	})
}

// NewGiver implements [Blocking].
func (t *Top) NewGiver(o Outlet) Giver {
	return &sortGiver{next: o.Next, records: t.results, unpack: t.shapes.newUnpacker().unpack}
}
