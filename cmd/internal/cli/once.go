package cli

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/baton/baton/cmd/internal/config"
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

// refuseRepeatedFlags applies to all the flags of a command and of those below it, except lists and switches.
func refuseRepeatedFlags(command *cobra.Command) {
	guard := func(flag *pflag.Flag) {
		_, guarded := flag.Value.(*singleValue)
		_, isList := flag.Value.(pflag.SliceValue)
		_, addsUp := flag.Annotations[config.ListFlag]
		isSwitch := flag.NoOptDefVal != ""
		if guarded || isList || addsUp || isSwitch {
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
	command.PersistentFlags().VisitAll(guard)
	for _, below := range command.Commands() {
		refuseRepeatedFlags(below)
	}
}
