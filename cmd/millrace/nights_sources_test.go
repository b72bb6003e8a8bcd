//go:build unix

package main

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/testutil/check"
)

func timeOf(tick int) time.Time {
	return time.Date(2026, 3, 1, 23, 30, 0, 0, time.UTC).Add(time.Duration(tick) * 1000001 * time.Microsecond)
}

// These spell the cursor of an order, and the lag that covers the longest delay.

func spellInteger(o order) (cursor, lag string) { return fmt.Sprint(o.tick), "50" }

func spellDecimal(o order) (cursor, lag string) { // past what a float can tell apart
	return fmt.Sprintf("12345678901234567890.%04d", o.tick), "0.005"
}

func spellLocalTime(o order) (cursor, lag string) {
	return timeOf(o.tick).Format("2006-01-02 15:04:05.000000"), "1m"
}

// spellOffsets begins with one spelling, and then mixes them.
func spellOffsets(o order) (cursor, lag string) {
	if o.tick < 1500 {
		return timeOf(o.tick).Format("2006-01-02T15:04:05.000000Z07:00"), "1m"
	}
	minutes := []int{0, -300, 330, 60}[(o.id+o.version)%4]
	return timeOf(o.tick).In(time.FixedZone("", 60*minutes)).Format(time.RFC3339Nano), "1m"
}

func flagOf(truth bool) int {
	if truth {
		return 1
	}
	return 0
}

func sqliteSource(testing.TB) string { return "shop.db" }

type shopTable struct {
	t        *testing.T
	database string
	db       *sql.DB
	spell    func(order) (cursor, lag string)
	hasNotes bool
}

type sourceMaker = func(t *testing.T, dir string) nightlySource

func tableSource(server func(testing.TB) string, cursorType string, spell func(order) (string, string)) sourceMaker {
	return tableWith(server, "id bigint PRIMARY KEY, changed "+cursorType, spell)
}

func keylessSource(server func(testing.TB) string, cursorType string, spell func(order) (string, string)) sourceMaker {
	return tableWith(server, "id bigint, changed "+cursorType, spell)
}

func tableWith(server func(testing.TB) string, columns string, spell func(order) (string, string)) sourceMaker {
	return func(t *testing.T, dir string) nightlySource {
		s := &shopTable{t: t, database: server(t), spell: spell}
		s.db = openDatabase(t, s.database, dir)
		execute(t, s.db, "CREATE TABLE orders ("+columns+", version integer, deleted integer)", "CREATE INDEX changes ON orders (changed)")
		return s
	}
}

func (s *shopTable) config(late bool) string {
	lag := ""
	if _, enough := s.spell(order{}); late {
		lag = ", lag: " + enough
	}
	return fmt.Sprintf("{sql: {database: %q, table: orders, incremental: {cursor: changed%s}}}", s.database, lag)
}

func (s *shopTable) apply(shop *shop, changes []order) {
	if shop.hasNotes && !s.hasNotes {
		s.hasNotes = true
		execute(s.t, s.db, "ALTER TABLE orders ADD COLUMN note text")
	}
	var ids, rows []string
	for _, o := range changes {
		cursor, _ := s.spell(o)
		row := fmt.Sprintf("%d, '%s', %d, %d", o.id, cursor, o.version, flagOf(o.deleted))
		if s.hasNotes {
			row += ", '" + o.note + "'"
		}
		ids, rows = append(ids, fmt.Sprint(o.id)), append(rows, "("+row+")")
	}
	if len(changes) > 0 {
		execute(s.t, s.db, "DELETE FROM orders WHERE id IN ("+strings.Join(ids, ", ")+")", "INSERT INTO orders VALUES "+strings.Join(rows, ", "))
	}
}

// A shopAPI gives its orders in another order to each pass over its pages, and ends each token after a few requests.
type shopAPI struct {
	*httptest.Server
	mu          sync.Mutex
	orders      []order
	random      *rand.Rand
	token, uses int
}

func newAPISource(t *testing.T, _ string) nightlySource {
	api := &shopAPI{random: rand.New(rand.NewPCG(1, 2))}
	api.Server = httptest.NewServer(api)
	t.Cleanup(api.Close)
	return api
}

func (api *shopAPI) config(late bool) string {
	return fmt.Sprintf(`{http: {url: "%s/orders", query: {since: "${{ cursor }}"}, incremental: {cursor: changed, key: id, lag: %s},
        auth: {type: oauth2, token_url: "%[1]s/token", client_id: app, client_secret: not-a-real-secret}}}`,
		api.URL, map[bool]string{true: "1m", false: "0"}[late])
}

func (api *shopAPI) apply(s *shop, _ []order) {
	api.mu.Lock()
	defer api.mu.Unlock()
	api.orders = slices.SortedFunc(maps.Values(s.orders), func(a, b order) int { return cmp.Compare(a.id, b.id) })
}

func (api *shopAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	api.mu.Lock()
	defer api.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	if r.URL.Path == "/token" {
		api.token, api.uses = api.token+1, 0
		fmt.Fprintf(w, `{"access_token": "token-%d", "token_type": "Bearer", "expires_in": 3600}`, api.token)
		return
	}
	if api.uses++; api.uses > 3 || r.Header.Get("Authorization") != fmt.Sprint("Bearer token-", api.token) {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	asked := r.URL.Query()
	since, _ := time.Parse(time.RFC3339, asked.Get("since"))
	offset, _ := strconv.Atoi(asked.Get("offset"))
	if offset == 0 {
		api.random.Shuffle(len(api.orders), func(i, j int) { api.orders[i], api.orders[j] = api.orders[j], api.orders[i] })
	}
	items := []map[string]any{}
	for _, o := range api.orders {
		if !timeOf(o.tick).Before(since) {
			items = append(items, o.item())
		}
	}
	const pageSize = 25
	if offset+pageSize < len(items) {
		asked.Set("offset", fmt.Sprint(offset+pageSize-1)) // so that pages overlap
		w.Header().Set("Link", fmt.Sprintf(`</orders?%s>; rel="next"`, asked.Encode()))
	}
	_ = json.NewEncoder(w).Encode(items[min(offset, len(items)):min(offset+pageSize, len(items))]) // the client may be killed
}

func (o order) item() map[string]any {
	cursor, _ := spellOffsets(o)
	item := map[string]any{"id": o.id, "version": o.version, "deleted": flagOf(o.deleted), "changed": cursor}
	if o.note != "" {
		item["note"] = o.note
	}
	return item
}

// A dropFolder has its changes appended to the newest file, which ends within a row. Older files are renamed.
type dropFolder struct {
	t           *testing.T
	dir         string
	files       int
	hasNotes    bool
	halfWritten order
}

func newDropFolder(t *testing.T, dir string) nightlySource {
	check.OK(t, os.Mkdir(filepath.Join(dir, "drop"), 0o777))
	return &dropFolder{t: t, dir: filepath.Join(dir, "drop")}
}

func (*dropFolder) config(bool) string { return `{csv: {path: "drop/*.csv", incremental: true}}` }

func (d *dropFolder) path(suffix string) string {
	return filepath.Join(d.dir, fmt.Sprintf("%03d%s.csv", d.files, suffix))
}

func (d *dropFolder) write(text string) {
	file := check.Must(os.OpenFile(d.path(""), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666))
	check.Must(file.WriteString(text))
	check.OK(d.t, file.Close())
}

func (d *dropFolder) apply(s *shop, changes []order) {
	if d.halfWritten.id != 0 {
		d.write(d.row(d.halfWritten)[2:])
		s.orders[d.halfWritten.id] = d.halfWritten
	}
	if d.files == 0 || s.hasNotes != d.hasNotes || s.IntN(3) == 0 {
		if d.files > 0 && s.IntN(2) == 0 {
			check.OK(d.t, os.Rename(d.path(""), d.path("-done")))
		}
		d.files, d.hasNotes = d.files+1, s.hasNotes
		d.write(map[bool]string{false: "id,version,deleted\n", true: "id,version,deleted,note\n"}[d.hasNotes])
	}
	for _, o := range changes {
		d.write(d.row(o))
	}
	d.halfWritten = order{id: max(d.halfWritten.id+1, 5000), version: 1}
	d.write(d.row(d.halfWritten)[:2])
}

func (d *dropFolder) row(o order) string {
	row := fmt.Sprintf("%d,%d,%d", o.id, o.version, flagOf(o.deleted))
	if d.hasNotes {
		row += "," + o.note
	}
	return row + "\n"
}
