package cli

import "github.com/spf13/cobra"

func (a *app) backfillCommand() *cobra.Command { return &cobra.Command{Use: "backfill FILE"} }
