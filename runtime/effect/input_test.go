package effect

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"testing"
)

// Requests' keys are hashes of these bytes, so a difference would make stored runs pay again.
func TestAStringIsEncodedAsEncodingJSONDoes(t *testing.T) {
	pieces := []string{"plain words ", "한글", "😀", "\u2028", "\u2029", "\ufffd", "\xed\xa0\xbd", "\xe2\x82"}
	for b := range 256 {
		pieces = append(pieces, string([]byte{byte(b)}))
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		var text string
		for range random.IntN(8) {
			text += pieces[random.IntN(8)] + pieces[random.IntN(len(pieces))]
		}
		for _, value := range []any{text, &text, &[]string{text, ""}, new([]string), &[]string{}} {
			var want bytes.Buffer
			encoder := json.NewEncoder(&want)
			encoder.SetEscapeHTML(false)
			_ = encoder.Encode(value)
			if got, err := JSON(value); err != nil || string(got)+"\n" != want.String() {
				t.Fatalf("%q became %s (%v), and not %s", text, got, err, want.Bytes())
			}
		}
	}
}
