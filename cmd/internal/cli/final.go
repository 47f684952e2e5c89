package cli

import (
	"encoding/json"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/baton/baton/bindings"
	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/runtime/effect"
)

func (a *app) finalCommand() *cobra.Command {
	var written string
	command := &cobra.Command{
		Use:     "final",
		Short:   "Parse the FINAL line in stdin and print its value as JSON",
		Long:    "Parse the FINAL line in stdin and print its value as JSON. A mismatch exits 1.",
		Example: `  echo 'FINAL: score=0.9 | tags=a;b' | baton final --contract '{"score":"number","tags":"list"}'`,
		Args:    takes(0, 0),
		RunE: func(command *cobra.Command, _ []string) (err error) {
			var contract json.RawMessage
			if written != "" {
				if contract, err = readJSON(command.Context(), "--contract", written); err != nil {
					return err
				}
			}
			text, err := readInput(command.Context(), "-")
			if err != nil {
				return err
			}
			value, mismatch, err := bindings.ParseFinal(text, contract)
			if err != nil {
				return fmt.Errorf("--contract: %w", err)
			}
			if mismatch != "" {
				fmt.Fprintln(os.Stderr, plain.Text(mismatch))
				return exitWith(effect.Failed)
			}
			return printJSON(value)
		},
	}
	command.Flags().StringVar(&written, "contract", "", "the fields and their types, as `JSON` or @FILE")
	return command
}
