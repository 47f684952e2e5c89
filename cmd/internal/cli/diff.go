package cli

import (
	"bufio"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/baton/baton/cmd/internal/diff"
	"github.com/baton/baton/runtime"
)

func (a *app) diffCommand() *cobra.Command {
	var all, asJSON bool
	command := &cobra.Command{
		Use:   "diff [RUN] RUN [CALL]",
		Short: "Show how two runs, or two attempts, differ",
		Long: `Show how the second run, B, differs from the first, A: script, arguments, prompts,
answers, result and cost. RUN@N is an attempt. One run alone is compared with
its attempt before, or else with the workflow's run before. After two runs, CALL
(a label, or a number in B) shows that call in full.`,
		Example: "  baton diff last\n  baton diff last@1 last@2\n  baton diff 3f2a 9c41 summary",
		Args:    takes(1, 3),
		ValidArgsFunction: func(command *cobra.Command, words []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
			return a.completeRun(command, words[min(1, len(words)):], prefix)
		},
		RunE: func(_ *cobra.Command, words []string) error {
			place, err := a.place()
			if err != nil {
				return err
			}
			difference, err := compareRuns(place.History(), words[:min(2, len(words))])
			if err == nil && len(words) == 3 {
				difference.Calls, err = pairsNamed(difference, words[2])
			}
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(difference)
			}
			out := bufio.NewWriter(os.Stdout)
			if len(words) < 3 {
				diff.Printer{Out: out, All: all}.Print(difference)
				return out.Flush()
			}
			for _, pair := range difference.Calls {
				diff.Printer{Out: out, All: true}.PrintPair(pair)
			}
			return out.Flush()
		},
	}
	command.Flags().BoolVar(&all, "all", false, "show every difference in full")
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

func compareRuns(history runtime.History, references []string) (diff.Diff, error) {
	if len(references) == 1 {
		references = []string{"", references[0]}
	}
	a, b, err := diff.ReadBoth(history, references[0], references[1])
	if err != nil {
		return diff.Diff{}, err
	}
	return diff.Compare(a, b), nil
}

func pairsNamed(difference diff.Diff, name string) ([]diff.Pair, error) {
	pairs := slices.DeleteFunc(difference.Calls, func(pair diff.Pair) bool {
		return pair.Label != name && strconv.Itoa(pair.B) != strings.TrimPrefix(name, "#")
	})
	if len(pairs) == 0 {
		return nil, fmt.Errorf("no call %q differs between these runs; without it, diff lists those that do", name)
	}
	return pairs, nil
}
