package sql

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/millrace/millrace/internal/base/jobstate"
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
		if to.Checkpoints != "" && len(targets) > 0 && cmp.Or(homeOf(targets).Table, to.Checkpoints) != to.Checkpoints {
			return nil, nil, policy.Permanent(errors.New("a step keeps its checkpoints in one table; give each output the same checkpoints"))
		}
		db, targets = own, append(targets, to.Target)
	}
	return db, targets, nil
}

func (s *sqlSink) Store(_ context.Context, j *pipeline.Job) (stream.Store, error) {
	db, targets, err := s.exactTables(j, true)
	if db == nil {
		return nil, err
	}
	return store{db, homeOf(targets)}, nil
}

func (s *sqlSink) States(_ context.Context, j *pipeline.Job) (jobstate.Store, error) {
	db, targets, err := s.exactTables(j, true)
	if db == nil {
		return nil, err
	}
	return sqlio.States{DB: db, Home: homeOf(targets)}, nil
}

// homeOf goes by the first target that names a table for checkpoints, or else by the first.
func homeOf(targets []sqlio.Target) sqlio.Home {
	return targets[max(slices.IndexFunc(targets, func(t sqlio.Target) bool { return t.Checkpoints != "" }), 0)].Home()
}

type store struct {
	db   *sql.DB
	home sqlio.Home
}

func (s store) OpenLog(ctx context.Context, name string) (stream.Log, error) {
	return sqlio.OpenLog(ctx, s.db, name, s.home)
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
	left := sqlio.Leftovers{Origin: past.Origin, Jobs: past.Jobs, Stage: pipeline.SinkName, Targets: targets}
	if db != nil {
		left.Home = homeOf(targets)
	}
	return db, left, err
}

var (
	_ pipeline.LogKeeper = (*sqlSink)(nil)
	_ pipeline.Cleaner   = (*sqlSink)(nil)
)
