package cli

import (
	"github.com/spf13/cobra"

	"github.com/baton/baton/cmd/internal/config"
)

// An Extension makes another program of the same command line.
type Extension interface {
	config.Remote
	// AddRunFlags adds to each command that takes the flags of a run.
	AddRunFlags(*cobra.Command)
	// Commands returns further commands. place honours -C.
	Commands(place func() (config.Place, error)) []*cobra.Command
}

// MainWith is [Main] for a program with another name and an extension.
func MainWith(name string, extension Extension) int {
	a := &app{name: name, remote: extension}
	root := a.rootCommand()
	for _, command := range root.Commands() {
		if command.Flags().Lookup("max-calls") != nil {
			extension.AddRunFlags(command)
		}
	}
	root.AddCommand(extension.Commands(a.place)...)
	return execute(root)
}
