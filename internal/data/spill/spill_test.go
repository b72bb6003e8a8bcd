package spill

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/testutil/check"
)

type record struct{ key, value string }

// crash saves state, and returns a new store on the same folder with what was saved.
func crash(t *testing.T, s *Store, save func(*codec.Encoder) error) (*Store, *codec.Decoder) {
	t.Helper()
	e := codec.NewEncoder(codec.Borsh, nil)
	check.OK(t, save(e))
	check.OK(t, s.Sync())
	s.Close()
	next := &Store{Dir: s.Dir, Budget: s.Budget, Sealer: s.Sealer}
	t.Cleanup(next.Close)
	return next, codec.NewDecoder(codec.Borsh, e.Bytes())
}

func TestSorterMatchesAStableSort(t *testing.T) {
	for _, c := range []struct{ records, keys, budget, keep int }{
		{200_000, 1 << 30, 1 << 30, 0}, {100_000, 7, 1 << 30, 0}, {20_000, 500, 1 << 10, 0},
		{50_000, 5000, 256 << 10, 0}, {50_000, 5000, 1 << 30, 10}, {20_000, 50, 4 << 10, 700},
	} {
		random := rand.New(rand.NewPCG(1, uint64(c.records)))
		store := &Store{Dir: t.TempDir(), Budget: c.budget}
		sorter := NewSorter(store, store.Budget, c.keep)
		var want []record
		var pending []byte
		for i := range c.records {
			n := random.IntN(c.keys)
			r := record{strings.Repeat("long start ", n%3) + strconv.Itoa(n) + "\x00", strconv.Itoa(i)}
			want, pending = append(want, r), AppendRecord(pending, r.key, r.value)
			if i%100 == 99 {
				check.OK(t, sorter.Add(t.Context(), pending))
				pending = pending[:0]
			}
			if i%(c.records/4) == 99 {
				var saved *codec.Decoder
				store, saved = crash(t, store, sorter.Save)
				sorter.Free()
				sorter = NewSorter(store, store.Budget, c.keep)
				check.OK(t, sorter.Restore(saved))
				store.Sweep()
			}
		}
		slices.SortStableFunc(want, func(a, b record) int { return strings.Compare(a.key, b.key) })
		sorter.Finish()
		var piece Piece
		for want = want[:cmp.Or(c.keep, len(want))]; len(want) > 0; want = want[piece.Len():] {
			check.OK(t, sorter.Take(&piece, min(len(want), 999)))
			if got := piece.Values(); len(got) == 0 || !slices.EqualFunc(got, want[:len(got)], func(v string, r record) bool { return v == r.value }) {
				t.Fatalf("%+v: wrong with %d records to go", c, len(want))
			}
		}
		sorter.Free()
	}
}

func TestMapMatchesAGoMap(t *testing.T) {
	for _, budget := range []int{1 << 10, 64 << 10, 1 << 30} {
		random, seed, want := rand.New(rand.NewPCG(2, 3)), NewSeed(), map[string]string{}
		store := &Store{Dir: t.TempDir(), Budget: budget}
		m := NewMap(store, seed, 1)
		var buf []byte
		for i := range 20_000 {
			n := random.IntN(10_000)
			key := strings.Repeat("k", n%7*n%150) + strconv.Itoa(n)
			got, found, err := m.Find(seed.Hash(key), key, &buf)
			if value, has := want[key]; err != nil || found != has || got != value {
				t.Fatalf("budget %d: %s gives %q, %t, %v", budget, key, got, found, err)
			}
			if !found {
				want[key] = strconv.Itoa(i)
				check.OK(t, m.Add(seed.Hash(key), key, want[key]))
			}
			if i%6000 == 0 {
				var saved *codec.Decoder
				store, saved = crash(t, store, m.Save)
				m.Free()
				m = NewMap(store, seed, 1)
				check.OK(t, m.Restore(saved))
			}
		}
		if m.HasSpilled() == (budget == 1<<30) {
			t.Errorf("budget %d: spilled is %t", budget, m.HasSpilled())
		}
		m.Free()
	}
}

func TestKeysWithOneHashStayApart(t *testing.T) {
	for _, count := range []int{40, 2000} { // a table that is searched plainly, and one that is fetched ahead
		var table Table
		search := Search{Places: make([]Place, 2*count)}
		var rows []int32
		var want []Place
		for i := range 2 * count {
			key, hash := fmt.Sprintf("%0*d", i%20, i), uint64(i%(count/4))*oddA
			search.Keys, search.Hashes = append(search.Keys, key), append(search.Hashes, hash)
			rows, want = append(rows, int32(i)), append(want, Nowhere)
			if i < count {
				want[i] = table.Add(hash, key, "")
			}
		}
		table.FindAll(&search, rows, true)
		if !slices.Equal(search.Places, want) {
			t.Errorf("%d keys are found at wrong places", count)
		}
		table.Free()
	}
}

// State files outlast a release, and are split and ordered by this function.
func TestHashNeverChanges(t *testing.T) {
	var sum uint64
	for size := range 40 {
		sum = sum*31 + Seed(7).Hash("the quick brown fox jumps over the lazy dog"[:size])
	}
	if sum != 0x3863eef7e2ae14bd {
		t.Errorf("got %#x", sum)
	}
}

func TestQueueGivesEachTimeInOrder(t *testing.T) {
	random, store := rand.New(rand.NewPCG(4, 5)), &Store{Dir: t.TempDir(), Budget: 1 << 10}
	queue, want, now := NewQueue(store), map[int64]string{}, int64(-3000)
	for i := range 5000 {
		time := now + 1 + random.Int64N(1<<random.IntN(12))
		want[time] += fmt.Sprint(i, " ")
		check.OK(t, queue.Add(time, "", fmt.Sprint(i, " ")))
		if i%1500 == 0 {
			var saved *codec.Decoder
			store, saved = crash(t, store, queue.Save)
			queue = NewQueue(store)
			queue.Restore(saved)
		}
		now += random.Int64N(3)
		for first, ok := queue.First(); ok && (first <= now || i == 4999); first, ok = queue.First() {
			got := ""
			check.OK(t, Each(check.Must(queue.TakeFirst()).Cursor(), func(_, value string) error {
				got += value
				return nil
			}))
			if got != want[first] {
				t.Fatalf("at %d: got %s, want %s", first, got, want[first])
			}
			delete(want, first)
		}
	}
	if len(want) > 0 {
		t.Errorf("%d times were never given", len(want))
	}
}

func TestAnyHarmToAFileIsARefusal(t *testing.T) {
	store := &Store{Dir: t.TempDir(), Budget: 1 << 10}
	log := store.NewLog()
	for i := range 100 {
		check.OK(t, log.Add("key", strconv.Itoa(i)))
	}
	e := codec.NewEncoder(codec.Borsh, nil)
	check.OK(t, log.Save(e))
	store.Close()
	path := check.Must(filepath.Glob(filepath.Join(store.Dir, "*")))[0]
	whole := check.Must(os.ReadFile(path))
	wantRefusal := func(harm string) {
		again, d := &Store{Dir: store.Dir}, codec.NewDecoder(codec.Borsh, e.Bytes())
		defer again.Close()
		restored := again.RestoreLog(d)
		err := cmp.Or(d.Err(), Each(restored.Cursor(), func(_, _ string) error { return nil }))
		if fault.Find(err, fault.Stale) == nil || !strings.Contains(err.Error(), path) {
			t.Fatalf("%s: got %v", harm, err)
		}
	}
	for at := range whole {
		harmed := bytes.Clone(whole)
		harmed[at] ^= 0x81
		check.OK(t, os.WriteFile(path, harmed, 0o600))
		wantRefusal(fmt.Sprint("a flip at ", at))
	}
	check.OK(t, os.WriteFile(path, whole[:len(whole)-1], 0o600))
	wantRefusal("a cut")
	check.OK(t, os.Remove(path))
	wantRefusal("its removal")
}

func TestAFileStaysWhileAStoredCheckpointMayNameIt(t *testing.T) {
	store := &Store{Dir: t.TempDir(), Budget: 1 << 10}
	defer store.Close()
	log := store.NewLog()
	check.OK(t, log.Add("key", strings.Repeat("v", 1000)))
	check.OK(t, log.Save(codec.NewEncoder(codec.Borsh, nil)))
	check.OK(t, store.Sync())
	log.Drop()
	for _, want := range []int{1, 0} { // the next checkpoint may fail to be stored
		check.OK(t, store.Sync())
		if got := len(check.Must(os.ReadDir(store.Dir))); got != want {
			t.Fatalf("%d files, want %d", got, want)
		}
	}
}
