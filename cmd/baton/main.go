// Command baton runs multi-agent workflows written in JavaScript.
package main

import (
	"os"

	"github.com/baton/baton/cmd/internal/cli"
)

func main() { os.Exit(cli.Main()) }
