package rowsql

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"modernc.org/sqlite"

	"github.com/millrace/millrace/internal/base/confine"
)

var errBadURL = errors.New("the database's URL is not valid; write it as postgres://user:password@host:5432/name, with characters such as @, / and # in the password percent-encoded")

// fileKeys are the parameters of a PostgreSQL URL that name a file.
var fileKeys = []string{"passfile", "sslcert", "sslkey", "sslrootcert"}

// parsePostgres checks the files that a URL names before the driver reads them.
// The driver then takes only the keys that were seen here, and their checked values.
func parsePostgres(address string, fence *confine.Fence) (*pgx.ConnConfig, error) {
	var options pgx.ParseConfigOptions
	if fence != nil {
		options.ConnStringAllowedKeys = []string{"host", "port", "user", "password", "database"}
		for key, value := range parameters(address) {
			if key == "servicefile" {
				return nil, errors.New("a servicefile may name any other file, so it is refused where files are confined; put its settings in the URL")
			}
			options.ConnStringAllowedKeys = append(options.ConnStringAllowedKeys, key)
			if !slices.Contains(fileKeys, key) {
				continue
			}
			if value != "" && (key != "sslrootcert" || value != "system") {
				var err error
				if value, err = fence.Path("", value); err != nil {
					return nil, fmt.Errorf("%s in the database's URL: %w", key, err)
				}
			}
			address = strings.TrimSuffix(address, "&") + "&" + key + "=" + strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
		}
	}
	config, err := pgx.ParseConfigWithOptions(address, options)
	if err != nil {
		return nil, errBadURL
	}
	return config, nil
}

// parameters reads a URL's query by PostgreSQL's rules, which are not those of package url.
func parameters(address string) map[string]string {
	_, rest, _ := strings.Cut(address, "://")
	if i := strings.IndexAny(rest, "@/"); i >= 0 {
		rest = rest[i+1:]
	}
	_, query, _ := strings.Cut(rest, "?")
	decode := func(text string) string {
		text, _ = url.PathUnescape(strings.Trim(text, " ")) // the driver reports a bad escape
		return text
	}
	found := map[string]string{}
	for pair := range strings.SplitSeq(query, "&") {
		if key, value, ok := strings.Cut(pair, "="); ok {
			found[decode(key)] = decode(value)
		}
	}
	return found
}

// A fencedSQLite makes connections whose statements reach no file beyond the fence.
type fencedSQLite struct {
	driver.Connector
	fence *confine.Fence
}

func (f fencedSQLite) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := f.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	if err := conn.(sqlite.AuthorizerRegisterer).RegisterAuthorizer(f.authorize); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

func (f fencedSQLite) authorize(action sqlite.AuthorizerActionCode, name, _, _, _ string) sqlite.AuthorizerReturnCode {
	if action == sqlite.AuthAttach && !f.mayAttach(name) || action == sqlite.AuthPragma && strings.HasSuffix(strings.ToLower(name), "_store_directory") {
		return sqlite.AuthorizerDeny
	}
	return sqlite.AuthorizerOK
}

// mayAttach also judges VACUUM INTO, which attaches its file. A computed name arrives empty.
func (f fencedSQLite) mayAttach(name string) bool {
	if name == "" || strings.HasPrefix(name, "file:") || strings.Contains(name, "..") {
		return false
	}
	return name == ":memory:" || f.fence.Check(name) == nil
}
