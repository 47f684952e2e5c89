package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/baton/baton/cmd/internal/plain"
)

// A singleValue refuses a second value for a flag, which would replace the first in silence.
type singleValue struct {
	pflag.Value
	first  *string
	advice string
}

func (v *singleValue) Set(text string) error {
	if v.first != nil && *v.first != text {
		return fmt.Errorf("it is given twice, first as %q; %s", plain.Line(*v.first, 80), v.advice)
	}
	v.first = &text
	return v.Value.Set(text)
}

// namingWork are the flags that say what to run, so that someone who gives two expects both. Of any other the last
// counts, which lets a wrapper script override its defaults.
var namingWork = []string{"model", "input", "args", "text", "reuse"}

// refuseRepeatedFlags applies to a command and to those below it.
func refuseRepeatedFlags(command *cobra.Command) {
	guard := func(flag *pflag.Flag) {
		isSwitch := flag.NoOptDefVal != ""
		if isSwitch || !slices.Contains(namingWork, flag.Name) {
			return
		}
		advice := "keep one"
		if flag.Name == "model" && command.Flags().Lookup("compare") != nil {
			advice = "to run the cases on several models, give --compare once for each"
		} else if flag.Name == "model" {
			advice = `keep one, or write a fallback list as --model "first, second"`
		}
		flag.Value = &singleValue{Value: flag.Value, advice: advice}
	}
	command.Flags().VisitAll(guard)
	for _, below := range command.Commands() {
		refuseRepeatedFlags(below)
	}
}
