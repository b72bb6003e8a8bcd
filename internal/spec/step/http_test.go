package step_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

func serveHTTP(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// threePages has one item on each of the pages 1 to 3, and names the next in each usual way.
func threePages(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "Bearer hunter2" || r.Header.Get("X-Team") != "a" || r.FormValue("q") != "x&y" {
		http.Error(w, "who are you?", http.StatusUnauthorized)
		return
	}
	page, _ := strconv.Atoi(r.FormValue("page"))
	items, cursor, link := "[]", "null", "null"
	if page <= 3 {
		items = fmt.Sprintf(`[{"z": %d, "a": 9007199254740993}]`, page)
	}
	if page < 3 {
		next := fmt.Sprintf("?q=x%%26y&page=%d", page+1)
		cursor, link = strconv.Itoa(page+1), strconv.Quote(next)
		w.Header().Set("Link", "<"+next+">; rel=next")
		w.Header().Set("X-Next-Page", cursor)
	}
	fmt.Fprintf(w, `{"data": %s, "cursor": %s, "link": %s}`, items, cursor, link)
}

func fromThreePages(t *testing.T, options string) string {
	return `from: {http: {url: "` + serveHTTP(t, threePages) + `", query: {q: "x&y", page: 1}, headers: {X-Team: a},
		auth: {type: bearer, token: hunter2}, ` + options + `}}, to: {csv: out}`
}

func TestHTTPPages(t *testing.T) {
	for _, next := range []string{
		``,
		`next: response.links.next`,
		`next: response.body.link`,
		`next: "{'page': has(response.body.cursor) ? response.body.cursor : ''}"`,
		`next: "{'page': response.body.cursor}"`,
		`next: "{'page': 'X-Next-Page' in response.headers ? response.headers['X-Next-Page'] : ''}"`,
		`next: "size(response.body.data) > 0 ? {'page': int(response.query.page) + 1} : null"`,
		`next: "response.body.cursor != null ? '?q=x%26y&page=' + string(response.body.cursor) : null"`,
	} {
		t.Run(next, func(t *testing.T) {
			b := newBench(t, nil)
			b.mustRun(fromThreePages(t, "items: response.body.data, "+next))
			wantText(t, b.read("out"), lines("z,a|1,9007199254740993|2,9007199254740993|3,9007199254740993"))
		})
	}
}

func TestHTTPItemsByExpression(t *testing.T) {
	b := newBench(t, nil)
	b.mustRun(fromThreePages(t, `items: "response.body.data.filter(item, item.z != 2)"`) + `, stages: [{select: [z, a]}]`)
	wantText(t, b.read("out"), lines("z,a|1,9007199254740993|3,9007199254740993"))
}

func TestHTTPItemThatIsNoRow(t *testing.T) {
	url := serveHTTP(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "[{\n\"n\": 1\n}, 7, {\"n\": 2}]") })
	b := newBench(t, nil)
	_, err := b.run(`from: {http: "` + url + `"}, to: {csv: out}`)
	wantError(t, err, url, "on_bad_row")
	b.mustRun(`from: {http: "` + url + `"}, to: {csv: out}, on_bad_row: {to: {jsonl: bad}}`)
	wantText(t, b.read("out"), lines("n|1|2"))
	wantParts(t, b.read("bad"), `"row":"7"`)
}

func TestHTTPLookup(t *testing.T) {
	url := serveHTTP(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `[{"id": 1, "name": "one"}]`) })
	b := newBench(t, files{"in.csv": lines("id|1")})
	b.mustRun(`from: {csv: in.csv}, stages: [{lookup: {from: {http: "` + url + `"}, on: id}}], to: {csv: out}`)
	wantText(t, b.read("out"), lines("id,name|1,one"))
}

func TestHTTPSink(t *testing.T) {
	var mu sync.Mutex
	var got []string
	keys := map[string]bool{}
	url := serveHTTP(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		if key := r.Header.Get("Idempotency-Key"); !keys[key] { // each request succeeds at its second attempt
			keys[key] = true
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		got = append(got, r.Method+" "+string(body))
	})
	b := newBench(t, files{"in.csv": lines("n,s|1,<a>|2,007|3,")})
	to := `url: "` + url + `", retry: {max: 1, backoff: none}`
	b.mustRun(`from: {csv: in.csv}, checkpoint_every: 1h, to: [{http: {` + to + `, batch: 2}},
		{http: {` + to + `, method: PUT}, stages: [{limit: 1}]}, {http: {` + to + `, method: PATCH}, stages: [{limit: 1}]}]`)
	slices.Sort(got)
	wantText(t, strings.Join(got, "|"), `PATCH {"n":1,"s":"<a>"}|POST [{"n":1,"s":"<a>"},{"n":2,"s":"007"}]|POST [{"n":3,"s":null}]|PUT {"n":1,"s":"<a>"}`)
	if len(keys) != 4 {
		t.Errorf("four requests had %d keys", len(keys))
	}
}

func TestHTTPMistakes(t *testing.T) {
	for options, want := range map[string]string{
		`item: response.body`:       `items`,
		`batch: 2`:                  `batch`,
		`timeout: 5s`:               "say where they are",
		`items: response.body.rows`: `nothing at "rows"`,
		`items: response.body.data, next: respons.body`:         "response",
		`items: response.body.data, next: response.body.more`:   "has()",
		`items: response.body.data, next: response.body.cursor`: "next must give a URL",
		`items: response.body.data, next: "{'p': 2}"`:           "check the name of the parameter",
	} {
		_, err := newBench(t, nil).run(fromThreePages(t, options))
		wantError(t, err, want)
	}
}

// versionsBench has an API that gives the items of the file "items", and a table to upsert them into.
func versionsBench(t *testing.T, items string) (b sqlBench, job func(options, stages string) string) {
	b = sqlBench{newBench(t, files{"items": items}), "rows.db"}
	url := serveHTTP(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, b.read("items")) })
	return b, func(options, stages string) string {
		return b.with(`from: {http: {url: "` + url + `", incremental: {cursor: at, key: id` + options + `}}},
			stages: [` + stages + `], to: {sql: {DB, table: t, mode: upsert, key: id}}`)
	}
}

func TestAnOlderVersionAfterANewerGetsAWarning(t *testing.T) {
	const newestFirst = `[{"id":3,"at":10,"st":"paid"},{"id":4,"at":8,"st":"open"},{"id":3,"at":9,"st":"open"}]`
	b, job := versionsBench(t, newestFirst)
	b.mustRun(job("", "{sort: id}"))
	wantParts(t, strings.Join(b.notices, "\n"), `the item "3" has come with at 9 after it came with 10`, `sort: ["at"]`)

	for items, stages := range map[string]string{
		newestFirst: `{sort: ["at"]}`,
		`[{"id":3,"at":9,"st":"open"},{"id":3,"at":10,"st":"paid"},{"id":4,"at":8,"st":"open"}]`: "",
	} {
		b, job := versionsBench(t, items)
		b.mustRun(job("", stages))
		wantText(t, strings.Join(b.notices, "\n"), "")
		b.wantRows("t", "3,10,paid|4,8,open")
	}
}

func TestALagDoesNotBringAnOlderVersionBack(t *testing.T) {
	b, job := versionsBench(t, `[{"id":3,"at":9,"st":"open"},{"id":3,"at":10,"st":"paid"}]`)
	for range 2 {
		b.mustRun(job(", lag: 5", ""))
		b.wantRows("t", "3,10,paid")
	}
}

func TestMisplacedItemsNameTheCure(t *testing.T) {
	for options, want := range map[string]string{
		"":                 "as in items: response.body.data",
		"items: data":      "did you mean response.body.data?",
		"items: body.data": "did you mean response.body.data?",
	} {
		_, err := newBench(t, nil).run(fromThreePages(t, options))
		wantError(t, err, want)
	}
}
