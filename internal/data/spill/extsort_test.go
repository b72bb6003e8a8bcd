package spill

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/codec"
)

func TestSortsStablyAcrossSpillsAndACrash(t *testing.T) {
	for _, memory := range []int{1, 1000, 1 << 20} {
		path, random := filepath.Join(t.TempDir(), "runs"), rand.New(rand.NewPCG(1, 2))
		s := New(path, memory)
		keyOf := func(value string) string { return value[:strings.IndexByte(value, ' ')] }
		add := func(n int) (values []string, err error) {
			for i := range n {
				value := fmt.Sprint(strings.Repeat("k", random.IntN(20)), random.IntN(5), " ", i)
				values, err = append(values, value), errors.Join(err, s.Add([]byte(keyOf(value)), []byte(value)))
			}
			return values, err
		}
		saved := codec.NewEncoder(codec.Borsh, nil)
		before, err1 := add(300)
		err2 := s.Save(saved)
		_, err3 := add(100) // lost in the crash
		err4 := s.Close()

		s = New(path, memory)
		err5 := s.Restore(codec.NewDecoder(codec.Borsh, saved.Bytes()))
		after, err6 := add(50)
		var got []string
		err7 := s.Drain(func(value []byte) error {
			got = append(got, string(value))
			return nil
		})
		want := slices.Concat(before, after)
		slices.SortStableFunc(want, func(a, b string) int { return strings.Compare(keyOf(a), keyOf(b)) })
		if err := errors.Join(err1, err2, err3, err4, err5, err6, err7, s.Close()); err != nil || !slices.Equal(got, want) {
			t.Errorf("with %d bytes: %v, got %q", memory, err, got)
		}
	}
}

func TestFillingMemoryLeavesLittleGarbage(t *testing.T) {
	const memory = 4 << 20
	s := New(filepath.Join(t.TempDir(), "runs"), memory)
	defer s.Close()
	var before, after runtime.MemStats
	record := make([]byte, 40)
	runtime.ReadMemStats(&before)
	for len(s.ends) == 0 {
		if err := s.Add(record[:8], record); err != nil {
			t.Fatal(err)
		}
	}
	runtime.ReadMemStats(&after)
	if total := after.TotalAlloc - before.TotalAlloc; total > 2*memory {
		t.Errorf("%d bytes were allocated for a limit of %d", total, memory)
	}
}
