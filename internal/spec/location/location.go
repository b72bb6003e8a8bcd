// Package location reads the names by which a command line or a client gives a file or a database, and finds out what is there.
package location

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/millrace/millrace/internal/data/storage"
)

// The formats that need telling apart. Each is the name of its connector.
const (
	SQL      = "sql"
	CSV      = "csv"
	JSON     = "json"
	JSONL    = "jsonl"
	Parquet  = "parquet"
	Workbook = "xlsx"
)

// Stdio stands for standard input or output.
const Stdio = "-"

// A Location is a file, a glob of files or a database.
type Location struct {
	// Address is as it was given, and so may hold a password.
	Address string
	// Shown is the address with no secret in it.
	Shown string
	// Format names the connector. It is empty until the name or the content has told.
	Format string
	// Delimiter is set if the ending tells that too.
	Delimiter string

	// server is set for a database that is no file.
	server *server
	// client is set by [Location.OnBehalfOf].
	client Client
}

type kind struct{ format, delimiter string }

var endings = map[string]kind{
	".csv": {CSV, ""}, ".tsv": {CSV, "tab"}, ".psv": {CSV, "|"},
	".json": {JSON, ""}, ".jsonl": {JSONL, ""}, ".ndjson": {JSONL, ""},
	".parquet": {Parquet, ""}, ".pq": {Parquet, ""},
	".xlsx": {Workbook, ""}, ".xlsm": {Workbook, ""},
	".db": {SQL, ""}, ".sqlite": {SQL, ""}, ".sqlite3": {SQL, ""},
}

// Parse opens nothing. No error repeats a password.
func Parse(address string) (*Location, error) {
	scheme, _, hasScheme := strings.Cut(address, "://")
	switch {
	case address == "":
		return nil, errors.New("it is empty; give a path or a URL")
	case !utf8.ValidString(address):
		return nil, errors.New("it is not UTF-8 text; rename the file")
	case hasScheme && defaultPorts[scheme] != "":
		return parseServer(address)
	case hasScheme && storage.CheckInput(address) == nil:
	case hasScheme:
		return nil, errors.New("a URL must begin with postgres://, mysql://, s3:// or https://; " +
			"give a SQLite database or any other file by its path")
	case strings.Contains(address, "password="):
		return nil, errors.New("write a database as a URL, such as postgres://user:password@host:5432/name")
	}
	if storage.IsS3(address) && hasUser(address) {
		return nil, errors.New("an s3:// path holds no keys; write s3://bucket/key, " +
			"and set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	l := &Location{Address: address, Shown: storage.Show(address)}
	if storage.IsWeb(address) && strings.Contains(l.Shown, "@") && strings.Contains(authorityOf(address), ":") {
		l.Shown = scheme + "://…/" + path.Base(l.Shown[strings.LastIndex(l.Shown, "@")+1:]) // a password with a slash
	}
	_, ending := splitName(l.Shown)
	l.Format, l.Delimiter = endings[ending].format, endings[ending].delimiter
	if l.Format == SQL && (!l.IsLocal() || isCompressed(l.Shown)) {
		return nil, fmt.Errorf("%s: a SQLite database must be a plain file on this machine; download or unpack it", l)
	}
	return l, nil
}

func authorityOf(address string) string {
	_, rest, _ := strings.Cut(address, "://")
	authority, _, _ := strings.Cut(rest, "/")
	return authority
}

func hasUser(address string) bool { return strings.ContainsAny(authorityOf(address), ":@") }

func isCompressed(name string) bool {
	return slices.Contains([]string{".gz", ".zst"}, strings.ToLower(path.Ext(name)))
}

// splitName returns the last part of a path without its endings, and the ending that tells the format.
func splitName(name string) (stem, ending string) {
	stem = path.Base(filepath.ToSlash(name))
	if isCompressed(stem) {
		stem = strings.TrimSuffix(stem, path.Ext(stem))
	}
	ending = path.Ext(stem)
	return strings.TrimSuffix(stem, ending), strings.ToLower(ending)
}

// String is for messages.
func (l *Location) String() string { return l.Shown }

// SetFormat takes an ending without its dot, for a file whose name does not tell.
func (l *Location) SetFormat(name string) error {
	k, known := endings["."+strings.ToLower(name)]
	if !known || k.format == SQL {
		return fmt.Errorf("it takes csv, tsv, json, jsonl, parquet or xlsx, not %q", name)
	}
	if l.Format != "" && k != (kind{l.Format, l.Delimiter}) {
		return fmt.Errorf("the name %s stands for another format; leave the flag out, or change the name", l)
	}
	l.Format, l.Delimiter = k.format, k.delimiter
	return nil
}

// IsSecret reports whether the address has a password, or a query that may be one.
func (l *Location) IsSecret() bool {
	return l.Address != l.Shown && (l.server != nil || strings.ContainsAny(l.Address, "@?"))
}

// IsDatabase reports whether it has tables.
func (l *Location) IsDatabase() bool { return l.Format == SQL }

// IsLocal reports whether it is a path on this machine.
func (l *Location) IsLocal() bool { return storage.IsLocal(l.Address) && l.Address != Stdio }

// IsArchive reports whether it names zip archives.
func (l *Location) IsArchive() bool { return strings.EqualFold(path.Ext(l.Shown), ".zip") }

// Stem returns the name of a file without its endings, and that of a glob up to its first wildcard.
func (l *Location) Stem() string {
	stem, ending := splitName(l.Shown)
	if ending == ".zip" {
		if inner, ending := splitName(stem); endings[ending].format != "" {
			stem = inner
		}
	}
	if at := strings.IndexAny(stem, "*?"); at >= 0 {
		return strings.TrimRight(stem[:at], "-_. ")
	}
	if l.Address == Stdio {
		return ""
	}
	return stem
}

// Identity is the same for the usual spellings of one place, whoever signs in to it.
func (l *Location) Identity() string {
	switch {
	case l.server != nil:
		return l.server.identity
	case l.IsLocal():
		absolute, _ := filepath.Abs(l.Address)
		return cmp.Or(absolute, l.Address)
	}
	return l.Shown
}
