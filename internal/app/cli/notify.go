package cli

import (
	"path/filepath"
	"slices"

	"github.com/millrace/millrace/internal/spec/notify"
)

// notifier returns that of the open engine, or nil.
func (a *app) notifier() *notify.Notifier {
	if a.engine == nil {
		return nil
	}
	return a.loader.Notifier(a.engine)
}

// startNotifying sends the news of this command's own runs. The command in a notification
// names the database by its full path, since it is read somewhere else.
func (a *app) startNotifying() {
	place := a.cluster.words
	if path, err := filepath.Abs(a.database()); err == nil && a.cluster.address == "" {
		place = []string{"--db", path}
	}
	a.notifier().Start(a.engine, func(run string) string { return commandLine(slices.Concat([]string{"show", run}, place)) })
	a.notifier().LinkTo(a.serverURL)
}

// closeEngine stops the steps under way, and gives the notifications that are owed a moment to be sent.
func (a *app) closeEngine() error {
	if a.engine == nil {
		return nil
	}
	err := a.notifier().Stop(a.engine.Close)
	a.engine = nil
	return err
}
