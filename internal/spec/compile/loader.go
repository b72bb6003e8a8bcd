// Package compile compiles a checked workflow file into the graph that the
// engine runs, and carries out its steps. Package spec is its public face.
package compile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/millrace/millrace/internal/base/confine"
	"github.com/millrace/millrace/internal/base/suggest"
	"github.com/millrace/millrace/internal/data/pipeline"
	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/spec/action"
	"github.com/millrace/millrace/internal/spec/action/builtin"
	"github.com/millrace/millrace/internal/spec/action/mcptools"
	"github.com/millrace/millrace/internal/spec/notify"
	"github.com/millrace/millrace/internal/spec/oauth"
	"github.com/millrace/millrace/internal/spec/parse"
	"github.com/millrace/millrace/internal/spec/secret"
	"github.com/millrace/millrace/internal/spec/settings"
	"github.com/millrace/millrace/internal/spec/step"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/stream"
)

// Config describes a loader's surroundings. Every field may be left out.
type Config struct {
	Actions    []action.Action // besides the built-in ones
	Connectors step.Connectors // likewise
	// Vault holds the secrets; by default only those of the environment.
	Vault *secret.Vault
	// Secret, if set, is asked in place of Vault.
	Secret func(name string) (string, error)
	// Settings is the path of the settings file.
	Settings string
	Limits   Limits
	Logger   *slog.Logger
	Stdin    io.Reader
	Stdout   io.Writer
	Progress func(run, step string, p pipeline.Progress)
	// StreamHook gets the events of every stream step, as the job "workflow/step".
	StreamHook stream.Hook
}

// A Loader compiles workflow files, and holds what their runs share: actions, connectors, MCP servers and
// secrets. It keeps up to mostLoaded compiled files, and is safe for concurrent use.
type Loader struct {
	config     Config
	actions    map[string]*action.Action
	connectors step.Connectors
	settings   *settings.Settings
	servers    *mcptools.Servers
	masker     *secret.Masker
	sealer     *secret.Sealer
	tokens     *oauth.Keeper
	fence      *confine.Fence

	mu     sync.Mutex
	loaded map[source]*Workflow
	// notifiers has one for each engine, if the settings ask for notifications.
	notifiers map[*backend.Config]*notify.Notifier
}

// mostLoaded bounds the compiled files that a long-lived loader keeps.
const mostLoaded = 256

// New returns a loader. It starts no server and opens no vault.
func New(config Config) (*Loader, error) {
	config.Logger = cmp.Or(config.Logger, slog.Default())
	if config.Vault == nil {
		config.Vault = secret.New("", secret.PassphraseFromEnv)
	}
	if config.Secret == nil {
		config.Secret = config.Vault.Get
	}
	l := &Loader{
		config: config, actions: map[string]*action.Action{}, masker: config.Vault.Masker(), loaded: map[source]*Workflow{},
		notifiers: map[*backend.Config]*notify.Notifier{},
	}
	l.sealer = config.Vault.Sealer(l.secret)
	l.tokens = oauth.NewKeeper(config.Vault)
	for _, a := range slices.Concat(builtin.Builtin(), l.workflowActions(), config.Actions) {
		if l.actions[a.Name] != nil {
			return nil, fmt.Errorf("there already is an action called %q; choose another name", a.Name)
		}
		l.actions[a.Name] = &a
	}
	if config.Limits.shellRefusal() != nil {
		delete(l.actions, shellAction)
	}
	err := l.addConnectors(config.Connectors)
	if err != nil {
		return nil, err
	}
	l.fence, err = config.fence()
	if err != nil {
		return nil, err
	}
	l.settings, err = settings.Load(config.Settings, l.secret)
	if err != nil {
		return nil, err
	}
	l.servers = l.settings.Servers
	l.addMail()
	return l, nil
}

// Close ends the MCP servers that were started.
func (l *Loader) Close() error { return l.servers.Close() }

func (l *Loader) secret(name string) (string, error) {
	value, err := l.config.Secret(name)
	l.masker.Add(name, value)
	return value, err
}

// Find implements [parse.Catalog].
func (l *Loader) Find(name string) (*action.Action, error) {
	if a := l.actions[name]; a != nil {
		return a, nil
	}
	if name == shellAction {
		return nil, l.config.Limits.shellRefusal()
	}
	if a, err := l.servers.Find(name); a != nil || err != nil {
		return a, l.masker.Error(err)
	}
	known := slices.Sorted(maps.Keys(l.actions))
	if _, tool, dotted := strings.Cut(name, "."); dotted {
		for _, server := range l.servers.Names() {
			known = append(known, server+"."+tool)
		}
	}
	return nil, fmt.Errorf("unknown action %q%s", name, suggest.Tail(name, known))
}

// Schema returns the JSON Schema of the files that this loader reads.
func (l *Loader) Schema() ([]byte, error) {
	return parse.Schema(l.Actions(), l.connectors)
}

// Configure lets an engine resume runs of files, logs their warnings, and watches for what the settings want told.
func (l *Loader) Configure(c *backend.Config) error {
	c.Load = func(data []byte) (*backend.Definition, error) {
		w, err := l.Restore(data)
		if err != nil {
			return nil, err
		}
		return w.definition, nil
	}
	c.Observers = append(c.Observers, func(e backend.Event) {
		if e.Kind == core.Warned {
			l.config.Logger.Warn(e.Text, "run", e.Run, "step", e.StepID)
		}
	})
	l.addNotifier(c)
	return nil
}

// source is what a run keeps of its file.
type source struct {
	Version int    `json:"version"`
	Path    string `json:"path"` // absolute
	Text    string `json:"text"`
}

const sourceVersion = 1

// Load reads the file at path. The mistakes in it come back as a [yamlnode.Error],
// with its warnings among them.
func (l *Loader) Load(path string) (*Workflow, error) {
	data, err := readFile(path)
	if err != nil {
		return nil, yamlnode.Error{{Pos: yamlnode.Pos{File: path}, Message: err.Error()}}
	}
	return l.Parse(path, data)
}

func readFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		near, _ := filepath.Glob(filepath.Join(filepath.Dir(path), "*.[yj]*"))
		if name := suggest.Nearest(path, near); name != "" {
			return nil, fmt.Errorf("there is no such file; did you mean %q?", name)
		}
		return nil, errors.New("there is no such file; check the path, which starts at the current directory")
	} else if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && info.IsDir() {
		return nil, errors.New("this is a folder; name the workflow file in it")
	}
	return io.ReadAll(io.LimitReader(f, yamlnode.MaxSize+1))
}

// Parse is Load for a file that has been read.
func (l *Loader) Parse(path string, data []byte) (*Workflow, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if len(data) <= yamlnode.MaxSize {
		data = yamlnode.Normalize(data)
	}
	return l.compile(source{sourceVersion, absolute, string(data)})
}

// Restore compiles the file that a run or a stored workflow has kept.
func (l *Loader) Restore(data []byte) (*Workflow, error) {
	var s source
	switch err := json.Unmarshal(data, &s); {
	case s.Version > sourceVersion:
		return nil, fmt.Errorf("the workflow file was stored in format %d, and this program reads up to %d: %w",
			s.Version, sourceVersion, core.ErrNewer)
	case err != nil:
		return nil, fmt.Errorf("the stored workflow file: %w: %w", core.ErrDamaged, err)
	}
	return l.compile(s)
}

func (l *Loader) compile(s source) (*Workflow, error) {
	l.mu.Lock()
	w := l.loaded[s]
	l.mu.Unlock()
	if w != nil {
		return w, nil
	}
	var problems yamlnode.Problems
	file := parse.Read(shortPath(s.Path), []byte(s.Text), l, &problems)
	if problems.Err() != nil {
		return nil, yamlnode.Error(problems.All())
	}
	w = &Workflow{File: file, Path: s.Path, Warnings: problems.All(), text: s.Text, loader: l}
	stored, err := yamlnode.EncodeJSON(s)
	if err == nil {
		err = w.define(stored)
	}
	if err != nil {
		return nil, yamlnode.Error{{Pos: yamlnode.Pos{File: shortPath(s.Path)}, Message: err.Error()}}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.loaded) >= mostLoaded {
		clear(l.loaded)
	}
	l.loaded[s] = w
	return w, nil
}

// shortPath is how messages name a file: from the current directory, if it is in there.
func shortPath(absolute string) string {
	if dir, err := os.Getwd(); err == nil {
		if relative, err := filepath.Rel(dir, absolute); err == nil && filepath.IsLocal(relative) {
			return relative
		}
	}
	return absolute
}
