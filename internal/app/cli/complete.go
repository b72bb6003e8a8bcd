package cli

import (
	"github.com/spf13/cobra"

	"github.com/millrace/millrace/workflow"
)

// Completion has nowhere to report an error, so each of these then offers nothing.

func completeFiles(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return fileExtensions, cobra.ShellCompDirectiveFilterFileExt
}

func (a *app) completeInputs(cmd *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	if len(args) > 0 {
		if w, err := a.load(cmd.Context(), args[0]); err == nil {
			for _, name := range w.File.Inputs.Names() {
				names = append(names, name+"=")
			}
		}
	}
	return names, cobra.ShellCompDirectiveNoSpace | cobra.ShellCompDirectiveNoFileComp
}

// completeRuns offers runs, and then a run's open decisions and their options, or its signals.
func (a *app) completeRuns(cmd *cobra.Command, args []string, _ string) (words []string, _ cobra.ShellCompDirective) {
	const directive = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	engine, err := a.openEngine(cmd.Context(), false)
	if err != nil {
		return nil, directive
	}
	if len(args) == 0 {
		runs, _ := engine.Runs(cmd.Context(), workflow.Filter{Limit: 50})
		for _, r := range runs {
			words = append(words, cobra.CompletionWithDesc(r.ID, r.Workflow+", "+stateOf(r)))
		}
		return words, directive
	}
	status, err := engine.Run(args[0]).Status(cmd.Context())
	if err != nil {
		return nil, directive
	}
	for _, s := range status.Signals {
		if cmd.Name() == "signal" && len(args) == 1 {
			words = append(words, s.Name)
		}
	}
	for _, d := range status.Decisions {
		switch {
		case cmd.Name() != "decide":
		case len(args) == 1:
			words = append(words, d.Step)
		case len(args) == 2 && args[1] == d.Step:
			for _, o := range d.Options {
				words = append(words, cobra.CompletionWithDesc(o.ID, o.Description))
			}
		}
	}
	return words, directive
}
