package sql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/millrace/millrace/internal/data/pipeline"
	sqlio "github.com/millrace/millrace/internal/data/sql"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

// exactTables returns the step's tables that are written exactly once, and their
// database, which keeps its checkpoints. The first answers for all: for the others, the database is nil.
func (s *sqlSink) exactTables(j *pipeline.Job, create bool) (db *sql.DB, targets []sqlio.Target, err error) {
	exact := slices.DeleteFunc(pipeline.SinksOf[*sqlSink](j.Plan), func(to *sqlSink) bool { return to.AtLeastOnce })
	if len(exact) == 0 || exact[0] != s {
		return nil, nil, nil
	}
	for _, to := range exact {
		own, err := open(j, to.database, create)
		if err != nil {
			return nil, nil, err
		}
		if db != nil && own != db {
			return nil, nil, policy.Permanent(fmt.Errorf("the table %q is in a second database, "+
				"and a step commits exactly once only in one; give it a step of its own, or at_least_once: true", to.Table))
		}
		db, targets = own, append(targets, to.Target)
	}
	return db, targets, nil
}

func (s *sqlSink) Store(_ context.Context, j *pipeline.Job) (stream.Store, error) {
	db, _, err := s.exactTables(j, true)
	if db == nil {
		return nil, err
	}
	return store{db}, nil
}

type store struct{ db *sql.DB }

func (s store) OpenLog(ctx context.Context, name string) (stream.Log, error) {
	return sqlio.OpenLog(ctx, s.db, name)
}

func (s *sqlSink) Release(ctx context.Context, j *pipeline.Job, past pipeline.Past) error {
	db, left, err := s.leftovers(j, past)
	if db == nil {
		return err
	}
	return left.Remove(ctx, db)
}

func (s *sqlSink) Abandon(ctx context.Context, j *pipeline.Job, past pipeline.Past) error {
	db, left, err := s.leftovers(j, past)
	if db == nil {
		return err
	}
	return left.Abandon(ctx, db)
}

// leftovers returns no database if there is nothing for this sink to remove.
func (s *sqlSink) leftovers(j *pipeline.Job, past pipeline.Past) (*sql.DB, sqlio.Leftovers, error) {
	db, targets, err := s.exactTables(j, false)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return db, sqlio.Leftovers{Origin: past.Origin, Jobs: past.Jobs, Stage: pipeline.SinkName, Targets: targets}, err
}

var (
	_ pipeline.LogKeeper = (*sqlSink)(nil)
	_ pipeline.Cleaner   = (*sqlSink)(nil)
)
