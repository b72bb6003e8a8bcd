package temporal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

// A listed run is as its latest execution has it.
type listed struct {
	journal.Record
	started    time.Time
	executions []*commonpb.WorkflowExecution
}

// scan returns the queue's runs that meet a condition, newest first, and the namespace.
// It uses only the search attributes that every server has. Those of the
// server's later pages closed no later than the time given to enough.
func (d *driver) scan(
	ctx context.Context, condition string, enough func(map[string]*listed, core.Time) bool,
) ([]*listed, string, error) {
	request := &workflowservice.ListWorkflowExecutionsRequest{
		PageSize: 250, Query: "TaskQueue = '" + d.queue + "'" + condition,
	}
	runs := map[string]*listed{}
	for {
		page, err := d.client.ListWorkflow(ctx, request) // which fills in the namespace
		if err != nil {
			return nil, "", err
		}
		var last *workflowpb.WorkflowExecutionInfo
		for _, info := range page.GetExecutions() {
			last = info
			memo := info.GetMemo().GetFields()[memoKey]
			if memo == nil {
				continue
			}
			s, err := unpack[summary](d.converter, memo)
			if err != nil {
				return nil, "", err
			}
			run := cmp.Or(runs[s.ID], &listed{})
			runs[s.ID] = run
			run.executions = append(run.executions, info.GetExecution())
			if started := info.GetStartTime().AsTime(); started.After(run.started) {
				run.started = started
				run.Record = s.record(info)
			}
		}
		request.NextPageToken = page.GetNextPageToken()
		if len(request.NextPageToken) == 0 ||
			enough != nil && last.GetCloseTime() != nil && enough(runs, core.TimeOf(last.GetCloseTime().AsTime())) {
			break
		}
	}
	sorted := slices.SortedFunc(maps.Values(runs), func(a, b *listed) int { return newestFirst(&a.Header, &b.Header) })
	return sorted, request.GetNamespace(), nil
}

func newestFirst(a, b *journal.Header) int {
	return cmp.Or(cmp.Compare(b.Created, a.Created), cmp.Compare(b.ID, a.ID))
}

func (s summary) record(info *workflowpb.WorkflowExecutionInfo) journal.Record {
	r := journal.Record{Header: s.Header, Workflow: s.Workflow, Version: s.Version, State: s.State}
	switch status := info.GetStatus(); {
	case status == enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING, status == enumspb.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW:
		r.Live = !r.State.Finished()
		return r
	case status == enumspb.WORKFLOW_EXECUTION_STATUS_COMPLETED:
		r.State = core.Succeeded
	case !r.State.Finished() && status != enumspb.WORKFLOW_EXECUTION_STATUS_FAILED: // see [reader.cutOff]
		r.State = core.Aborted
	}
	r.Ended = core.TimeOf(info.GetCloseTime().AsTime())
	return r
}

// plainName matches what can stand in a query as it is.
var plainName = regexp.MustCompile(`^[\w .-]+$`)

func (d *driver) List(ctx context.Context, q journal.Query) ([]journal.Record, error) {
	return during(ctx, d, func(ctx context.Context) (records []journal.Record, _ error) {
		var condition string
		if plainName.MatchString(q.Workflow) {
			condition = " AND WorkflowType = '" + q.Workflow + "'"
		}
		if len(q.States) > 0 && !slices.ContainsFunc(q.States, core.State.Finished) {
			condition += " AND ExecutionStatus = 'Running'"
		}
		var before *journal.Header
		if q.Before != "" {
			r, err := d.read(ctx, q.Before)
			if errors.Is(err, journal.ErrNotFound) {
				return nil, nil
			} else if err != nil {
				return nil, err
			}
			before = &r.launch.Header
		}
		wanted := func(run *listed) bool {
			return q.Matches(&run.Record) && (before == nil || newestFirst(before, &run.Header) < 0)
		}
		runs, _, err := d.scan(ctx, condition, func(runs map[string]*listed, closed core.Time) bool {
			newer := 0
			for _, run := range runs {
				if run.Created > closed && wanted(run) {
					newer++
				}
			}
			return q.Limit > 0 && newer >= q.Limit
		})
		for _, run := range runs {
			if wanted(run) && (q.Limit <= 0 || len(records) < q.Limit) {
				records = append(records, run.Record)
			}
		}
		return records, err
	})
}

// Prune asks the server to delete executions, which it does in its own time.
func (d *driver) Prune(ctx context.Context, before core.Time) ([]string, error) {
	return during(ctx, d, func(ctx context.Context) ([]string, error) {
		runs, namespace, err := d.scan(ctx, "", nil)
		if err != nil {
			return nil, err
		}
		var pruned []string
		doomed := map[string]bool{}
		for _, run := range runs {
			if run.Parent != "" || !run.State.Finished() || run.Ended == 0 || run.Ended >= before {
				continue
			}
			// The list may not show a retry yet.
			if r, err := d.read(ctx, run.ID); err == nil && r.closed {
				doomed[run.ID] = true
			} else if err != nil && !errors.Is(err, journal.ErrNotFound) {
				return nil, fmt.Errorf("run %s: %w", run.ID, err)
			}
		}
		for _, run := range runs { // children are newer, so none outlives its parent
			top, _, _ := strings.Cut(run.ID, core.ChildMark)
			if !doomed[top] {
				continue
			}
			if err := d.remove(ctx, namespace, run); err != nil {
				return pruned, fmt.Errorf("deleting run %s: %w", run.ID, err)
			}
			if top == run.ID {
				pruned = append(pruned, top)
			}
		}
		return pruned, nil
	})
}

func (d *driver) remove(ctx context.Context, namespace string, run *listed) error {
	if d.dir != "" {
		if err := os.RemoveAll(d.checkpointsOf(run.ID)); err != nil {
			return err
		}
	}
	for _, execution := range run.executions {
		request := &workflowservice.DeleteWorkflowExecutionRequest{Namespace: namespace, WorkflowExecution: execution}
		_, err := d.client.WorkflowService().DeleteWorkflowExecution(ctx, request)
		if err != nil && !is[*serviceerror.NotFound](err) {
			return err
		}
	}
	return nil
}
