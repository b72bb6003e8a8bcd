package service

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/base/suggest"
	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/workflow"
)

// selectsPath reports whether a user's name for a step takes in the step at a path. An empty name takes in all.
func selectsPath(name, path string) bool {
	if name == "" {
		return true
	}
	outerName, innerName, _ := strings.Cut(name, ChildMark)
	outerPath, innerPath, _ := strings.Cut(path, ChildMark)
	return selectsID(outerName, outerPath) && selectsPath(innerName, innerPath)
}

// selectsID reports whether the parts of a name are among those of a full id, in their order.
func selectsID(name, id string) bool {
	wanted := strings.Split(name, ".")
	for part := range strings.SplitSeq(id, ".") {
		if len(wanted) > 0 && (part == wanted[0] || withoutRound(part) == wanted[0]) {
			wanted = wanted[1:]
		}
	}
	return len(wanted) == 0
}

var roundNumber = regexp.MustCompile(`@\d+$`)

// withoutRound takes off what tells apart the times that a step has begun anew, as in billing@2.
func withoutRound(name string) string {
	if !strings.Contains(name, "@") {
		return name
	}
	return roundNumber.ReplaceAllString(name, "")
}

// scopeNumber matches the part of an id that tells the turns of a loop or parallel branches apart.
var scopeNumber = regexp.MustCompile(`\.(iter|branch)_\d+\b`)

// checkStepPath refuses a name that no step of a run has or will have.
func checkStepPath(ctx context.Context, driver backend.Driver, run *backend.Snapshot, name string) error {
	if name == "" {
		return nil
	}
	outer, inner, _ := strings.Cut(name, ChildMark)
	bare := scopeNumber.ReplaceAllString(outer, "")
	ids, names := stepsIn(run.Run.Root().Node, "")
	for s := range run.Run.All() {
		if !s.InGraph() {
			ids = append(ids, backend.OwnStepName(s.ID()))
		}
	}
	if !slices.ContainsFunc(ids, func(id string) bool { return selectsID(withoutRound(bare), id) }) {
		if strings.Contains(bare, ".") {
			names = ids
		}
		return fmt.Errorf("the step %q of run %s: %w%s", outer, run.ID, workflow.ErrNotFound, suggest.Tail(bare, names))
	}
	if inner == "" {
		return nil
	}
	return checkInChildren(ctx, driver, run, outer, inner)
}

// checkInChildren passes a name that any child run of the outer steps has, or if none has begun.
func checkInChildren(ctx context.Context, driver backend.Driver, run *backend.Snapshot, outer, inner string) (refusal error) {
	for s := range run.Run.All() {
		if s.Node.Kind != core.Child || !selectsID(outer, s.ChildName()) {
			continue
		}
		child, err := driver.Run(backend.ChildID(run.ID, s)).Inspect(ctx)
		if errors.Is(err, workflow.ErrNotFound) {
			continue
		}
		if err != nil {
			return err
		}
		if refusal = checkStepPath(ctx, driver, child, inner); refusal == nil {
			return nil
		}
	}
	return refusal
}

// stepsIn returns the steps within a node: their full ids without any [scopeNumber], and their own names.
func stepsIn(node *core.Node, prefix string) (ids, names []string) {
	for _, list := range node.Lists {
		listPrefix := prefix
		if node.Kind == core.Branch {
			listPrefix += list.Name + "."
		}
		for _, step := range list.Nodes {
			if step.ID == "" { // the body of an Each, which goes by its loop's name
				continue
			}
			innerIDs, innerNames := stepsIn(step, listPrefix+step.ID+".")
			ids = append(append(ids, listPrefix+step.ID), innerIDs...)
			names = append(append(names, step.ID), innerNames...)
		}
	}
	return ids, names
}
