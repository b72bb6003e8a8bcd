package schedule

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/base/plainjson"
	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
	"github.com/millrace/millrace/workflow"
)

// maxName leaves room for the slot in a run's id.
const maxName = 200

// Add schedules a stored or registered workflow. If the very same schedule
// exists, it returns that one as it stands.
func (s *Scheduler) Add(ctx context.Context, spec Spec) (Schedule, error) {
	switch {
	case s.timetable == nil:
		return Schedule{}, errNoTimetable
	case spec.Workflow == "":
		return Schedule{}, fault.Invalid.Errorf(`a schedule needs a "workflow", the name of one that is defined`)
	}
	checkInputs, err := s.catalog.InputCheck(ctx, spec.Workflow)
	if err != nil {
		return Schedule{}, err
	}
	return s.add(ctx, spec, checkInputs, func() error { return nil })
}

// AddFile defines a workflow and schedules it. A schedule that is refused
// defines nothing, since a new version changes what other schedules run.
func (s *Scheduler) AddFile(
	ctx context.Context, spec Spec, file workflow.Definition, checkInputs func(json.RawMessage) error,
) (Schedule, error) {
	if s.timetable == nil {
		return Schedule{}, errNoTimetable
	}
	spec.Workflow = file.Name()
	return s.add(ctx, spec, checkInputs, func() error {
		_, err := s.engine.Define(ctx, file)
		return err
	})
}

func (s *Scheduler) add(
	ctx context.Context, spec Spec, checkInputs func(json.RawMessage) error, define func() error,
) (Schedule, error) {
	e, err := s.newEntry(spec)
	if err == nil {
		err = checkInputs(e.Inputs)
	}
	if err != nil {
		return Schedule{}, fault.Invalid.Mark(err)
	}
	e.Dir = s.catalog.Dir()
	for {
		old, err := s.find(ctx, e.Name)
		switch {
		case errors.Is(err, workflow.ErrNotFound):
			err = define()
			if err == nil {
				err = s.save(ctx, e)
			}
			if !errors.Is(err, journal.ErrChanged) {
				return e.view(s.now()), err
			}
		case err != nil:
			return Schedule{}, err
		case old.isDeclared():
			return Schedule{}, fault.Conflict.Errorf("schedule %q: %w by one that a Go program declares; choose another name",
				e.Name, ErrTaken)
		case old.Dir != e.Dir || !reflect.DeepEqual(old.Spec, e.Spec):
			return Schedule{}, fault.Conflict.Errorf("schedule %q: %w by one that runs %s at %q "+
				"(%s, catch-up %s, overlap %s) in %s with the inputs %.200s; "+
				"edit or remove that one, or choose another name",
				e.Name, ErrTaken, old.Workflow, old.Cron, old.TZ, old.CatchUp, old.Overlap, old.Dir, old.Inputs)
		default:
			return s.show(ctx, old), define()
		}
	}
}

// newEntry fills in the defaults, and spells equal schedules alike.
func (s *Scheduler) newEntry(spec Spec) (e entry, err error) {
	spec.Name, spec.TZ = cmp.Or(spec.Name, spec.Workflow), cmp.Or(spec.TZ, "Local")
	spec.CatchUp = cmp.Or(spec.CatchUp, catchUpNone)
	spec.Overlap = cmp.Or(spec.Overlap, overlapSkip)
	spec.Cron = strings.Join(strings.Fields(spec.Cron), " ")
	if spec.TZ == "Local" {
		spec.TZ = localZone()
	}
	if name := spec.Name; len(name) > maxName || strings.Trim(name, ". ") == "" || !utf8.ValidString(name) ||
		strings.ContainsAny(name, `/\`+core.ChildMark) || strings.ContainsFunc(name, unicode.IsControl) {
		return e, fmt.Errorf("%.40q cannot be a schedule's name; give one of up to %d bytes that is more "+
			"than dots and spaces, without slashes, %q or control characters", name, maxName, core.ChildMark)
	}
	spec.Inputs, err = canonical(spec.Inputs)
	if err != nil {
		return e, fmt.Errorf("the inputs are not JSON: %w", err)
	}
	now := s.now().UTC().Truncate(time.Second)
	e.record = record{Format: addedFormat, Spec: spec, CreatedAt: now, Seen: now}
	err = cmp.Or(backend.CheckSize("the input", spec.Inputs), e.compile())
	return e, err
}

func canonical(inputs json.RawMessage) (json.RawMessage, error) {
	if len(inputs) == 0 {
		return json.RawMessage("{}"), nil
	}
	value, err := plainjson.Decode(inputs)
	if value == nil {
		value = struct{}{}
	}
	if err != nil {
		return nil, err
	}
	return plainjson.Encode(value)
}
