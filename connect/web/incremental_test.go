package web_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	_ "modernc.org/sqlite"

	"github.com/millrace/millrace/connect/sqldb"
	"github.com/millrace/millrace/connect/web"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/stream"
)

type order struct{ ID int }

// A shop is an API with two orders on a page. It gives the old ones too, whatever it is asked for.
type shop struct {
	*testing.T
	url   string
	store stream.Store

	mu     sync.Mutex
	orders []string
	since  string // of the last request
}

func newShop(t *testing.T) *shop {
	s := &shop{T: t, store: stream.Dir(t.TempDir())}
	s.url = serve(t, func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		page, _ := strconv.Atoi(r.FormValue("page"))
		s.since = r.FormValue("since")
		fmt.Fprintf(w, "[%s]", strings.Join(s.orders[min(2*page, len(s.orders)):min(2*page+2, len(s.orders))], ","))
	})
	return s
}

// add puts an order first, which moves the others between pages. The cursor is JSON.
func (s *shop) add(id int, changed string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.orders = append([]string{fmt.Sprintf(`{"id": %d, "meta": {"changed": %s}}`, id, changed)}, s.orders...)
}

func (s *shop) wantSince(want string) {
	s.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.since != want {
		s.Errorf("the last page was asked for since %q, want %q", s.since, want)
	}
}

func (s *shop) source(opts ...web.Option) stream.Stream[order] {
	opts = append([]web.Option{web.Numbered("page", 0), web.Incremental("meta.changed", "since", "id")}, opts...)
	return stream.From(web.Pages[order](nil, s.url, opts...))
}

func (s *shop) load(opts ...web.Option) (ids []int, _ error) {
	_, err := s.source(opts...).ForEach(func(_ context.Context, o order) error {
		ids = append(ids, o.ID)
		return nil
	}).Run(s.Context(), stream.Checkpoint(s.store))
	return ids, err
}

func (s *shop) wantNew(want string, opts ...web.Option) {
	s.Helper()
	if got, err := s.load(opts...); err != nil || fmt.Sprint(got) != want {
		s.Fatalf("got %v, %v; want %s", got, err, want)
	}
}

func (s *shop) warehouse() *sql.DB {
	db := check.Must(sql.Open("sqlite", filepath.Join(s.TempDir(), "rows.db")+"?_pragma=synchronous(0)"))
	s.Cleanup(func() { db.Close() })
	return db
}

// wantCopied gives each run an empty store, so that only the table sink can have the state.
func (s *shop) wantCopied(job stream.Job, db *sql.DB, want string) {
	s.Helper()
	_, err := job.Run(s.Context(), stream.Checkpoint(stream.Dir(s.TempDir())))
	check.OK(s, err)
	got, err := stream.From(sqldb.Query[int](db, "SELECT id FROM orders ORDER BY id")).Collect(s.Context())
	if err != nil || fmt.Sprint(got) != want {
		s.Fatalf("got %v, %v; want %s", got, err, want)
	}
}

func TestIncrementalGivesEachItemOnce(t *testing.T) {
	s := newShop(t)
	s.wantNew("[]")
	s.add(1, "9")
	s.add(2, "8")
	s.add(3, "9")
	s.wantNew("[3 2 1]")
	s.wantSince("")
	s.wantNew("[]")
	s.wantSince("9")
	s.add(4, "9")
	s.wantNew("[4]")
	s.add(5, "8") // too late
	s.add(6, "9")
	s.add(2, "10")
	s.wantNew("[2 6]")
	s.wantNew("[]")
	s.wantSince("10")
}

func TestInitialAndLag(t *testing.T) {
	for name, c := range map[string]struct {
		lag                                                 web.Option
		initial, early, first, highest, late, tooLate, asks string
	}{
		"numbers": {web.Lag(5), "10", "9", "10", "100", "95", "94", "95"},
		"times": {
			web.Lag(time.Hour), "2026-01-01T00:00:00Z", `"2026-01-01T01:59:59+02:00"`, `"2025-12-31T23:00:00-01:00"`,
			`"2026-01-02T12:00:00+02:00"`, `"2026-01-02T09:00:00Z"`, `"2026-01-02T08:59:59Z"`, "2026-01-02T11:00:00+02:00",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t)
			db := s.warehouse()
			job := s.source(web.Initial(c.initial), c.lag).To(sqldb.Table[order](db, "orders", sqldb.Upsert("id")))
			s.add(1, c.early)
			s.add(2, c.first)
			s.add(3, c.highest)
			s.wantCopied(job, db, "[2 3]")
			s.wantSince(c.initial)
			s.add(4, c.late)
			s.add(5, c.tooLate)
			s.wantCopied(job, db, "[2 3 4]")
			s.wantSince(c.asks)
		})
	}
}

func TestIncrementalRunThatFailedIsFinishedByTheNext(t *testing.T) {
	s := newShop(t)
	db := s.warehouse()
	for id := range 20 {
		s.add(id, strconv.Itoa(id/3))
	}
	failAt := 4
	job := stream.Map(s.source(), func(_ context.Context, o order) (order, error) {
		time.Sleep(time.Millisecond) // for checkpoints to fall between the items
		if o.ID == failAt {
			return o, errors.ErrUnsupported
		}
		return o, nil
	}).To(sqldb.Table[order](db, "orders"))
	_, err := job.Run(t.Context(), stream.Checkpoint(s.store), stream.CheckpointEvery(time.Millisecond))
	check.Error(t, err, errors.ErrUnsupported.Error())
	failAt = -1
	s.add(20, "6")
	s.wantCopied(job, db, fmt.Sprint(numbers(0, 21)))
	s.wantSince("") // the highest cursor came first, and the items below it were still to be read
	s.wantCopied(job, db, fmt.Sprint(numbers(0, 21)))
	s.wantSince("6")
}

func TestItemWithoutACursorFailsEachRun(t *testing.T) {
	s := newShop(t)
	s.add(1, "null")
	for range 2 {
		_, err := s.load()
		wantError(t, err, `the cursor "meta.changed" is null`)
	}
}

func TestIncrementalMistakesAreRefused(t *testing.T) {
	s := newShop(t)
	s.add(1, "5")
	s.wantNew("[1]")
	for want, option := range map[string]web.Option{
		"ResetState":         web.Incremental("id", "since"),
		"name of the cursor": web.Incremental("", "since"),
		"not a clear date":   web.Initial("03/04/2026"),
		"upserted":           web.Lag(1),
	} {
		_, err := s.load(option)
		wantError(t, err, want)
	}
	s.wantNew("[]")
	_, err := read(t, s.url, web.Initial("1"))
	wantError(t, err, "need Incremental")
}
