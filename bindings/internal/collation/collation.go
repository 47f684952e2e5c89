// Package collation serves localeCompare where it has a locale or options.
package collation

import (
	"encoding/json"
	"fmt"
	"sync"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"
)

type rules struct {
	Locale, Sensitivity string
	Numeric             bool
}

// last is kept because a sort asks for the same rules many times, and a collator takes long to make.
var last struct {
	sync.Mutex
	rules    rules
	collator *collate.Collator
}

// Compare returns -1, 0 or 1 for { texts: [a, b], locale, numeric, sensitivity }.
func Compare(input json.RawMessage) (any, error) {
	var call struct {
		rules
		Texts [2]string
	}
	if err := json.Unmarshal(input, &call); err != nil {
		return nil, fmt.Errorf("localeCompare: %w", err)
	}
	last.Lock()
	defer last.Unlock()
	if last.collator == nil || last.rules != call.rules {
		options, known := map[string][]collate.Option{
			"": nil, "variant": nil, "base": {collate.Loose}, "accent": {collate.IgnoreCase}, "case": {collate.IgnoreDiacritics},
		}[call.Sensitivity]
		if !known {
			return nil, fmt.Errorf("localeCompare: sensitivity must be 'base', 'accent', 'case' or 'variant', not %q", call.Sensitivity)
		}
		tag := language.Make(call.Locale)
		options = append(options, collate.OptionsFromTag(tag))
		if call.Numeric {
			options = append(options, collate.Numeric)
		}
		last.rules, last.collator = call.rules, collate.New(tag, options...)
	}
	return last.collator.CompareString(call.Texts[0], call.Texts[1]), nil
}
