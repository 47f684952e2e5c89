package config

import (
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/baton/baton/bindings"
	"github.com/baton/baton/runtime/effect"
)

// readRules returns the ask and deny rules of a valid baton.toml, each with its line, and checks the rules in allow.
func readRules(text string) (rules []bindings.Rule, err error) {
	var parser unstable.Parser
	parser.Reset([]byte(text))
	// The keys after the first table's header belong to a table.
	for parser.NextExpression() && parser.Expression().Kind == unstable.KeyValue {
		keys := parser.Expression().Key()
		keys.Next()
		key := strings.ToLower(string(keys.Node().Data))
		if key != "allow" && key != string(bindings.Ask) && key != string(bindings.Deny) {
			continue
		}
		for items := parser.Expression().Value().Children(); items.Next(); {
			item := items.Node()
			rule := bindings.Rule{Kind: bindings.Deny, Text: strings.TrimSpace(string(item.Data)), File: FileName, Line: parser.Shape(item.Raw).Start.Line}
			if key == string(bindings.Ask) {
				rule.Kind = bindings.Ask
			}
			if key != "allow" && rule.Text != "" {
				rules = append(rules, rule)
			} else if err := bindings.CheckAllow(rule.Text); err != nil {
				return nil, &effect.Problem{Kind: effect.KindConfig, Message: err.Error(), Position: effect.Position{File: FileName, Line: rule.Line, Column: 1}}
			}
		}
	}
	return rules, nil
}
