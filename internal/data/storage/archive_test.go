package storage

import (
	"archive/zip"
	"bytes"
	"cmp"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/millrace/millrace/internal/testutil/check"
)

// zipOf returns an archive in which each file holds its own name, and every other one is compressed.
func zipOf(names ...string) []byte {
	var buf bytes.Buffer
	w := zip.NewWriter(&buf)
	for i, name := range names {
		member := check.Must(w.CreateHeader(&zip.FileHeader{Name: name, Method: []uint16{zip.Deflate, zip.Store}[i%2]}))
		if !strings.HasSuffix(name, "/") {
			check.Must(io.WriteString(member, name))
		}
	}
	check.MustOK(w.Close())
	return buf.Bytes()
}

// readAll returns "name=content" for each file, and wants Read and ReadAt to agree.
func readAll(t *testing.T, access Access, dir, pattern string) (string, error) {
	access.CopyDir = dir
	store := access.For(pattern)
	entries, err := store.List(t.Context(), Search{Pattern: pattern, Dir: dir, Extension: "csv"})
	var all []string
	for _, entry := range entries {
		f, err := store.Open(t.Context(), entry)
		if err != nil {
			return "", err
		}
		content, err := io.ReadAll(f)
		again, errAgain := io.ReadAll(io.NewSectionReader(f, 0, f.Version().Size+1))
		f.Close()
		if (err == nil) != (errAgain == nil) || err == nil && !bytes.Equal(content, again) {
			t.Errorf("%s: Read gives %q and %v, but ReadAt %q and %v", entry.Name, content, err, again, errAgain)
		}
		if err != nil {
			return "", entry.Explain(err)
		}
		all = append(all, entry.Name+"="+string(content))
	}
	return strings.Join(all, " "), err
}

func TestMembersAreChosen(t *testing.T) {
	for _, test := range []struct{ holds, members, want, warning, refusal string }{
		{holds: "data", want: "a.zip/data=data"},
		{holds: "b.CSV d/ d/a.csv.gz __MACOSX/d/._a.csv .DS_Store ~$b.csv",
			want: "a.zip/b.CSV=b.CSV a.zip/d/a.csv.gz=d/a.csv.gz"},
		{holds: "x.csv README.txt", want: "a.zip/x.csv=x.csv", warning: "and not README.txt (members settles this)"},
		{holds: "x.xlsx", want: "a.zip/x.xlsx=x.xlsx", warning: "a.zip/x.xlsx is read as csv"},
		{holds: "x.csv d/y.csv z.txt", members: "*.csv", want: "a.zip/d/y.csv=d/y.csv a.zip/x.csv=x.csv"},
		{holds: "x.csv d/y.csv d/e/z.csv", members: "d/*", want: "a.zip/d/y.csv=d/y.csv"},
		{holds: "x[1].csv x1.csv", members: "x[1].csv", want: "a.zip/x[1].csv=x[1].csv"},
		{holds: ".x.csv y.csv", members: ".*.csv", want: "a.zip/.x.csv=.x.csv"},
		{holds: "./x.csv d\\y.csv \x81.csv", want: "a.zip/d/y.csv=d\\y.csv a.zip/x.csv=./x.csv a.zip/ü.csv=\x81.csv"},
		{holds: "a.txt b.txt",
			refusal: `holds a.txt, b.txt, and their endings do not tell which to read as csv; choose with members: "*.txt"`},
		{holds: "x.csv", members: "*.tsv", refusal: "nothing in a.zip matches *.tsv: it holds x.csv; correct members"},
		{holds: "x.csv", members: "[", refusal: "not a valid glob"},
		{holds: "d/", refusal: "holds no files"},
		{holds: "x.csv x.csv", refusal: "two files called x.csv"},
		{holds: "b.zip", refusal: "a.zip/b.zip: it is an archive within an archive"},
	} {
		dir, warned := t.TempDir(), ""
		check.OK(t, os.WriteFile(filepath.Join(dir, "a.zip"), zipOf(strings.Fields(test.holds)...), 0o600))
		got, err := readAll(t, Access{Members: test.members, Warn: func(text string) { warned += text }}, dir, "a.zip")
		if test.refusal != "" {
			check.Error(t, err, test.refusal)
		} else if err != nil || got != test.want ||
			!strings.Contains(warned, test.warning) || test.warning == "" && warned != "" {
			t.Errorf("%+v gives %q, %v and the warning %q", test, got, err, warned)
		}
	}
}

func TestAGlobTakesArchivesAndPlainFiles(t *testing.T) {
	dir := t.TempDir()
	for name, data := range map[string][]byte{"1.ZIP": zipOf("x.csv"), "2.csv": []byte("plain"), "3.zip": zipOf("x.csv")} {
		check.OK(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	if got, err := readAll(t, Access{Members: "*.csv"}, dir, "*"); got != "1.ZIP/x.csv=x.csv 2.csv=plain 3.zip/x.csv=x.csv" {
		t.Errorf("got %q, %v", got, err)
	}
	_, err := readAll(t, Access{Members: "*.csv"}, dir, "2.csv")
	check.Error(t, err, "2.csv is not a zip archive", "leave members out")
}

func TestManyMembersOfARemoteArchiveTakeFewRequests(t *testing.T) {
	var names []string
	for letter := 'a'; letter <= 'z'; letter++ {
		names = append(names, string(letter)+".csv")
	}
	var requests atomic.Int64
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		serveTagged(w, r, `"1"`, zipOf(names...))
	})
	got, err := readAll(t, Access{Members: "*.csv"}, t.TempDir(), server+"/download?id=3")
	if !strings.HasSuffix(got, server+"/download/z.csv=z.csv") || strings.Count(got, "=") != len(names) || requests.Load() > 2 {
		t.Errorf("%d requests gave %q, %v", requests.Load(), got, err)
	}
}

func TestMembersThatCannotBeUnpackedAreRefused(t *testing.T) {
	for want, headers := range map[string][]zip.FileHeader{
		"a.zip/x.csv: it is encrypted": {{Flags: 1}},
		"compressed by method 9":       {{Method: 9}},
		"unpacks to more than 512 MB":  {{UncompressedSize64: 300 << 20}, {Name: "y.csv", UncompressedSize64: 300 << 20}},
		"which is the limit":           {{UncompressedSize64: 1 << 63}},
		"the archive is damaged":       {{UncompressedSize64: 1}}, // it lies, as a bomb would
	} {
		var buf bytes.Buffer
		w := zip.NewWriter(&buf)
		for _, header := range headers {
			header.Name, header.CompressedSize64 = cmp.Or(header.Name, "x.csv"), 4
			check.Must(io.WriteString(check.Must(w.CreateRaw(&header)), "a\n1\n"))
		}
		check.OK(t, w.Close())
		dir := t.TempDir()
		check.OK(t, os.WriteFile(filepath.Join(dir, "a.zip"), buf.Bytes(), 0o600))
		_, err := readAll(t, Access{}, dir, "a.zip")
		check.Error(t, err, want)
	}
}

func TestADamagedArchiveNeverGivesOtherBytes(t *testing.T) {
	whole, dir := zipOf("first first first.csv", "second.csv"), t.TempDir()
	read := func(data []byte) (string, error) {
		check.OK(t, os.WriteFile(filepath.Join(dir, "a.zip"), data, 0o600))
		return readAll(t, Access{Members: "*"}, dir, "a.zip")
	}
	for at := range whole {
		_, err := read(whole[:at])
		check.Error(t, err, "cannot read a.zip", "fetch it again")
		for _, bits := range []byte{0x01, 0xff} {
			damaged := bytes.Clone(whole)
			damaged[at] ^= bits
			got, err := read(damaged)
			if err == nil && (!strings.Contains(got, "=first first first.csv") || !strings.Contains(got, "=second.csv")) {
				t.Errorf("with byte %d changed by %#x, got %q", at, bits, got)
			}
		}
	}
}
