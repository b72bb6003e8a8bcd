package cli

import (
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// versionText is what the go command has stamped: a tag, or a pseudo-version that names the commit.
func versionText() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Example: "  millrace version --json", Args: takes(0, 0),
		RunE: func(*cobra.Command, []string) error {
			build := map[string]string{
				"version": versionText(), "go": runtime.Version(), "platform": runtime.GOOS + "/" + runtime.GOARCH,
			}
			return a.answer(build, "millrace version "+versionText()+"\n")
		},
	}
}
