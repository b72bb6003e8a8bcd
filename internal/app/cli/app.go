package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/millrace/millrace/internal/app/service"
	"github.com/millrace/millrace/internal/base/suggest"
	"github.com/millrace/millrace/internal/spec/compile"
	"github.com/millrace/millrace/internal/spec/location"
	"github.com/millrace/millrace/internal/spec/secret"
	"github.com/millrace/millrace/stream"
	"github.com/millrace/millrace/workflow"
)

const defaultDB = ".millrace/millrace.db"

// An app is one use of the command: its global flags, and what it has opened so far.
//
// The console, the loader and the engine are opened on first use, each needing the one before, and close
// releases them all. Commands read from the engine, and start and steer runs through [app.service].
type app struct {
	db, settings         string
	json, quiet, verbose bool

	cluster cluster
	limits  compile.Limits
	// serving is set by commands that run many workflows unattended.
	serving    bool
	streamHook stream.Hook
	flushSpans func()
	// serverURL is where this process serves the web pages, if it does.
	serverURL string

	began    bool // the command line was understood
	printed  bool
	reported bool // the user has been told what became of the run
	// A step has standard input or output to itself.
	rowsOnStdin, rowsOnStdout bool

	unreported unreported
	stdin      *bufio.Reader // set once a command has looked at its first bytes
	// lent has the secrets that the command line holds, which come before the vault's.
	lent map[string]string

	console *console
	loader  *compile.Loader
	engine  *workflow.Engine
}

func (a *app) database() string { return cmp.Or(a.db, os.Getenv("MILLRACE_DB"), defaultDB) }

// beside returns the path of a file in the database's folder.
func (a *app) beside(name string) string { return filepath.Join(filepath.Dir(a.database()), name) }

func (a *app) openConsole() *console {
	if a.console == nil {
		a.console = newConsole(a.quiet, a.verbose)
	}
	return a.console
}

func (a *app) openVault(ctx context.Context) *secret.Vault {
	path, c := a.beside("vault.json"), a.openConsole()
	return secret.New(path, func() (string, error) {
		if passphrase, err := secret.PassphraseFromEnv(); err == nil || !c.interactive {
			return passphrase, err
		}
		passphrase, err := c.askHidden(ctx, "Passphrase of the vault: ")
		if _, missing := os.Stat(path); err != nil || missing == nil {
			return passphrase, err
		}
		if again, err := c.askHidden(ctx, "The vault is new. Once more: "); err != nil || again != passphrase {
			return "", cmp.Or(err, errors.New("the passphrases differ; try again"))
		}
		return passphrase, nil
	})
}

// input returns standard input, for a look that uses none of it up. It must be called before the loader is opened.
func (a *app) input() *bufio.Reader {
	if a.stdin == nil {
		a.stdin = bufio.NewReaderSize(os.Stdin, location.HeadSize)
	}
	return a.stdin
}

func (a *app) openLoader(ctx context.Context) (_ *compile.Loader, err error) {
	if a.loader != nil {
		return a.loader, nil
	}
	if _, err := os.Stat(a.settings); a.settings != "" && err != nil {
		return nil, fmt.Errorf("--settings: %w", err)
	}
	c := a.openConsole()
	config := compile.Config{
		Vault: a.openVault(ctx), Settings: cmp.Or(a.settings, a.beside("settings.yaml")),
		Logger: slog.New(c), Limits: a.fileLimits(),
		StreamHook: a.streamHook,
	}
	config.Secret = func(name string) (string, error) {
		if value, isLent := a.lent[name]; isLent {
			return value, nil
		}
		return config.Vault.Get(name)
	}
	if !a.serving {
		config.Stdin, config.Stdout, config.Progress = os.Stdin, c.stdout(), c.progress
	}
	if a.stdin != nil {
		config.Stdin = a.stdin
	}
	a.loader, err = compile.New(config)
	return a.loader, err
}

// load reads a workflow file and shows its warnings.
func (a *app) load(ctx context.Context, path string) (*compile.Workflow, error) {
	loader, err := a.openLoader(ctx)
	if err != nil {
		return nil, err
	}
	w, err := loader.Load(path)
	if err != nil {
		return nil, err
	}
	for _, warning := range w.Warnings {
		a.console.display.Printf("%v", warning)
	}
	return w, nil
}

// openEngine opens an engine that resumes nothing by itself. Unless create is
// set, a database that does not exist is read as an empty one.
func (a *app) openEngine(ctx context.Context, create bool, opts ...workflow.EngineOption) (*workflow.Engine, error) {
	loader, err := a.openLoader(ctx)
	if err != nil || a.engine != nil {
		return a.engine, err
	}
	backend, own, err := a.backEnd().connect(ctx, create)
	if err != nil {
		return nil, err
	}
	opts = append(opts, own...)
	opts = append(opts, loader.Configure, workflow.Logger(slog.New(a.console)))
	if !a.serving || a.verbose {
		opts = append(opts, workflow.Observe(a.console.observe))
	}
	a.engine, err = workflow.Open(context.WithoutCancel(ctx), backend, opts...)
	if err != nil {
		return nil, err
	}
	a.startNotifying()
	if create { // a command that only looks must not wait for a receiver
		a.notifier().CatchUp()
	}
	return a.engine, nil
}

// checkPaths refuses a URL in place of a file, before anything is made beside it or a message repeats it.
func (a *app) checkPaths() error {
	if err := service.CheckPath(a.database()); err != nil {
		source := "--db"
		if a.db == "" {
			source = "MILLRACE_DB"
		}
		return fmt.Errorf("%s: %w. To load rows into PostgreSQL, name it in a step's sql output; "+
			"to keep runs on a server, use --temporal", source, err)
	}
	if service.CheckPath(a.settings) != nil {
		return errors.New("--settings takes the path of a file, not a URL or a connection string")
	}
	return nil
}

// findRun returns a run and its status, or an error that helps to find it.
func (a *app) findRun(ctx context.Context, id string) (*workflow.Run, *workflow.Status, error) {
	engine, err := a.openEngine(ctx, false)
	if err != nil {
		return nil, nil, err
	}
	status, err := engine.Run(id).Status(ctx)
	if !errors.Is(err, workflow.ErrNotFound) {
		return engine.Run(id), status, err
	}
	if !a.backEnd().exists() {
		return nil, nil, fmt.Errorf("there is no run %q, since there is no database at %s; "+
			"go to the directory where it was started, or use --db", id, a.database())
	}
	recent, err := engine.Runs(ctx, workflow.Filter{Limit: 1000})
	if err != nil {
		return nil, nil, err
	}
	ids := make([]string, len(recent))
	for i, r := range recent {
		ids[i] = r.ID
	}
	hint := "`millrace runs` lists those in " + a.backEnd().place()
	if near := suggest.Nearest(id, ids); near != "" {
		hint = fmt.Sprintf("did you mean %q?", near)
	}
	return nil, nil, fmt.Errorf("there is no run %q; %s", id, hint)
}

// command spells a command for the user to type next.
func (a *app) command(words ...string) string {
	if a.db != "" {
		words = append(words, "--db", a.db)
	}
	return commandLine(append(words, a.cluster.words...))
}

// commandLine quotes the words that a shell would not take as they are.
func commandLine(words []string) string {
	line := "millrace"
	for _, word := range words {
		if word == "" || strings.ContainsAny(word, " \t\n'\"\\$`;&|<>()*?[]{}#!") {
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		line += " " + word
	}
	return line
}

// close stops the steps under way, leaving their runs resumable, and clears the display.
func (a *app) close() error {
	err := a.closeEngine()
	if a.cluster.client != nil {
		a.cluster.client.Close()
		a.cluster.client = nil
	}
	if a.flushSpans != nil {
		a.flushSpans()
	}
	if a.loader != nil {
		err = errors.Join(err, a.loader.Close())
	}
	if a.console != nil {
		a.console.display.Close()
	}
	a.loader, a.console, a.flushSpans = nil, nil, nil
	return err
}
