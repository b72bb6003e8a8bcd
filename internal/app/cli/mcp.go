package cli

import (
	"context"
	"fmt"
	"io"
	"sync"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/internal/app/cli/stdio"
	"github.com/millrace/millrace/internal/app/mcp"
)

func (a *app) mcpCommand() *cobra.Command {
	var prefix string
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Serve an agent over MCP, on standard input and output",
		Long: `Serve an agent over MCP, on standard input and output.

The agent's client starts this command. It ends with its input, and the next
mcp or serve on the same database goes on with the runs that are unfinished.`,
		Example: "  millrace mcp --db /srv/jobs/millrace.db --no-shell --allow-dir /srv/jobs/data",
		Args:    takes(0, 0),
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.serveMCP(cmd.Context(), prefix) },
	}
	toolPrefixFlag(cmd, &prefix)
	a.limitFlags(cmd)
	return cmd
}

func toolPrefixFlag(cmd *cobra.Command, prefix *string) {
	cmd.Flags().StringVar(prefix, "tool-prefix", "", "the `text` before each MCP tool's name, such as opcode.")
}

func (a *app) serveMCP(ctx context.Context, prefix string) error {
	// Both streams belong to the protocol: no passphrase is asked for, and --json adds no error.
	a.openConsole().interactive, a.printed = false, true
	in, out, err := stdio.Take()
	if err != nil {
		return exit{exitFailed, fmt.Errorf("keeping standard input and output for the client: %w", err)}
	}
	service, err := a.openService(ctx)
	if err != nil {
		return err
	}
	server, err := mcp.New(service, prefix)
	if err != nil {
		return fmt.Errorf("--tool-prefix: %w", err)
	}
	defer server.Close()

	var adopting sync.WaitGroup
	defer adopting.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	adopting.Go(func() { service.Adopt(ctx) })

	if isTerminal(in) {
		a.console.note("waiting for MCP messages; this command is meant to be started by an agent's client")
	}
	if err := server.Serve(ctx, in, keptOpen{out}); err != nil && ctx.Err() == nil {
		return exit{exitFailed, fmt.Errorf("the connection to the client: %w", err)}
	}
	return nil
}

type keptOpen struct{ io.Writer }

func (keptOpen) Close() error { return nil }
