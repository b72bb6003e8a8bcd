package cli

import (
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/internal/spec/compile"
)

// limitFlags lets an operator restrict the files that a service runs.
func (a *app) limitFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.limits.NoShell, "no-shell", false, "refuse shell.exec")
	cmd.Flags().StringArrayVar(&a.limits.Folders, "allow-dir", nil,
		"confine files to this `folder`, and refuse shell.exec; may be repeated")
}

// fileLimits keeps confined workflows from the journal, the vault, the settings and the token.
func (a *app) fileLimits() compile.Limits {
	limits := a.limits
	limits.Private = []string{a.beside("."), a.database()}
	if target, err := filepath.EvalSymlinks(a.database()); err == nil { // a link may lead out of the folder
		for _, suffix := range []string{"-wal", "-shm", "-owners", "-state"} {
			limits.Private = append(limits.Private, target+suffix)
		}
	}
	for _, path := range []string{a.cluster.checkpoints, a.cluster.key, os.Getenv("TEMPORAL_TLS_CLIENT_KEY_PATH")} {
		if path != "" {
			limits.Private = append(limits.Private, path)
		}
	}
	return limits
}
