package spill

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/codec"
	"github.com/millrace/millrace/internal/testutil/check"
)

func recordsOf(c Cursor) (all []record, _ error) {
	err := Each(c, func(key, value string) error {
		all = append(all, record{strings.Clone(key), strings.Clone(value)})
		return nil
	})
	return all, err
}

// savedLog is what a checkpoint says of a log in the file "log", with some more records of its own.
func savedLog(size int, inline []byte) []byte {
	e := codec.NewEncoder(codec.Borsh, nil)
	e.WriteLen(1)
	e.WriteString("log")
	e.WriteVarint(int64(size))
	e.WriteBytes(inline)
	return e.Bytes()
}

func readLog(dir string, saved []byte) ([]record, error) {
	store, d := &Store{Dir: dir}, codec.NewDecoder(codec.Borsh, saved)
	defer store.Close()
	all, err := recordsOf(store.RestoreLog(d).Cursor())
	return all, cmp.Or(d.Finish(), err)
}

func blockOf(body []byte) []byte {
	block := append(make([]byte, headSize), body...)
	binary.LittleEndian.PutUint64(block, uint64(len(body)))
	binary.LittleEndian.PutUint32(block[8:], checksum(block))
	return block
}

// plainRecords reads records with the standard library's varints, and reports whether they are whole.
func plainRecords(data []byte) (all []record, ok bool) {
	for in := bytes.NewBuffer(data); in.Len() > 0; {
		keySize, keyErr := binary.ReadUvarint(in)
		valueSize, valueErr := binary.ReadUvarint(in)
		if left := uint64(in.Len()); keyErr != nil || valueErr != nil || keySize > left || valueSize > left-keySize {
			return nil, false
		}
		all = append(all, record{string(in.Next(int(keySize))), string(in.Next(int(valueSize)))})
	}
	return all, true
}

// A file gives back its records, and is refused if a byte is changed or lost. Whatever lies under
// a right checksum, or in the checkpoint that names the file, is read or refused by each kind of state.
func FuzzFiles(f *testing.F) {
	hashed := AppendRecord(nil, "hash", string(AppendRecord(nil, "key", "value")))
	long := AppendRecord(AppendRecord(nil, "a", strings.Repeat("b", 300)), "", "")
	oneRun := func(body []byte) []byte {
		return slices.Concat([]byte{1, 0, 0, 0}, savedLog(headSize+len(body), nil), make([]byte, 8))
	}
	f.Add(hashed, oneRun(hashed), uint16(3), byte(1))
	f.Add(long, savedLog(headSize+len(long), hashed), uint16(20), byte(0))
	f.Add(long, slices.Concat([]byte{1, 0, 0, 0, 0}, savedLog(headSize+len(long), nil), make([]byte, 8)), uint16(7), byte(0x80))
	for _, body := range [][]byte{nil, {1}, {1, 9, 'k'}, {0, 0x80}, AppendRecord(nil, "k", ""), AppendRecord(nil, "hash", "\x05\x05")} {
		f.Add(body, oneRun(body), uint16(0), byte(1))
	}
	short := AppendRecord(nil, "k", "")
	f.Add(hashed, savedLog(headSize+len(hashed), []byte{7, 7}), uint16(0), byte(1))
	f.Add(hashed, savedLog(math.MinInt, nil), uint16(0), byte(1))
	f.Add(hashed, slices.Concat([]byte{1, 0, 0, 0, 0, 0, 0, 0, byte(len(hashed)), 0, 0, 0}, hashed, make([]byte, 8)), uint16(0), byte(1))
	f.Add(short, slices.Concat([]byte{0, 1}, binary.LittleEndian.AppendUint64(nil, 'k'<<56), savedLog(headSize+len(short), nil)), uint16(0), byte(1))
	f.Add(binary.AppendUvarint([]byte{0}, 1<<50), binary.AppendVarint(nil, 1<<60), uint16(0), byte(1))
	dir := f.TempDir()
	path := filepath.Join(dir, "log")
	f.Fuzz(func(t *testing.T, body, saved []byte, at uint16, change byte) {
		check.OK(t, os.WriteFile(path, blockOf(body), 0o600))
		want, isWhole := plainRecords(body)
		if isWhole && len(want) > 0 {
			checkDamage(t, dir, want, int(at), change)
		}
		got, err := readLog(dir, savedLog(headSize+len(body), nil))
		if (err == nil) != (isWhole && len(want) > 0) || err == nil && !slices.Equal(got, want) {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
		_, _ = readLog(dir, saved)
		useState(dir, saved)

		check.OK(t, os.WriteFile(path, body, 0o600))
		_, _ = readLog(dir, saved)
		end, _ := binary.Varint(saved)
		_ = EachV1(path, []int64{end}, func(string) error { return nil })
		var values []string
		err = EachV1(path, []int64{int64(len(body))}, func(value string) error {
			values = append(values, strings.Clone(value))
			return nil
		})
		if err == nil && (!isWhole || !slices.EqualFunc(values, want, func(v string, r record) bool { return v == r.value })) {
			t.Fatalf("a run of the first release has %q, want %q", values, want)
		}
	})
}

// checkDamage cuts the file short if there is no change.
func checkDamage(t *testing.T, dir string, want []record, at int, change byte) {
	store := &Store{Dir: dir, Fleeting: true}
	defer store.Close()
	log := store.NewLog()
	for _, r := range want {
		check.OK(t, log.Add(r.key, r.value))
	}
	check.OK(t, log.Finish())
	if got, err := recordsOf(log.Cursor()); err != nil || !slices.Equal(got, want) {
		t.Fatalf("got %q, %v; want %q", got, err, want)
	}
	file, place := log.files[0], int64(at)%log.Size()
	if change == 0 {
		check.OK(t, file.Truncate(place))
	} else {
		old := make([]byte, 1)
		check.Must(file.ReadAt(old, place))
		check.Must(file.WriteAt([]byte{old[0] ^ change}, place))
	}
	_, err := recordsOf(log.Cursor())
	check.Error(t, err, "is damaged")
}

// useState restores each kind of state, and reads from those that take it.
func useState(dir string, saved []byte) {
	for _, use := range []func(*Store, *codec.Decoder){
		func(store *Store, d *codec.Decoder) {
			m := NewMap(store, 1, 1)
			defer m.Free()
			if m.Restore(d) == nil && d.Finish() == nil {
				for _, run := range m.runs {
					for _, hash := range run.hashes {
						_, _, _ = m.Find(uint64(hash), "key", new([]byte))
					}
				}
			}
		},
		func(store *Store, d *codec.Decoder) {
			sorter := NewSorter(store, store.Budget, 0)
			defer sorter.Free()
			if sorter.Restore(d) == nil && d.Finish() == nil {
				_, _ = recordsOf(sorter.Cursor())
			}
		},
		func(store *Store, d *codec.Decoder) {
			queue := NewQueue(store)
			queue.Restore(d)
			for err := d.Finish(); err == nil && queue.used != 0; {
				_, err = queue.TakeFirst()
			}
		},
	} {
		store := &Store{Dir: dir, Budget: 4 << 10}
		use(store, codec.NewDecoder(codec.Borsh, saved))
		store.Close()
	}
}
