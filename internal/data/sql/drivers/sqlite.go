package drivers

import (
	"context"
	"database/sql/driver"
	"errors"
	"strings"

	"modernc.org/sqlite"

	"github.com/millrace/millrace/internal/base/confine"
)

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
	movesFiles := action == sqlite.AuthPragma && strings.HasSuffix(strings.ToLower(name), "_store_directory")
	if movesFiles || action == sqlite.AuthAttach && !f.mayAttach(name) {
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
