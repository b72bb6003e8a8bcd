package mcp

import (
	"archive/zip"
	"bytes"
	"database/sql"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/spec/compile"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/workflow"
)

const orderRows = "id,item\n" + big + ",tea\n2,rice\n3,salt\n"

// stock fills a folder with the same orders in several forms.
func stock(t *testing.T, dir string) {
	var archive bytes.Buffer
	packing := zip.NewWriter(&archive)
	fmt.Fprint(check.Must(packing.Create("orders.csv")), orderRows)
	fmt.Fprint(check.Must(packing.Create("other.jsonl")), `{"a": 1}`)
	check.OK(t, packing.Close())
	for name, content := range map[string]string{"orders.csv": orderRows, "export": orderRows, "all.zip": archive.String()} {
		check.OK(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666))
	}
	db := check.Must(sql.Open("sqlite", filepath.Join(dir, "shop.db")))
	defer db.Close()
	check.Must(db.Exec(`create table orders (id integer primary key, item text); insert into orders values (` + big + `, 'tea')`))
}

func newPeeker(t *testing.T, config compile.Config, dir string) *agent {
	server := newServer(t, config, workflow.Memory(), "")
	server.server.service.Dir = dir
	stock(t, dir)
	return server.connect("stdio", "", "")
}

func source(address string) string { return `"source": ` + string(encode(address)) }

func stepFrom(from string, more ...string) string {
	return `"definition": ` + string(encode(`steps: [{id: load, type: stream, config: {from: `+from+`, `+
		strings.Join(append(more, `to: {jsonl: out.jsonl}`), ", ")+`}}]`))
}

func TestPeekAtASource(t *testing.T) {
	a := newPeeker(t, compile.Config{}, t.TempDir())
	for _, args := range []string{
		source("orders.csv"), source("export"), source("exp*"),
		source("all.zip") + `, "table": "*.csv"`, source("shop.db") + `, "table": "orders", "call": false, "params": {}`,
	} {
		a.call("peek", args+`, "rows": 1`).has("rows", `[{"id":`+big+`,"item":"tea"}]`, "columns/1/name", "item")
	}
	a.call("peek", source("orders.csv")).has("dialect/delimiter", ",", "rows/2/item", "salt", "columns/0/type", "number")
	a.call("peek", source("shop.db")).has("tables/0/name", "orders", "tables/0/key/0", "id")
}

func TestPeekAtAStep(t *testing.T) {
	a := newPeeker(t, compile.Config{}, t.TempDir())
	marker := filepath.Join(t.TempDir(), "called")
	a.define("flow", `inputs: {item: {type: string}}
steps:
  - id: load
    type: stream
    config:
      from: {csv: orders.csv}
      stages:
        - filter: item == "${{ inputs.item }}"
        - call: {action: fs.write, params: {path: '`+marker+`', content: x}}
      to: {jsonl: out.jsonl}`)
	const args = `"template_name": "flow", "params": {"item": "rice"}`
	a.call("peek", args).has("outputs/0/to", "jsonl out.jsonl", "outputs/0/rows", `[{"id":2,"item":"rice"}]`,
		"notes/0", "the call of fs.write is left out (call: true makes it)")
	if _, err := os.Stat(marker); err == nil {
		t.Error("the call was made unasked")
	}
	a.call("peek", args+`, "call": true`)
	check.Must(os.Stat(marker))
	if _, err := os.Stat(filepath.Join(a.server.service.Dir, "out.jsonl")); err == nil {
		t.Error("the output was written")
	}
	a.call("peek", stepFrom("{csv: orders.csv}")+`, "rows": 1`).has("outputs/0/rows/0/id", big, "outputs/0/rows/1", "")
	a.call("query", `"resource": "templates"`).has("templates/1", "")
	a.refused("peek", `"template_name": "flow"`, "params: ", "item")
}

func TestPeekNamesItsOwnArguments(t *testing.T) {
	a := newPeeker(t, compile.Config{}, t.TempDir())
	check.OK(t, os.WriteFile(filepath.Join(a.server.service.Dir, "empty.csv"), nil, 0o666))
	for args, want := range map[string]string{
		``:                                              "exactly one of",
		source("a") + `, "template_name": "b"`:          "exactly one of",
		source("a") + `, "step_id": "b"`:                "step_id does not go with source",
		source("a") + `, "rows": -1`:                    "rows cannot be negative",
		source("orders.csv") + `, "table": "t"`:         "table picks among",
		source("shop.db") + `, "table": "order"`:        `table: shop.db has no table "order"`,
		source("all.zip"):                               "as with table '*.csv'",
		source("none.db"):                               "there is no file none.db",
		source("empty.csv"):                             "give a definition with a stream step",
		stepFrom("{csv: a.csv}") + `, "step_id": "lod"`: `step_id: there is no step "lod"`,
		stepFrom("{cvs: a.csv}"):                        "has mistakes; mend these and send it again:\nline 1",
	} {
		if result, text := a.try("peek", args); !result.IsError || !strings.Contains(text, want) || strings.Contains(text, "--") {
			t.Errorf("{%s} does not say %q, or names a flag: %s", args, want, text)
		}
	}
}

func TestPeekStaysWithinTheAllowedFolders(t *testing.T) {
	inside, outside := t.TempDir(), t.TempDir()
	stock(t, outside)
	limits := compile.Limits{Folders: []string{inside}, Private: []string{filepath.Join(inside, "shop.db")}}
	a := newPeeker(t, compile.Config{Limits: limits}, inside)
	a.call("peek", source("exp*")).has("rows/1/item", "rice")
	const beyond = "leads outside the folders"
	for _, name := range []string{"orders.csv", "export", "*.csv", "ex*", "all.zip", "shop.db", "missing.db"} {
		a.refused("peek", source(filepath.Join(outside, name)), beyond)
		a.refused("peek", source(filepath.Join("..", filepath.Base(outside), name)), beyond)
	}
	a.refused("peek", source("shop.db"), "kept from workflows")
	a.refused("peek", source("sho*"), "kept from them")
	a.refused("peek", stepFrom("{csv: '"+filepath.Join(outside, "orders.csv")+"'}"), beyond)
	a.refused("peek", stepFrom("{csv: orders.csv}", "stages: [{call: {action: shell.exec, params: {command: ls}}}]")+`, "call": true`,
		"switched off")
	if runtime.GOOS != "windows" {
		check.OK(t, os.Symlink(filepath.Join(outside, "all.zip"), filepath.Join(inside, "link.zip")))
		a.refused("peek", source("link.zip"), beyond)
		a.refused("peek", source("li*.zip"), "matches a file outside")
	}

	store := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the server's keys were used") }))
	defer store.Close()
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": store.URL, "AWS_ENDPOINT_URL_S3": store.URL, "AWS_ACCESS_KEY_ID": "key", "AWS_SECRET_ACCESS_KEY": "secret",
	} {
		t.Setenv(name, value)
	}
	a.refused("peek", source("s3://bucket/export"), "may not use the AWS credentials", "give a definition")
}

func TestPeekLeavesStandardInputAlone(t *testing.T) {
	stdin := strings.NewReader(orderRows)
	a := newPeeker(t, compile.Config{Stdin: stdin}, t.TempDir())
	paths := []string{"-"}
	if runtime.GOOS != "windows" {
		paths = append(paths, "/dev/stdin")
	}
	for _, path := range paths {
		a.refused("peek", source(path), "is not read here")
		a.refused("peek", stepFrom(`{csv: "`+path+`"}`), "is not read here")
		a.refused("peek", stepFrom("{csv: orders.csv}", `stages: [{lookup: {from: {csv: {path: "`+path+`"}}, on: id}}]`), "is not read here")
	}
	if stdin.Len() != len(orderRows) {
		t.Error("standard input was read")
	}
}

func TestPeekShowsNoSecret(t *testing.T) {
	const secret = "correct-horse-battery"
	a := newPeeker(t, compile.Config{Secret: func(string) (string, error) { return secret, nil }}, t.TempDir())
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/a.csv" {
			http.NotFound(w, r)
			return
		}
		fmt.Fprintf(w, "id,%s\n1,%[1]s\n", secret)
	}))
	defer web.Close()
	hangsUp := httptest.NewUnstartedServer(nil)
	hangsUp.Config.ConnState = func(c net.Conn, _ http.ConnState) { c.Close() }
	hangsUp.Start()
	defer hangsUp.Close()
	host := strings.TrimPrefix(web.URL, "http://")
	for _, c := range []struct{ args, want string }{
		{stepFrom("{csv: orders.csv}", `stages: [{set: {key: '"${{ secrets.KEY }}"'}}]`), `"key":"`},
		{source("http://app:in-the-url@" + host + "/a.csv?token=in-the-url"), `"rows":[{"id":1`},
		{source("http://app:in-the-url@" + host + "/gone?token=in-the-url"), "404"},
		{source("postgres://app:in-the-url@" + hangsUp.Listener.Addr().String() + "/shop?sslmode=require"), "postgres://app@"},
	} {
		if _, text := a.try("peek", c.args); !strings.Contains(text, c.want) || strings.Contains(text, secret) || strings.Contains(text, "in-the-url") {
			t.Errorf("{%s} lacks %s, or shows a secret: %s", c.args, c.want, text)
		}
	}
}

func TestPeekIsBounded(t *testing.T) {
	a := newPeeker(t, compile.Config{}, t.TempDir())
	var wide []string
	for i := range 300 {
		wide = append(wide, fmt.Sprintf(`"c%d": "%s"`, i, strings.Repeat("é", 200)))
	}
	for name, content := range map[string]string{
		"long.csv":   "n\n" + strings.Repeat("1\n", 500),
		"wide.jsonl": strings.Repeat("{"+strings.Join(wide, ",")+"}\n", 5),
	} {
		check.OK(t, os.WriteFile(filepath.Join(a.server.service.Dir, name), []byte(content), 0o666))
	}
	a.call("peek", source("long.csv")+`, "rows": 1000000`).has("rows/199/n", "1", "rows/200", "")
	got := a.call("peek", source("wide.jsonl")).has("columns_left_out", "100", "cells_truncated", "true", "rows_left_out", "4")
	if size := len(got.AppendJSON(nil)); size > maxPageBytes {
		t.Errorf("the result has %d bytes", size)
	}
}
