package cli

import (
	"context"
	"log/slog"
	"strings"

	"github.com/millrace/millrace/internal/app/service"
)

func (c *console) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn || !c.quiet && (level >= slog.LevelInfo || c.verbose)
}

func (c *console) Handle(_ context.Context, r slog.Record) error {
	var run, step string
	line := r.Message
	r.Attrs(func(attr slog.Attr) bool {
		switch attr.Key {
		case "run":
			run = attr.Value.String()
		case "step":
			step = attr.Value.String()
		default:
			line += " " + attr.String()
		}
		return true
	})
	if c.copy != nil {
		line = c.copy.logLine(line, r.Level >= slog.LevelWarn)
	}
	if r.Level >= slog.LevelError {
		line = "error: " + line
	} else if r.Level >= slog.LevelWarn {
		line = "warning: " + line
	}
	if step != "" && (c.copy == nil || c.copy.hasSeveral) {
		line = stepName(run, step) + ": " + line
	}
	if run != "" && c.nameRun != nil {
		top, _, _ := strings.Cut(run, service.ChildMark)
		line = c.nameRun(top) + ": " + line
	}
	c.display.Printf("%s", line)
	return nil
}

func (c *console) WithAttrs([]slog.Attr) slog.Handler { return c }
func (c *console) WithGroup(string) slog.Handler      { return c }
