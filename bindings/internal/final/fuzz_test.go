package final

import (
	"encoding/json"
	"strings"
	"testing"
)

// Any reply gives JSON with only the contract's fields, or a mismatch, and the same when it is saved with CRLF.
func FuzzParseAnyReply(f *testing.F) {
	for _, c := range loadCases(f) {
		f.Add(c.Text, string(c.Contract))
	}
	f.Fuzz(func(t *testing.T, text, declared string) {
		contract, err := ParseContract(json.RawMessage(declared))
		if err != nil {
			return
		}
		value, err := Parse(text, contract)
		if err != nil && !strings.HasPrefix(err.Error(), "FINAL format mismatch") || err == nil && !json.Valid(value) {
			t.Fatalf("gave %s, %v", value, err)
		}
		var members map[string]json.RawMessage
		if err == nil && !contract.IsZero() && (json.Unmarshal(value, &members) != nil || len(members) > len(contract.fields)) {
			t.Fatalf("%s does not fit the contract", value)
		}
		if crlf, _ := Parse(strings.ReplaceAll(text, "\n", "\r\n"), contract); !strings.Contains(text, "\r") && string(crlf) != string(value) {
			t.Fatalf("gave %s, but %s with CRLF", value, crlf)
		}
	})
}
