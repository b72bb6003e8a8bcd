package spec

import (
	"errors"
	"io"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/spec/compile"
	"github.com/millrace/millrace/internal/spec/secret"
	"github.com/millrace/millrace/stream"
	"github.com/millrace/millrace/workflow"
)

// An Option configures a [Loader].
type Option func(*compile.Config) error

func setting(set func(*compile.Config)) Option {
	return func(c *compile.Config) error {
		set(c)
		return nil
	}
}

// Secrets has lookup answer each secrets.NAME, at the moment a step needs it.
// Its answers are masked in statuses, events, errors and logs, and encrypted in
// the journal. So it is also asked when a step reads a stored value that holds
// one. By default a secret is the environment variable MILLRACE_SECRET_NAME.
func Secrets(lookup func(name string) (string, error)) Option {
	return setting(func(c *compile.Config) { c.Secret = lookup })
}

// Vault takes the secrets that are not in the environment from a file that
// `millrace secret set` wrote.
func Vault(path, passphrase string) Option {
	return setting(func(c *compile.Config) {
		c.Vault = secret.New(path, func() (string, error) { return passphrase, nil })
		c.Limits.Private = append(c.Limits.Private, path)
	})
}

// Settings names a settings file, which gives the vars and the mail server. The tools
// of its MCP servers become actions, and a server.Server sends its notifications.
func Settings(path string) Option { return setting(func(c *compile.Config) { c.Settings = path }) }

// Logger receives the lines of workflow.log and workflow.notify, and the
// warnings of steps. The default is [slog.Default].
func Logger(logger *slog.Logger) Option {
	return setting(func(c *compile.Config) { c.Logger = logger })
}

// Stdio gives stream steps what the path "-" stands for.
func Stdio(in io.Reader, out io.Writer) Option {
	return setting(func(c *compile.Config) { c.Stdin, c.Stdout = in, out })
}

// NoShell refuses to load a file that uses shell.exec. An engine leaves the
// unfinished runs of such files alone.
func NoShell() Option { return setting(func(c *compile.Config) { c.Limits.NoShell = true }) }

// AllowDirs confines the paths in files to folders, which must exist, and implies
// [NoShell]. The files and folders in except stay out of reach even there, as do
// those of [Vault] and [Settings]; name the folder of the engine's database.
// It does not confine the network, MCP servers or your own actions.
func AllowDirs(folders []string, except ...string) Option {
	return func(c *compile.Config) error {
		if len(folders) == 0 {
			return errors.New("the option AllowDirs needs at least one folder; leave it out to allow all")
		}
		c.Limits.Folders = append(c.Limits.Folders, folders...)
		c.Limits.Private = append(c.Limits.Private, except...)
		return nil
	}
}

// ObserveStreams sends the events of every stream step to hook, such as a
// telemetry.Metrics. The job is named "workflow/step", with iter_N for any
// iteration of a loop. Reports count rows, and bad rows have no events of their own.
func ObserveStreams(hook stream.Hook) Option {
	return setting(func(c *compile.Config) { c.StreamHook = hook })
}

// InDir makes the relative paths of a run start at dir.
func InDir(dir string) workflow.StartOption {
	return func(s *backend.Start) error {
		absolute, err := filepath.Abs(dir)
		if err != nil {
			return err
		}
		return workflow.Label(compile.DirLabel, absolute)(s)
	}
}

// At sets a run's workflow.scheduled_at, and its workflow.date in the zone of t.
func At(t time.Time) workflow.StartOption {
	return workflow.Label(compile.TimeLabel, t.Format(time.RFC3339))
}
