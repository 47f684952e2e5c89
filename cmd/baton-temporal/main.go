// Command baton-temporal is baton that can spread a run's agents over several machines with Temporal.
package main

import (
	"os"

	"github.com/baton/baton/cmd/internal/cli"
	"github.com/baton/baton/cmd/internal/remote"
)

func main() { os.Exit(cli.MainWith("baton-temporal", remote.New())) }
