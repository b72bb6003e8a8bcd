package postgres

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/millrace/millrace/internal/base/confine"
	"github.com/millrace/millrace/policy"
)

var errBadURL = errors.New("the database's URL is not valid; write it as postgres://user:password@host:5432/name, " +
	"with characters such as @, / and # in the password percent-encoded")

const connectTimeout = 10 * time.Second

// Open opens a postgres:// URL. The fence may be nil. No error repeats a password.
func Open(address string, fence *confine.Fence) (*sql.DB, error) {
	config, err := parseURL(address, fence)
	if err != nil {
		return nil, policy.Permanent(err)
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	// For the statements that run in no transaction. PgBouncer keeps track of these.
	config.RuntimeParams["client_encoding"], config.RuntimeParams["TimeZone"] = "UTF8", "UTC"
	config.DefaultQueryExecMode = pgx.QueryExecModeDescribeExec
	return stdlib.OpenDB(*config), nil
}

// fileKeys are the parameters of a PostgreSQL URL that name a file.
var fileKeys = []string{"passfile", "sslcert", "sslkey", "sslrootcert"}

// parseURL checks the files that a URL names before the driver reads them.
// The driver then takes only the keys that were seen here, and their checked values.
func parseURL(address string, fence *confine.Fence) (*pgx.ConnConfig, error) {
	var options pgx.ParseConfigOptions
	if fence != nil {
		options.ConnStringAllowedKeys = []string{"host", "port", "user", "password", "database"}
		for key, value := range parameters(address) {
			if key == "servicefile" {
				return nil, errors.New("a servicefile may name any other file, so it is refused where files are confined; " +
					"put its settings in the URL")
			}
			options.ConnStringAllowedKeys = append(options.ConnStringAllowedKeys, key)
			if !slices.Contains(fileKeys, key) {
				continue
			}
			if value != "" && (key != "sslrootcert" || value != "system") {
				var err error
				value, err = fence.Path("", value)
				if err != nil {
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
