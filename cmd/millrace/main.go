// Millrace runs workflow files, and finishes them after a crash. See `millrace --help`.
package main

import (
	"os"

	"github.com/millrace/millrace/internal/app/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
