package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/internal/app/diagram"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

var fileExtensions = []string{"yaml", "yml", "json"}

func (a *app) validateCommand() *cobra.Command {
	type verdict struct {
		File     string             `json:"file"`
		Valid    bool               `json:"valid"`
		Problems []yamlnode.Problem `json:"problems"`
	}
	return &cobra.Command{
		Use: "validate FILE...", Short: "Report every mistake in workflow files", Example: "  millrace validate *.yaml",
		Args: takes(1, math.MaxInt), ValidArgsFunction: completeFiles,
		RunE: func(cmd *cobra.Command, paths []string) error {
			loader, err := a.openLoader(cmd.Context())
			if err != nil {
				return err
			}
			var verdicts []verdict
			text, valid := "", true
			for _, path := range paths {
				w, err := loader.Load(path)
				problems, invalid := errors.AsType[yamlnode.Error](err)
				switch {
				case err == nil:
					problems, text = w.Warnings, text+path+" is valid\n"
				case !invalid:
					return err
				}
				for _, p := range problems {
					a.console.display.Printf("%v", p)
				}
				verdicts = append(verdicts, verdict{path, !invalid, append([]yamlnode.Problem{}, problems...)})
				valid = valid && !invalid
			}
			if err := a.answer(map[string]any{"valid": valid, "files": verdicts}, text); err != nil || valid {
				return err
			}
			return exit{status: exitWrongCall}
		},
	}
}

func (a *app) graphCommand() *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use: "graph FILE|RUN", Short: "Draw a file, or a run with the status of its steps",
		Example: "  millrace graph orders.yaml\n  millrace graph nightly-1 --format svg > run.svg",
		Args:    takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			g, err := a.graphOf(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			drawing, err := diagram.Draw(g, format)
			if err != nil {
				return err
			}
			return a.answer(map[string]string{"format": format, "graph": drawing}, drawing)
		},
	}
	cmd.Flags().StringVar(&format, "format", "text", strings.Join(diagram.Formats(), ", "))
	// the flag exists
	_ = cmd.RegisterFlagCompletionFunc("format",
		cobra.FixedCompletions(diagram.Formats(), cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func (a *app) graphOf(ctx context.Context, name string) (diagram.Graph, error) {
	info, err := os.Stat(name)
	if err == nil && !info.IsDir() || slices.Contains(fileExtensions, strings.TrimPrefix(filepath.Ext(name), ".")) {
		w, err := a.load(ctx, name)
		if err != nil {
			return diagram.Graph{}, err
		}
		return diagram.OfFile(w.File), nil
	}
	_, status, err := a.findRun(ctx, name)
	if err != nil {
		return diagram.Graph{}, err
	}
	return a.service().RunDiagram(status), nil
}

func (a *app) defineCommand() *cobra.Command {
	var list bool
	cmd := &cobra.Command{
		Use: "define FILE", Short: "Store a workflow, for workflow.run to start by name",
		Example: "  millrace define billing.yaml\n  millrace define --list", ValidArgsFunction: completeFiles,
		Args: func(cmd *cobra.Command, args []string) error {
			if list {
				return takes(0, 0)(cmd, args)
			}
			return takes(1, 1)(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if list {
				return a.listDefinitions(cmd.Context())
			}
			return a.define(cmd.Context(), args[0])
		},
	}
	cmd.Flags().BoolVar(&list, "list", false, "list the stored workflows instead")
	return cmd
}

func (a *app) define(ctx context.Context, path string) error {
	w, err := a.load(ctx, path)
	if err != nil {
		return err
	}
	engine, err := a.openEngine(ctx, true)
	if err != nil {
		return err
	}
	version, err := engine.Define(ctx, w.Public())
	if err != nil {
		return err
	}
	return a.answer(map[string]any{"name": w.File.Name, "version": version},
		fmt.Sprintf("%s is stored as version %d\n", w.File.Name, version))
}

func (a *app) listDefinitions(ctx context.Context) error {
	engine, err := a.openEngine(ctx, false)
	if err != nil {
		return err
	}
	stored, err := engine.Definitions(ctx, "")
	if err != nil {
		return err
	}
	rows := [][]string{{"NAME", "VERSION", "DEFINED"}}
	for _, s := range stored {
		rows = append(rows, []string{s.Name, fmt.Sprint(s.Version), clock(s.Defined)})
	}
	return a.answer(stored, columns(rows))
}

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use: "schema", Short: "Print the JSON Schema of workflow files, for editors",
		Example: "  millrace schema > workflow.schema.json", Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			loader, err := a.openLoader(cmd.Context())
			if err != nil {
				return err
			}
			schema, err := loader.Schema()
			if err != nil {
				return err
			}
			return a.print(string(schema) + "\n")
		},
	}
}
