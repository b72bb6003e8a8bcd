package compile

import (
	"context"
	"slices"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/spec/action/mail"
	"github.com/millrace/millrace/internal/spec/notify"
	"github.com/millrace/millrace/internal/spec/parse"
	"github.com/millrace/millrace/workflow"
)

// CheckVar implements [parse.Catalog].
func (l *Loader) CheckVar(name string) error { return l.settings.Vars.Check(name) }

// addMail gives way to a program's own action and to an MCP server, which could have the name in the first release.
func (l *Loader) addMail() {
	if l.actions[mail.Name] == nil && !slices.Contains(l.servers.Names(), "mail") {
		l.actions[mail.Name] = new(mail.Action(l.settings))
	}
}

func (l *Loader) addNotifier(c *backend.Config) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.settings.Notify) > 0 && l.notifiers[c] == nil {
		l.notifiers[c] = notify.Watch(c, l.settings, l.masker)
	}
}

// Notifier returns that of an engine which the loader has configured. It is nil if nobody is to be notified.
func (l *Loader) Notifier(engine *workflow.Engine) *notify.Notifier {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.notifiers[(*backend.Engine)(engine).Config()]
}

// checkMail finds what the mail server lacks, if the settings name one and the step may use it.
func (f *forecast) checkMail(ctx context.Context, s *parse.Step) {
	if s.Call == nil || s.Call.Action.Name != mail.Name || !f.loader.settings.HasSMTP() || f.chanceOf(ctx, s) == never {
		return
	}
	if _, err := f.loader.settings.SMTP(ctx); err != nil {
		f.problems.Add(s.Pos, "%v", f.loader.masker.Error(err))
	}
}

// checkReceivers warns of the notifications that could not be sent, which would not stop the run.
func (f *forecast) checkReceivers(ctx context.Context) {
	for _, problem := range notify.Check(ctx, f.loader.settings, f.File.Name) {
		f.problems.Warn(problem.Pos, "%s", f.loader.masker.Message(problem.Message))
	}
}
