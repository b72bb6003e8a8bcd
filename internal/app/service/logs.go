package service

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/steplog"
)

// The lines in a page of a log.
const (
	UsualLogLines = 1000
	MostLogLines  = 10_000
)

// A LogQuery asks for a page of what the steps of a run and of its descendants have printed and logged.
type LogQuery struct {
	Run string
	// Step, unless it is empty, selects a step with the turns of its loop and all that is nested in it.
	// It may leave out the steps around it and the numbers of turns, and "outer~inner" reaches into a child run.
	Step string
	// Cursor is the Next of an earlier page, or empty for the start.
	Cursor string
	// Limit is 0 for [UsualLogLines]. A page has no more than [MostLogLines], and ends early after 1 MiB of text.
	Limit int
}

// A LogLine is masked, and has no control character but tabs.
type LogLine struct {
	Time time.Time `json:"time"`
	// Step is the full id, or for a step of a child run the path to it, such as "billing~charge".
	// The mark where the log of the whole run was cut has no step, and the attempt 0.
	Step    string `json:"step"`
	Attempt int    `json:"attempt"`
	// Round is 0 unless a retry has had the step begin anew. It is then 2 or more, as in the id of its child run.
	Round int `json:"round,omitempty"`
	// Stream is stdout, stderr, log, or cut for a mark that stands for lines which were left out.
	Stream string `json:"stream"`
	// Level is debug, info, warning or error in the stream log, and otherwise empty.
	Level string `json:"level,omitempty"`
	Text  string `json:"text"`
}

// A LogPage has lines in the order in which they came.
type LogPage struct {
	Lines []LogLine `json:"lines"`
	// Next is the cursor after these lines. It stays good when the run is resumed or retried.
	Next string `json:"next"`
	// More says that further lines are there already.
	More bool `json:"more"`
	// Live says that further lines can come: the run has not ended, and is neither suspended nor interrupted.
	Live bool `json:"live"`
}

// Logs returns a page of a run's log, whichever process is writing it.
func (s *Service) Logs(ctx context.Context, q LogQuery) (*LogPage, error) {
	if q.Limit < 0 {
		return nil, fault.Invalid.Errorf("the limit is a count of lines, or 0 for %d, not %d", UsualLogLines, q.Limit)
	}
	engine := (*backend.Engine)(s.Engine)
	// The state comes first: a run that has ended by then has all its lines in the log.
	run, err := engine.Driver().Run(q.Run).Inspect(ctx)
	if err != nil {
		return nil, fmt.Errorf("run %s: %w", q.Run, err)
	}
	isLive, err := isAtWork(ctx, engine.Driver(), run)
	if err != nil {
		return nil, fmt.Errorf("run %s: %w", q.Run, err)
	}
	if err := checkStepPath(ctx, engine.Driver(), run, q.Step); err != nil {
		return nil, err
	}
	log, err := engine.Log(q.Run)
	if err != nil {
		return nil, err
	}
	found, err := steplog.Read(log, steplog.Query{
		Cursor: q.Cursor, Since: run.Created, Limit: min(cmp.Or(q.Limit, UsualLogLines), MostLogLines),
		Wants: func(source steplog.Source) bool {
			path, isWithin := pathFrom(q.Run, source)
			if source.Round > 0 {
				path = fmt.Sprint(path, "@", shownRound(source))
			}
			return isWithin && selectsPath(q.Step, path)
		},
	})
	if err != nil {
		return nil, fmt.Errorf("the log of run %s: %w", q.Run, err)
	}
	page := &LogPage{Lines: make([]LogLine, len(found.Lines)), Next: found.Next, More: found.IsFull, Live: isLive}
	for i, line := range found.Lines {
		path, _ := pathFrom(q.Run, line.Source)
		page.Lines[i] = LogLine{line.Time.Std(), path, line.Attempt, shownRound(line.Source), line.Stream, line.Level, line.Text}
	}
	return page, nil
}

func shownRound(source steplog.Source) int {
	if source.Round == 0 {
		return 0
	}
	return source.Round + 1
}

func isAtWork(ctx context.Context, driver backend.Driver, run *backend.Snapshot) (bool, error) {
	if run.Run.Ended() || !run.Live {
		return false, nil
	}
	if run.State != core.Suspended {
		return true, nil
	}
	isResting, err := backend.Resting(ctx, driver, run.ID)
	return !isResting, err
}

// pathFrom returns the way from a run to a step, if that is its own or a descendant's.
func pathFrom(run string, step steplog.Source) (path string, isWithin bool) {
	path, isWithin = strings.CutPrefix(step.Run+ChildMark+step.Step, run+ChildMark)
	if !isWithin {
		return "", false
	}
	return path, true
}
