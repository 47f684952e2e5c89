package effect

import (
	"bytes"
	"strings"
	"testing"
)

// The JSON of a written text is part of its call's key.
func TestALongTextIsEncodedLikeAShortOne(t *testing.T) {
	for _, unit := range []string{"a\n", "한글😀<\u2028", "\x80\x80\x80\x80\x80\xf0\x9f"} {
		for shift := range 5 {
			text := strings.Repeat("x", shift) + strings.Repeat(unit, 3*textPiece/len(unit))
			inPieces, _ := JSON(text)
			atOnce, _ := JSON(&text)
			if !bytes.Equal(inPieces, atOnce) {
				t.Errorf("%q after %d bytes is encoded otherwise", unit, shift)
			}
		}
	}
}
