package compile

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/storage"
	"github.com/millrace/millrace/internal/spec/parse"
	"github.com/millrace/millrace/internal/spec/step"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

func (f *forecast) known(ctx context.Context) step.Known {
	return func(n *yamlnode.Node) *yamlnode.Node { return fill(ctx, n, f.lookup) }
}

func (f *forecast) checkFiles(ctx context.Context, s *parse.Step) {
	if s.Type != parse.Stream || f.chanceOf(ctx, s) == never {
		return
	}
	for _, file := range f.loader.connectors.FilesRead(s.RawConfig(), f.known(ctx)) {
		search := storage.Search{Pattern: file.Path, Dir: f.Dir, Extension: file.Format}
		if err := f.find(ctx, file, search); err != nil {
			f.reportFile(ctx, s, file.Pos, search, err)
		}
	}
}

// find returns why a file cannot be read, if it is a local one.
func (f *forecast) find(ctx context.Context, file step.File, search storage.Search) error {
	// A database that is wrongly spelt may hold a password, which its step knows to leave out.
	isOddDatabase := file.Format == "" && strings.Contains(file.Path, "=")
	if file.Path == "" || file.Path == "-" || !storage.IsLocal(file.Path) || isOddDatabase {
		return nil
	}
	if _, err := f.loader.fence.Path(f.Dir, file.Path); err != nil {
		return err
	}
	search.Admit = f.loader.fence.Check
	err := search.Check(ctx)
	if !errors.Is(err, fs.ErrNotExist) || !storage.IsGlob(file.Path) {
		return err
	}
	if file.Incremental && search.MissingFolder() == "" {
		return nil
	}
	if worded, ok := errors.AsType[*fault.Error](err); ok {
		return worded
	}
	return err
}

func (f *forecast) reportFile(ctx context.Context, s *parse.Step, at yamlnode.Pos, search storage.Search, err error) {
	for _, other := range f.File.Before(s) {
		if f.mayWrite(ctx, other, search) != never {
			f.problems.Warn(at, "%v; step %q runs earlier, and may create it", err, other.ID)
			return
		}
	}
	if f.chanceOf(ctx, s) == maybe || isHandled(s) {
		f.problems.Warn(at, "%v; the run may do without step %q", err, s.ID)
		return
	}
	hint := ""
	f.File.Walk(func(other *parse.Step) {
		if other != s && !slices.Contains(f.File.Before(other), s) && f.mayWrite(ctx, other, search) == surely {
			hint = `; step "` + other.ID + `" writes it, so name that in depends_on`
		}
	})
	f.problems.Add(at, "%v%s", err, hint)
}

// isHandled reports whether a run goes on after the step has failed.
func isHandled(s *parse.Step) bool {
	for ; s != nil; s, _ = s.Parent() {
		if s.Ignore || s.Fallback != "" || s.Mode == "race" {
			return true
		}
	}
	return false
}

// mayWrite tells whether a step, apart from those within it, gives a search something to find.
func (f *forecast) mayWrite(ctx context.Context, s *parse.Step, search storage.Search) chance {
	if f.chanceOf(ctx, s) == never {
		return never
	}
	best := never
	for _, file := range f.writtenBy(ctx, s) {
		switch {
		case file.Path == "", file.Numbered && search.MayFind(filepath.Dir(file.Path)):
			best = maybe
		case storage.IsLocal(file.Path) && search.MayFind(file.Path):
			return surely
		}
	}
	return best
}

// anyFile stands for what a step may write without naming it.
var anyFile = []step.File{{}}

func (f *forecast) writtenBy(ctx context.Context, s *parse.Step) []step.File {
	switch {
	case s.Type == parse.Wait, s.Type == parse.Reasoning: // somebody may bring it meanwhile
		return anyFile
	case s.Call != nil:
		return f.writtenByAction(ctx, s.Call.Action.Name, s.RawParams())
	case s.Type != parse.Stream:
		return nil
	}
	files := f.loader.connectors.FilesWritten(s.RawConfig(), f.known(ctx))
	for _, call := range step.Calls(s.RawConfig()) {
		name := new(yamlnode.Problems).String(call.Get("action"), "action")
		files = append(files, f.writtenByAction(ctx, name, call.Get("params"))...)
	}
	return files
}

// writingParams has, for the actions that write no other file, the parameter that names the one that they may.
// A name that ends in a dot stands for the rest of its family. Any other action may write anything.
var writingParams = map[string]string{
	"fs.write": "path", "fs.append": "path", "fs.copy": "dst", "fs.move": "dst", "sql.exec": "database", "http.": "save_to",
	"fs.": "", "sql.": "", "assert.": "", "crypto.": "", "expr.": "", "jq.": "", "workflow.": "",
}

func (f *forecast) writtenByAction(ctx context.Context, name string, params *yamlnode.Node) []step.File {
	key, isKnown := writingParams[name]
	if !isKnown {
		family, _, _ := strings.Cut(name, ".")
		key, isKnown = writingParams[family+"."]
	}
	switch {
	case !isKnown || name == parse.RunAction || key != "" && params.IsTemplate():
		return anyFile
	case key == "" || params.Get(key).Absent():
		return nil
	}
	if path := f.known(ctx)(params.Get(key)); path != nil {
		return []step.File{{Path: path.Text}}
	}
	return anyFile
}
