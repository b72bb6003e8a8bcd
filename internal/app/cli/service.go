package cli

import (
	"context"
	"os"

	"github.com/millrace/millrace/internal/app/service"
	"github.com/millrace/millrace/workflow"
)

// service returns what steers the runs of the open engine.
func (a *app) service() *service.Service {
	return &service.Service{Engine: a.engine, Loader: a.loader, HasStdio: !a.serving}
}

// openService opens the database for a command that works on stored workflows, in the current directory.
func (a *app) openService(ctx context.Context, opts ...workflow.EngineOption) (*service.Service, error) {
	a.serving = true
	dir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	if _, err := a.openEngine(ctx, true, opts...); err != nil {
		return nil, err
	}
	opened := a.service()
	opened.Dir = dir
	return opened, nil
}
