package sqldb

import (
	"bytes"
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/millrace/millrace/internal/base/jsontype"
	sqlio "github.com/millrace/millrace/internal/data/sql"
	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/policy"
)

// A TxOption configures [Tx].
type TxOption func(*txSettings)

type txSettings struct {
	name, table string
	isolation   sql.IsolationLevel
}

// TxName tells the transactions of one step apart. A name must stand for the same work in every attempt.
func TxName(name string) TxOption { return func(s *txSettings) { s.name = name } }

// Isolation sets the transaction's level. The default is the database's.
func Isolation(level sql.IsolationLevel) TxOption { return func(s *txSettings) { s.isolation = level } }

// RecordsIn names the table of records, such as "app.transactions", in place of millrace_transactions.
// Do not change it while runs are unfinished: they would not find their records, and would write again.
func RecordsIn(table string) TxOption { return func(s *txSettings) { s.table = table } }

func txSettingsOf(opts []TxOption) (s txSettings) {
	for _, opt := range opts {
		opt(&s)
	}
	return s
}

// Tx calls f in a transaction that commits exactly once for the calling workflow step. The writes and a
// record of the result commit together, and a later attempt of the step gets that result without a call of f.
//
// If f returns an error or panics, all is rolled back and nothing is recorded. After a deadlock or a
// serialization failure f is called again, so it should act only through tx, and wrap errors with %w.
// It must not commit or roll back. The result must survive JSON, as a step's must, and is returned as JSON gives it back.
//
// A step's second transaction needs a [TxName]. The records stay until [PruneTx] removes them.
func Tx[O any](ctx context.Context, db *sql.DB, f func(context.Context, *sql.Tx) (O, error), opts ...TxOption) (O, error) {
	var none O
	settings := txSettingsOf(opts)
	env := backend.EnvOf(ctx)
	if err := checkCaller(ctx, env); err != nil {
		return none, policy.Permanent(err)
	}
	if err := jsontype.Check(reflect.TypeFor[O]()); err != nil {
		return none, unrecordable(err)
	}
	giveBack, err := takeName(env, settings.name)
	if err != nil {
		return none, policy.Permanent(err)
	}
	var recorded []byte
	defer func() {
		if recorded == nil { // the step may try the same transaction again
			giveBack()
		}
	}()

	if err := backend.AwaitRecord(ctx, env); err != nil && ctx.Err() == nil {
		return none, err
	}
	id := sha256.Sum256([]byte(env.IdempotencyKey() + settings.name))
	once := sqlio.Once{ID: fmt.Sprintf("%x", id[:16]), Table: settings.table, Isolation: settings.isolation}
	once.Work = func(tx *sql.Tx) ([]byte, error) {
		result, err := f(context.WithValue(ctx, withinTx{}, true), tx)
		if err != nil {
			return nil, err
		}
		return encodeResult(env, result)
	}
	recorded, err = once.Run(ctx, db)
	if err != nil {
		return none, err
	}
	result, err := decodeResult[O](recorded)
	if err != nil {
		return none, policy.Permanent(fmt.Errorf("the transaction has committed in an earlier attempt, with a result "+
			"that is no %v; retry the run with the type that it had then: %w", reflect.TypeFor[O](), err))
	}
	return result, nil
}

// encodeResult refuses, before the commit, what the journal or a later attempt would refuse after it.
func encodeResult[O any](env backend.Env, result O) ([]byte, error) {
	data, err := json.Marshal(&result) // by pointer, to reach methods on *O
	if err != nil {
		return nil, unrecordable(err)
	}
	_, err = decodeResult[O](data)
	if err := errors.Join(err, jsontype.CheckValue(&result), backend.CheckResultSize(env, "it", data)); err != nil {
		return nil, unrecordable(err)
	}
	return data, nil
}

func unrecordable(err error) error {
	return policy.Permanent(fmt.Errorf("the transaction's result cannot be recorded, so nothing is committed: %w", err))
}

func decodeResult[O any](data []byte) (result O, err error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber() // a float64 would lose the digits of a large integer
	err = decoder.Decode(&result)
	return result, err
}

// PruneTx removes the records of the transactions that began before a time, and returns their number.
// A step whose record is gone would write again, so choose a time before the start of any run that
// may still be resumed or retried. Of the options only [RecordsIn] counts.
func PruneTx(ctx context.Context, db *sql.DB, before time.Time, opts ...TxOption) (int, error) {
	removed, err := sqlio.PruneResults(ctx, db, txSettingsOf(opts).table, before)
	return int(removed), err
}
