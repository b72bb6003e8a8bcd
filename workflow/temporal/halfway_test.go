package temporal

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"flag"
	"io/fs"
	"os"
	"testing"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/internal/testutil/halfway"
)

var recordHalfway = flag.String("record-halfway", "", "write the histories of the runs of package halfway to this zip file")

// writeHalfway stores the history of each run. A server cannot be given a history, so it also
// stores the launch with which the run would continue as new, from which a test can finish it.
func writeHalfway(t *testing.T, path string) {
	l, life := newLab(t, nil), halfway.New(t, true)
	engine := l.open(l.backend(), life.Options()...)
	life.Leave(engine)

	var stored bytes.Buffer
	archive := zip.NewWriter(&stored)
	add := func(name string, data []byte) { check.Must(check.Must(archive.Create(name)).Write(data)) }
	for _, id := range halfway.Runs {
		l.until(func() bool { return count(l.histories(id)[0], enumspb.EVENT_TYPE_WORKFLOW_TASK_COMPLETED) > 0 })
		r := check.Must((*backend.Engine)(engine).Driver().(*driver).read(l.ctx, id))
		add(id+"-launch.json", check.Must(json.Marshal(r.launch.next("", r.log, 0, nil))))
		histories := l.histories(id)
		add(id+"-history.json", portable(histories[len(histories)-1]))
	}
	l.ok(archive.Close())

	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666) // a fixture is never rewritten
	l.ok(err)
	check.Must(stored.WriteTo(file))
	l.ok(file.Close())
	for _, id := range halfway.Runs {
		l.ok(l.client.TerminateWorkflow(l.ctx, workflowID(l.queue, id), "", "recorded"))
	}
}

func eachHalfway(t *testing.T, test func(files fs.FS)) {
	for _, data := range testdata(t, "halfway-*.zip") {
		test(check.Must(zip.NewReader(bytes.NewReader(data), int64(len(data)))))
	}
}

func TestStoredFunctionsUndosForksAndQueuesAreFinished(t *testing.T) {
	if *recordHalfway != "" {
		writeHalfway(t, *recordHalfway)
	}
	t.Parallel()
	eachHalfway(t, func(files fs.FS) {
		l, life := newLab(t, nil), halfway.New(t, false)
		for _, id := range halfway.Runs {
			snapshot := check.Must(fs.ReadFile(files, id+"-launch.json"))
			var stored launch
			l.ok(json.Unmarshal(snapshot, &stored))
			options := client.StartWorkflowOptions{ID: workflowID(l.queue, id), TaskQueue: l.queue}
			check.Must(l.client.ExecuteWorkflow(l.ctx, options, stored.Plan.Workflow, json.RawMessage(snapshot)))
		}
		life.Finish(l.open(l.backend(), life.Options()...))
	})
}

func TestStoredFunctionsUndosForksAndQueuesReplay(t *testing.T) {
	eachHalfway(t, func(files fs.FS) {
		for _, id := range halfway.Runs {
			data := check.Must(fs.ReadFile(files, id+"-history.json"))
			history := check.Must(client.HistoryFromJSON(bytes.NewReader(data), client.HistoryJSONOptions{}))
			if err := replay(history); err != nil {
				t.Errorf("run %s: %v", id, err)
			}
		}
	})
}
