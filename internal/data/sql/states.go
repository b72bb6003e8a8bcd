package sql

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/millrace/millrace/internal/base/jobstate"
	"github.com/millrace/millrace/internal/data/sql/dialect"
	"github.com/millrace/millrace/policy"
)

// States is the [jobstate.Store] in the table that has a database's checkpoints.
type States struct {
	DB   *sql.DB
	Home Home
}

// A state's frame may be longer than a server takes at once. It is cut into rows, whose numbers differ in their low bits.
const (
	partBits = 10
	partSize = 2 << 20
)

// OpenState implements [jobstate.Store].
func (s States) OpenState(ctx context.Context, key, holder string) (jobstate.Log, error) {
	db, err := connectToWrite(ctx, s.DB)
	if err != nil {
		return nil, err
	}
	release, err := db.hold(ctx, key)
	if errors.Is(err, jobstate.ErrHeld) && holder != "" && s.isLastHolder(ctx, db, key, holder) {
		release, err = func() {}, nil // an earlier attempt of the step has stalled, and is now cut off
	}
	if err != nil {
		return nil, err
	}
	l, err := db.openLog(ctx, key, holder, s.Home)
	if err != nil {
		release()
		return nil, err
	}
	return &stateLog{l, release}, nil
}

// hold waits a moment, since a server takes that to notice that the last holder was killed.
func (db database) hold(ctx context.Context, key string) (release func(), _ error) {
	c, err := db.begin(ctx, db.syntax.BeginRead)
	if err != nil {
		return nil, err
	}
	const tries, pause = 20, 25 * time.Millisecond
	var isHeld bool
	for range tries {
		if isHeld, release, err = db.dialect.TryHold(ctx, c, key); isHeld || err != nil {
			break
		}
		time.Sleep(pause)
	}
	switch {
	case err != nil:
	case !isHeld:
		err = jobstate.ErrHeld
	case release != nil:
	case db.Stats().MaxOpenConnections == 1:
		err = policy.Permanent(errors.New("this database needs a connection of its own to hold a state; allow one more with SetMaxOpenConns"))
	default:
		return func() { end(c, "ROLLBACK") }, nil
	}
	end(c, "ROLLBACK")
	return release, err
}

func (s States) isLastHolder(ctx context.Context, db database, key, holder string) bool {
	l, mark := &log{session: session{db: db}, job: key}, []byte(nil)
	err := db.transact(ctx, db.syntax.BeginRead, func(c dialect.Conn) (err error) {
		if l.table, err = db.findHome(ctx, c, s.Home, key); err == nil {
			mark, err = l.holderIn(ctx, c, "")
		}
		return err
	})
	return err == nil && bytes.HasSuffix(mark, []byte(holder))
}

// ReadStates implements [jobstate.Store].
func (s States) ReadStates(ctx context.Context) (logs [][][]byte, _ error) {
	db, err := connect(ctx, s.DB)
	if err != nil {
		return nil, err
	}
	type row struct {
		job string
		part
	}
	var rows []row
	err = db.transact(ctx, db.syntax.BeginRead, func(c dialect.Conn) error {
		table, err := db.findHome(ctx, c, s.Home, "")
		if err != nil {
			return err
		}
		if found, err := db.dialect.Describe(ctx, c, table); found == nil {
			return err
		}
		query := db.bind("SELECT job, seq, frame FROM %s WHERE job LIKE ? AND seq > 0 ORDER BY job, seq", table)
		scan := func(rows *sql.Rows, r *row) error { return rows.Scan(&r.job, &r.seq, &r.data) }
		rows, err = dialect.Collect(ctx, c, scan, query, jobstate.KeyPrefix+"%")
		return err
	})
	var parts []part
	for i, r := range rows {
		parts = append(parts, r.part)
		if i == len(rows)-1 || rows[i+1].job != r.job {
			logs, parts = append(logs, joinParts(parts)), nil
		}
	}
	return logs, classify(err)
}

// A part is a row of a log.
type part struct {
	seq  uint64
	data []byte
}

func joinParts(parts []part) (frames [][]byte) {
	for _, p := range parts {
		if p.seq%(1<<partBits) == 0 || frames == nil {
			frames = append(frames, p.data)
		} else {
			frames[len(frames)-1] = append(frames[len(frames)-1], p.data...)
		}
	}
	return frames
}

type stateLog struct {
	*log
	release func()
}

func (l *stateLog) Frames(context.Context) iter.Seq2[[]byte, error] {
	return yieldFrames(joinParts(l.parts))
}

func (l *stateLog) Append(ctx context.Context, seq uint64, frame []byte, full bool) error {
	if len(frame) > partSize<<partBits {
		return policy.Permanent(fmt.Errorf("the state has grown to %d MB; choose a cursor that fewer rows share", len(frame)>>20))
	}
	var parts []part
	for data := range slices.Chunk(frame, partSize) {
		parts = append(parts, part{seq<<partBits + uint64(len(parts)), data})
	}
	return l.appendParts(ctx, parts, full)
}

func (l *stateLog) Close() error {
	defer l.release()
	return l.log.Close()
}
