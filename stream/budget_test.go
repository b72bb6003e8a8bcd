package stream_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

func filesUnder(t *testing.T, dir string) (paths []string) {
	t.Helper()
	check.OK(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

func wantEmptyDir(t *testing.T, dir string) {
	t.Helper()
	if left := check.Must(os.ReadDir(dir)); len(left) > 0 {
		t.Fatalf("left behind: %v", left)
	}
}

// A keyedCase is a stage with state for each key, and what plain maps make of the same items.
type keyedCase struct {
	build func(s stream.Stream[int], budget ...stream.Option) stream.Stream[int]
	naive func(items []int) []int
}

func paddedKey(keys int) func(int) string {
	return func(n int) string { return strings.Repeat("k", n%keys%40) + strconv.Itoa(n%keys) }
}

func randomDedupe(r *rand.Rand) keyedCase {
	key, limit := paddedKey(300+r.IntN(2000)), r.IntN(2)*(1+r.IntN(400))
	return keyedCase{
		func(s stream.Stream[int], opts ...stream.Option) stream.Stream[int] {
			if limit > 0 {
				opts = append(opts, stream.MaxKeys(limit))
			}
			return stream.Dedupe(s, key, opts...)
		},
		func(items []int) (passed []int) {
			seen := map[string]bool{}
			for _, n := range items {
				if seen[key(n)] {
					continue
				}
				seen[key(n)], passed = true, append(passed, n)
				if limit > 0 && len(passed) > limit {
					delete(seen, key(passed[len(passed)-1-limit]))
				}
			}
			return passed
		},
	}
}

// randomKeyed has a function that may fail after it has changed its state in place.
func randomKeyed(r *rand.Rand, flat bool) keyedCase {
	key, workers := paddedKey(1+r.IntN(600)), 1+2*r.IntN(2)
	step := func(_ context.Context, state []int, n int) ([]int, int, error) {
		if state == nil {
			state = []int{0, 0}
		}
		state[0]++
		if n%11 == 0 {
			return nil, 0, errBoom
		}
		state[1] = (31*state[1] + n + state[0]) % 1_000_003
		return state, state[1], nil
	}
	fanOut := func(result int) []int {
		if flat {
			return []int{result, result + 1}[:result%3]
		}
		return []int{result}
	}
	return keyedCase{
		func(s stream.Stream[int], opts ...stream.Option) stream.Stream[int] {
			opts = append(opts, stream.Workers(workers), stream.SkipErrors())
			if !flat {
				return stream.MapKeyed(s, key, step, opts...)
			}
			return stream.FlatMapKeyed(s, key, func(ctx context.Context, state []int, n int, yield func(int) bool) ([]int, error) {
				state, result, err := step(ctx, state, n)
				slices.Values(fanOut(result))(yield)
				return state, err
			}, opts...)
		},
		func(items []int) (results []int) {
			states := map[string][]int{}
			for _, n := range items {
				if state, result, err := step(context.Background(), states[key(n)], n); err == nil {
					states[key(n)], results = state, append(results, fanOut(result)...)
				}
			}
			return results
		},
	}
}

func TestBudgetsAndCrashesChangeNoResult(t *testing.T) {
	spilled := 0
	for seed := range uint64(10) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r, dir := rand.New(rand.NewPCG(seed, 0)), t.TempDir()
			items := make([]int, 1500)
			for i := range items {
				items[i] = r.IntN(1_000_000)
			}
			cases := []keyedCase{randomDedupe(r), randomKeyed(r, false), randomKeyed(r, true)}
			r.Shuffle(len(cases), func(i, j int) { cases[i], cases[j] = cases[j], cases[i] })
			cases = cases[:1+r.IntN(3)]
			expected := items
			for _, c := range cases {
				expected = c.naive(expected)
			}
			bubble(t, func(t *testing.T) {
				var sink memSink[int]
				store := new(memStore)
				for attempt := 0; ; attempt++ {
					s := slowly(stream.FromSlice(items), 8*time.Millisecond)
					for _, c := range cases {
						if budget := []int{0, 0, 1, 3000, 20_000, 1 << 20}[r.IntN(6)]; budget > 0 {
							s = c.build(s, stream.MemoryBudget(budget))
						} else {
							s = c.build(s)
						}
					}
					store.crashAt, store.crashAfter = 2+r.IntN(4), r.IntN(2) == 0
					_, err := s.To(&sink).Run(t.Context(), stream.Checkpoint(store), stream.StateDir(dir))
					if err == nil && attempt > 0 {
						break
					}
					if !errors.Is(err, errCrash) {
						t.Fatalf("attempt %d: %v", attempt, err)
					}
					spilled += len(filesUnder(t, dir))
				}
				want(t, sink.visible(), expected...)
				wantEmptyDir(t, dir)
			})
		})
	}
	if spilled < 20 {
		t.Errorf("the crashes left only %d files, so little was tested", spilled)
	}
}

func countPerKey[T any](_ context.Context, seen int, _ T) (int, int, error) {
	return seen + 1, seen + 1, nil
}

func TestTTLIsTheSameUnderABudget(t *testing.T) {
	dir, r := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	items := make([]int, 3000)
	for i := range items {
		items[i] = r.IntN(300)
	}
	var firsts, counts []int
	passedAt, lastAt, seen := map[int]int{}, map[int]int{}, map[int]int{}
	for now, key := range items {
		if then, ok := passedAt[key]; !ok || now-then >= 200 {
			passedAt[key], firsts = now, append(firsts, key)
		}
		if now-lastAt[key] >= 200 {
			seen[key] = 0
		}
		seen[key]++
		lastAt[key], counts = now, append(counts, seen[key])
	}
	bubble(t, func(t *testing.T) {
		s, ttl, budget := slowly(stream.FromSlice(items), time.Second), stream.TTL(200*time.Second), stream.MemoryBudget(2000)
		want(t, collect(t, stream.Dedupe(s, same, ttl, budget), stream.StateDir(dir)), firsts...)
		want(t, collect(t, stream.MapKeyed(s, same, countPerKey[int], ttl, budget), stream.StateDir(dir)), counts...)
	})
	wantEmptyDir(t, dir)
}

func comparesAsGo[K comparable](t *testing.T, keys []K, opts ...stream.Option) {
	t.Helper()
	keys = slices.Concat(keys, keys)
	var firsts, counts []int
	seen := map[K]int{}
	for i, key := range keys {
		counts = append(counts, seen[key]+1)
		if seen[key] == 0 {
			firsts = append(firsts, i)
		}
		seen[key]++
	}
	s, key, dir := stream.FromSlice(upTo(len(keys))), func(i int) K { return keys[i] }, stream.StateDir(t.TempDir())
	want(t, collect(t, stream.Dedupe(s, key, append(opts, stream.Bloom(100, 1e-9))...)), firsts...)
	opts = append(opts, stream.MemoryBudget(1))
	want(t, collect(t, stream.Dedupe(s, key, opts...), dir), firsts...)
	want(t, collect(t, stream.MapKeyed(s, key, countPerKey[int], opts...), dir), counts...)
}

func TestKeysInFilesCompareAsInGo(t *testing.T) {
	type compound struct {
		a, b string
		x    float32
		id   [2]byte
		more [2]bool
		_    *int
	}
	minusZero := math.Copysign(0, -1)
	comparesAsGo(t, []float64{0, minusZero, math.NaN(), math.Inf(1), math.Inf(-1)})
	comparesAsGo(t, []complex128{0, complex(minusZero, minusZero), 1, 1i, complex(0, math.NaN())})
	comparesAsGo(t, []string{"", "\xff", "\xfe", "\ufffd", "a", "A"})
	comparesAsGo(t, []struct{}{{}})
	comparesAsGo(t, []compound{
		{}, {a: "ab"}, {a: "a", b: "b"}, {a: "\xff"}, {a: "\xfe"}, {x: float32(minusZero)}, {x: float32(math.NaN())},
		{id: [2]byte{0, 1}}, {more: [2]bool{false, true}},
	})
	comparesAsGo(t, []netip.Addr{{}, netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("::ffff:192.0.2.1")},
		stream.Encoding(netip.Addr.MarshalBinary, func(data []byte) (a netip.Addr, err error) { return a, a.UnmarshalBinary(data) }))
	// An encoding that loses something is not asked about a key that needs none.
	comparesAsGo(t, []string{"a", "A"}, stream.Encoding(
		func(s string) ([]byte, error) { return []byte(strings.ToLower(s)), nil },
		func(data []byte) (string, error) { return string(data), nil }))
}

func keeping[S any](state S, opts ...stream.Option) stream.Stream[int] {
	step := func(_ context.Context, _ S, n int) (S, int, error) { return state, n, nil }
	return stream.MapKeyed(stream.FromSlice(upTo(3)), same, step, opts...)
}

func TestWhatABudgetOrAFilterCannotDoIsRefused(t *testing.T) {
	type text struct{ Text string }
	type partial struct {
		Left int `json:"-"`
	}
	s, budget, bloom := stream.FromSlice(upTo(3)), stream.MemoryBudget(1000), stream.Bloom(10, 0.1)
	pointer := func(n int) *int { return &n }
	byValue := stream.Encoding(func(*int) ([]byte, error) { return nil, nil }, func([]byte) (*int, error) { return new(int), nil })
	broken := stream.Encoding(func(text) ([]byte, error) { return nil, errBoom }, func([]byte) (text, error) { return text{}, nil })
	for message, refused := range map[string]stream.Stream[int]{
		"MemoryBudget needs a value above zero": stream.Dedupe(s, same, stream.MemoryBudget(0)),
		"MemoryBudget does not fit":             stream.MapCached(s, same, pure(same[int]), budget),
		"Bloom does not fit":                    keeping(0, bloom),
		"expected keys, not -1":                 stream.Dedupe(s, same, stream.Bloom(-1, 0.1)),
		"in a thousand, not 1":                  stream.Dedupe(s, same, stream.Bloom(1, 1)),
		"in a thousand, not NaN":                stream.Dedupe(s, same, stream.Bloom(1, math.NaN())),
		"cannot forget":                         stream.Dedupe(s, same, bloom, stream.TTL(time.Hour)),
		"exclude each other":                    stream.Dedupe(s, same, bloom, budget),
		"Encoding[*int]":                        stream.Dedupe(s, pointer, budget),
		"does not come back equal":              stream.Dedupe(s, pointer, budget, byValue),
		"has an interface":                      keeping(map[string]any{}, budget),
		"the field Left":                        keeping([]partial{}, budget),
		"which JSON leaves out":                 keeping(struct{ n int }{1}, budget),
		"not UTF-8":                             keeping(text{"\xff"}, budget),
		"under a MemoryBudget: boom":            keeping(text{}, budget, broken, stream.SkipErrors()),
		"its function is nil":                   stream.FlatMapKeyed[int, int, int, int](s, same, nil),
	} {
		_, err := refused.Collect(t.Context(), stream.StateDir(t.TempDir()))
		check.Error(t, err, message)
	}
	collect(t, keeping(text{"\ufffd \\ufffd"}, budget), stream.StateDir(t.TempDir()))

	_, err := stream.Dedupe(s, same, budget).Collect(t.Context())
	check.Error(t, err, "StateDir(path)")
	for _, opt := range []stream.Option{budget, bloom} {
		_, err = stream.Dedupe(s, same, opt).ForEach(discard).Run(t.Context(), stream.Checkpoint(new(memStore)))
		check.Error(t, err, "StateDir(path)")
	}
}

func TestStateFilesLieBesideTheCheckpointAndAreNeeded(t *testing.T) {
	for name, opt := range map[string]stream.Option{"budget": stream.MemoryBudget(8000), "bloom": stream.Bloom(10_000, 1e-6)} {
		dir := t.TempDir()
		bubble(t, func(t *testing.T) {
			var sink memSink[int]
			attempt := func(failAt int) error {
				s := stream.Map(slowly(stream.FromSlice(upTo(6000)), time.Millisecond), failOn(failAt))
				_, err := stream.Dedupe(s, func(n int) int { return n % 4000 }, opt).To(&sink).Run(t.Context(), stream.Checkpoint(stream.Dir(dir)))
				return err
			}
			check.Error(t, attempt(1500), "boom")
			if size := check.Must(os.Stat(filepath.Join(dir, "job.checkpoint"))).Size(); size > 5000 {
				t.Errorf("%s: the checkpoint has %d bytes", name, size)
			}
			path := filesUnder(t, filepath.Join(dir, "job.checkpoint-state"))[0]
			good := check.Must(os.ReadFile(path))
			check.OK(t, os.Remove(path))
			check.Error(t, attempt(-1), path, "is gone", "put it back")
			bad := slices.Clone(good)
			bad[20] ^= 1
			writeState := func(data []byte) {
				check.OK(t, os.MkdirAll(filepath.Dir(path), 0o700))
				check.OK(t, os.WriteFile(path, data, 0o600))
			}
			writeState(bad)
			check.Error(t, attempt(-1), path, "is damaged")
			writeState(good)
			check.OK(t, attempt(-1))
			want(t, sink.visible(), upTo(4000)...)
			wantEmptyDir(t, dir)
		})
	}
}

func TestJobsOfOneNameShareAStateDir(t *testing.T) {
	dir := stream.StateDir(t.TempDir())
	bubble(t, func(t *testing.T) {
		var sink memSink[int]
		keys := stream.Dedupe(slowly(stream.FromSlice(upTo(900)), 5*time.Millisecond), func(n int) int { return n % 500 }, stream.MemoryBudget(2000))
		store := &memStore{crashAt: 4}
		_, err := keys.To(&sink).Run(t.Context(), stream.Checkpoint(store), dir)
		check.Error(t, err, "crash")
		run(t, keys.ForEach(discard), stream.Checkpoint(new(memStore)), dir)
		store.crashAt = 0
		run(t, keys.To(&sink), stream.Checkpoint(store), dir)
		want(t, sink.visible(), upTo(500)...)
	})
}

func TestTheHeapStaysNearTheBudget(t *testing.T) {
	const keys, budget = 100_000, 256 << 10 // without a budget, they take over 10 MB
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	s := stream.Dedupe(stream.FromSlice(upTo(keys)), paddedKey(keys), stream.MemoryBudget(budget))
	s = stream.MapKeyed(s, paddedKey(keys), countPerKey[int], stream.MemoryBudget(budget))
	before, most, n := heap(), 0, 0
	collected := s.Filter(func(int) bool {
		if n++; n%(keys/4) == 0 {
			most = max(most, heap()-before)
		}
		return false
	})
	collect(t, collected, stream.StateDir(t.TempDir()))
	equal(t, "items", n, keys)
	if most > 2*2*budget {
		t.Errorf("two budgets of %d bytes took %d", budget, most)
	}
}

func TestFlatMapKeyedRepeatsNothingOnARetry(t *testing.T) {
	bubble(t, func(t *testing.T) {
		calls := 0
		s := stream.FlatMapKeyed(stream.FromSlice([]int{1, 2, 1}), same, func(_ context.Context, sum, n int, yield func(int) bool) (int, error) {
			_ = yield(sum) && yield(-n)
			if calls++; calls%2 == 1 {
				return 100, errBoom
			}
			return sum + n, nil
		}, stream.Retry(policy.Retry{Attempts: 2}))
		want(t, collect(t, s), 0, -1, 0, -2, 1, -1)
	})
}

func TestBloomKeepsItsRateAlsoPastItsKeys(t *testing.T) {
	const keys = 100_000
	for _, c := range []struct {
		expected, growths int
		rate              float64
	}{{keys, 0, 0.01}, {keys, 0, 0.001}, {keys / 20, 4, 1.0 / 128}, {1, 16, 0.05}} {
		growths := 0
		hook := stream.Observe(stream.HookFunc(func(_ context.Context, e stream.Event) {
			if e.Kind == stream.EventOutgrown {
				growths++
				check.Error(t, e.Err, fmt.Sprintf("expected %d keys", c.expected))
			}
		}))
		passed := collect(t, stream.Dedupe(stream.FromSlice(upTo(keys+5000)), paddedKey(keys), stream.Bloom(c.expected, c.rate)), hook)
		lost := 1 - float64(len(passed))/keys
		t.Logf("%+v: lost %.5f", c, lost)
		if lost > c.rate || lost == 0 || slices.Max(passed) >= keys {
			t.Errorf("%+v: lost %v, and the last to pass was %d", c, lost, slices.Max(passed))
		}
		equal(t, "growths", growths, c.growths)
	}
}

func TestBloomLosesTheSameKeysAfterCrashes(t *testing.T) {
	for _, expected := range []int{50, 300_000} {
		dir := t.TempDir()
		bubble(t, func(t *testing.T) {
			filtered := func(rate float64) stream.Stream[int] {
				return stream.Dedupe(slowly(stream.FromSlice(upTo(5000)), 2*time.Millisecond), paddedKey(3500), stream.Bloom(expected, rate))
			}
			var sink memSink[int]
			store := &memStore{crashAt: 3}
			_, err := filtered(0.3).To(&sink).Run(t.Context(), stream.Checkpoint(store), stream.StateDir(dir))
			check.Error(t, err, "crash")
			_, err = filtered(0.2).To(&sink).Run(t.Context(), stream.Checkpoint(store), stream.StateDir(dir))
			check.Error(t, err, fmt.Sprintf("made by Bloom(%d, 0.3)", expected))
			untilDone(t, filtered(0.3).To(&sink), store, stream.StateDir(dir))
			want(t, sink.visible(), collect(t, filtered(0.3))...)
			wantEmptyDir(t, dir)
		})
	}
}

func TestARoundOfAnIncrementalJobResumesFromItsFiles(t *testing.T) {
	var text strings.Builder
	for n := range 6000 {
		fmt.Fprintln(&text, n%4000)
	}
	lines, dir := newLines(t, text.String()), t.TempDir()
	bubble(t, func(t *testing.T) {
		var sink memSink[int]
		attempt := func(failAt int) error {
			s := stream.Map(stream.Map(slowly(lines, time.Millisecond), parse), failOn(failAt))
			_, err := stream.Dedupe(s, same, stream.MemoryBudget(8000)).To(&sink).Run(t.Context(), stream.Checkpoint(stream.Dir(dir)))
			return err
		}
		check.Error(t, attempt(3900), "boom")
		before := len(filesUnder(t, dir))
		// A job of the same name that is not incremental has another log, and must leave these files alone.
		run(t, stream.Dedupe(stream.FromSlice(upTo(3)), same, stream.MemoryBudget(1)).ForEach(discard), stream.Checkpoint(stream.Dir(dir)))
		check.OK(t, attempt(-1))
		want(t, sink.visible(), upTo(4000)...)
		want(t, []bool{before > 1, len(filesUnder(t, dir)) == 1}, true, true)
	})
}
