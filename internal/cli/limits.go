package cli

import "github.com/spf13/cobra"

// limitFlags lets an operator restrict the files that a service runs.
func (a *app) limitFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.limits.NoShell, "no-shell", false, "refuse shell.exec")
	cmd.Flags().StringArrayVar(&a.limits.Folders, "allow-dir", nil, "confine files to this `folder`; may be repeated")
}
