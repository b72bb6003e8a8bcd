package step_test

import (
	"testing"

	"github.com/millrace/millrace/internal/spec/connector/file"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

func TestFilesReadTellsWhichMayBeIncremental(t *testing.T) {
	for setting, want := range map[string]bool{
		"null": false, "false": false, "true": true, "{ on_change: skip }": true, `"${{ steps.a.output }}"`: true,
	} {
		text := `from: { csv: { path: "*.csv", incremental: ` + setting + ` } }`
		config := yamlnode.Parse("step.yaml", []byte(text), new(yamlnode.Problems))
		files := file.Connectors().FilesRead(config, func(*yamlnode.Node) *yamlnode.Node { return nil })
		if len(files) != 1 || files[0].Path != "*.csv" || files[0].Incremental != want {
			t.Errorf("%s gives %+v", text, files)
		}
	}
}
