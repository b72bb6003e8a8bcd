package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
)

// maxSecret is the most bytes that `secret set` reads.
const maxSecret = 1 << 20

func (a *app) secretCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "secret", Short: "Keep secrets in the encrypted vault", Args: takesSubcommand,
		Long: `Keep secrets in vault.json, beside the database. Its passphrase comes from
MILLRACE_PASSPHRASE, or is asked for on a terminal. A file reads a secret as
${{ secrets.NAME }}; the variable MILLRACE_SECRET_NAME comes before the vault.`,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(&cobra.Command{
		Use: "set NAME [VALUE]", Short: "Store a secret, read from standard input unless it is given",
		Example: "  millrace secret set API_TOKEN < token.txt", Args: takes(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			value, err := a.secretValue(cmd.Context(), args)
			if err == nil {
				err = a.openVault(cmd.Context()).Set(cmd.Context(), args[0], value)
			}
			if err != nil {
				return err
			}
			return a.answer(map[string]string{"stored": args[0]}, "stored "+args[0]+"\n")
		},
	}, &cobra.Command{
		Use: "list", Short: "List the names in the vault", Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			names, err := a.openVault(cmd.Context()).List()
			if err != nil {
				return err
			}
			return a.answer(append([]string{}, names...), strings.Join(append(names, ""), "\n"))
		},
	}, &cobra.Command{
		Use: "remove NAME", Short: "Delete a secret", Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := a.openVault(cmd.Context()).Remove(cmd.Context(), args[0]); err != nil {
				return err
			}
			return a.answer(map[string]string{"removed": args[0]}, "removed "+args[0]+"\n")
		},
	})
	return cmd
}

func (a *app) secretValue(ctx context.Context, args []string) (string, error) {
	switch {
	case len(args) > 1:
		return args[1], nil
	case isTerminal(os.Stdin):
		return a.openConsole().askHidden(ctx, "Value of "+args[0]+": ")
	}
	data, err := io.ReadAll(io.LimitReader(os.Stdin, maxSecret+1))
	if len(data) > maxSecret {
		return "", fmt.Errorf("the value is larger than the limit of %d MiB", maxSecret>>20)
	}
	return strings.TrimSuffix(strings.TrimSuffix(string(data), "\n"), "\r"), err
}
