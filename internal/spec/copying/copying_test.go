package copying

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/spec/template"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/internal/testutil/check"
)

func TestTheNameTellsWhichRowsGoWhere(t *testing.T) {
	name := func(from, to string, flags Flags) string {
		c, err := New(from, to, flags)
		check.OK(t, err)
		return c.Name()
	}
	const shop = "postgres://app:one@db.example/shop"
	usual := name(shop, "w.db", Flags{})
	for what, same := range map[string]string{
		"password": name("postgres://app:two@db.example/shop", "w.db", Flags{}),
		"spelling": name("postgresql://other@DB.example:5432/shop?sslmode=require&password=x", "./w.db", Flags{}),
		"flags":    name(shop, "w.db", Flags{Mode: upsert, Tables: []string{"a", "b"}, Cursor: "at"}),
	} {
		if same != usual {
			t.Errorf("the name depends on the %s: %s and %s", what, usual, same)
		}
	}
	for what, other := range map[string]string{
		"host":        name("postgres://app:one@db2.example/shop", "w.db", Flags{}),
		"search path": name(shop+"?search_path=eu", "w.db", Flags{}),
		"target":      name(shop, "sub/w.db", Flags{}),
		"filter":      name(shop, "w.db", Flags{Where: "id > 1"}),
	} {
		if other == usual {
			t.Errorf("the name does not depend on the %s", what)
		}
	}
}

func TestNoPasswordIsShown(t *testing.T) {
	for _, address := range []string{
		"postgres://me:hunter2@h/db", "postgres://h/db?password=hunter2", "postgres://h/db?sslpassword=hunter2",
		"postgres://me:hunter2/x@h/db", "postgres://me:12/hunter2@h/db", "postgres://me:12?hunter2@h/db",
		"postgres://me:12#hunter2@h/db", "postgres://me:a@hunter2@h/db", "mysql://me:hunter2%zz@h/db",
		"https://me:hunter2@h/a.csv", "https://h/a.csv?key=hunter2", "https://me:12/hunter2@h/a.csv",
		"oracle://me:hunter2@h/db", "host=h password=hunter2", "s3://me:hunter2@bucket/a.csv",
	} {
		c, err := New(address, "out.csv", Flags{})
		var shown string
		if err != nil {
			shown = err.Error()
		} else {
			shown = c.From.Brief() + c.Name() + c.write([]*load{{path: "out.csv"}})
		}
		if strings.Contains(shown, "hunter2") {
			t.Errorf("%s gives %s", address, shown)
		}
	}
}

func TestALiteralIsReadBackAsItWas(t *testing.T) {
	parts := []string{"${{", "}}", "{", "$", `"`, "'", `\`, "\n", "\t", " ", "#", ": ", "a", "null", "1", "é", "\u2028", "\x7f", "\u0085", "😀", ",", "]"}
	random := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		var want string
		for range 1 + random.IntN(5) {
			want += parts[random.IntN(len(parts))]
		}
		var problems yamlnode.Problems
		node := yamlnode.Parse("f.yaml", []byte("key: ["+literal(want)+"]"), &problems)
		tree := template.CompileTree(node, template.Only(), func([]string, *yamlnode.Node) template.Mode { return template.URL }, &problems)
		check.OK(t, problems.Err())
		filled, err := tree.Fill(t.Context(), template.Values(nil))
		check.OK(t, err)
		if got := filled.Get("key").Items[0]; !got.Is(yamlnode.String) || got.Text != want {
			t.Fatalf("%q is written as %s and read as %s", want, literal(want), got.Describe())
		}
	}
}

func TestKeysAreToldFromTheSameWords(t *testing.T) {
	for message, want := range map[string]string{
		"a.csv: read as Windows-1252; to confirm it, set encoding\nmore":   "encoding (beside the source's path or table)",
		`column "set types" holds "on_bad_row"; its columns are "a"`:       "",
		"the header names no column; the quotes do not pair up":            "",
		"written with a leading ' (escape_formulas: false turns this off)": "escape_formulas (beside the target's path or table)",
	} {
		if got := KeysIn(message); got != want {
			t.Errorf("%q names %q, want %q", message, got, want)
		}
	}
}
