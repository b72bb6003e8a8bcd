package sqlite

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/internal/data/sql/encoded"
)

// A loader loads by a prepared INSERT for each row.
type loader struct {
	insert string
	isText []bool // of each column
}

func (sqlite) NewLoader(load dialect.Load) dialect.Loader {
	l := &loader{}
	var params []string
	for _, column := range load.Columns {
		declared := strings.ToUpper(column.Type)
		isText := strings.Contains(declared, "TEXT") || strings.Contains(declared, "CHAR") || strings.Contains(declared, "CLOB")
		l.isText, params = append(l.isText, isText), append(params, "?")
	}
	l.insert = fmt.Sprintf("INSERT INTO %s (%s) VALUES (%s)%s",
		load.Table, dialect.List("%s", dialect.Names(load.Columns)), strings.Join(params, ", "), load.OnConflict())
	return l
}

func (l *loader) Load(ctx context.Context, conn *sql.Conn, rows [][]byte) error {
	statement, err := conn.PrepareContext(ctx, l.insert)
	if err != nil {
		return err
	}
	defer statement.Close()
	quick := context.WithoutCancel(ctx) // or the driver starts a goroutine for each row
	args := make([]any, 0, len(l.isText))
	for _, row := range rows {
		args = args[:0]
		for kind, text := range encoded.Cells(row) {
			args = append(args, encoded.Argument(kind, text, l.isText[len(args)]))
		}
		if _, err := statement.ExecContext(quick, args...); err != nil {
			return err
		}
	}
	return ctx.Err()
}
