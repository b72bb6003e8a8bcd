package temporal

import (
	"bytes"
	"context"
	"maps"
	"slices"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/run/journal"
)

// The catalog is the signals of a workflow that no worker serves. Being open
// for good, it outlasts the namespace's retention.
const catalogType = "millrace.definitions"

func (d *driver) catalogID() string { return d.queue + "~definitions" }

func (d *driver) Define(ctx context.Context, stored journal.Stored) (int, error) {
	if err := checkSize("the workflow file", len(stored.Source)); err != nil {
		return 0, err
	}
	return during(ctx, d, func(ctx context.Context) (int, error) {
		all, err := d.readCatalog(ctx)
		versions := all[stored.Name]
		same := func(other journal.Stored) bool { return bytes.Equal(other.Source, stored.Source) }
		known := len(versions)
		if err != nil || known > 0 && same(versions[known-1]) {
			return known, err
		}
		if err := checkRoom(all); err != nil {
			return 0, err
		}
		id := d.catalogID()
		options := client.StartWorkflowOptions{TaskQueue: id}
		if _, err := d.client.SignalWithStartWorkflow(ctx, id, "define", pack(stored), options, catalogType); err != nil {
			return 0, err
		}
		versions, err = d.Definitions(ctx, stored.Name)
		if err != nil {
			return 0, err
		}
		return known + 1 + slices.IndexFunc(versions[min(known, len(versions)):], same), nil // another may have come first
	})
}

// checkRoom keeps the catalog from the size at which Temporal would end its workflow.
func checkRoom(all map[string][]journal.Stored) error {
	const mostVersions, mostBytes = 5000, 24 << 20
	count, size := 0, 0
	for _, versions := range all {
		for _, stored := range versions {
			count, size = count+1, size+len(stored.Source)
		}
	}
	if count < mostVersions && size < mostBytes {
		return nil
	}
	return fault.Invalid.Errorf("a task queue stores at most %d versions of workflows, or %d MiB; use another queue",
		mostVersions, mostBytes>>20)
}

func (d *driver) Definitions(ctx context.Context, name string) ([]journal.Stored, error) {
	all, err := during(ctx, d, d.readCatalog)
	if name != "" {
		return all[name], err
	}
	var latest []journal.Stored
	for _, name := range slices.Sorted(maps.Keys(all)) {
		latest = append(latest, all[name][len(all[name])-1])
	}
	return latest, err
}

func (d *driver) readCatalog(ctx context.Context) (map[string][]journal.Stored, error) {
	all := map[string][]journal.Stored{}
	events := d.client.GetWorkflowHistory(ctx, d.catalogID(), "", false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	for events.HasNext() {
		event, err := events.Next()
		if is[*serviceerror.NotFound](err) {
			break
		} else if err != nil {
			return nil, err
		}
		signal := event.GetWorkflowExecutionSignaledEventAttributes()
		if signal == nil {
			continue
		}
		stored, err := unpack[journal.Stored](d.converter, signal.GetInput().GetPayloads()...)
		if err != nil {
			return nil, err
		}
		versions := all[stored.Name]
		if len(versions) == 0 || !bytes.Equal(versions[len(versions)-1].Source, stored.Source) {
			stored.Version = len(versions) + 1
			all[stored.Name] = append(versions, stored)
		}
	}
	return all, nil
}
