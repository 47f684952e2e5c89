// Package mediatest makes images and PDFs for tests.
package mediatest

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"strings"
)

// PNG returns a black image.
func PNG(width, height int) []byte {
	var out bytes.Buffer
	_ = png.Encode(&out, image.NewGray(image.Rect(0, 0, width, height))) // A buffer takes every write.
	return out.Bytes()
}

// Padded returns a file of the given size, which readers take for the same image or PDF.
func Padded(file []byte, size int) []byte {
	return append(bytes.Clone(file), bytes.Repeat([]byte(" "), size-len(file))...)
}

// PDF returns a file with the same text on each page. It has no cross-reference table.
func PDF(pages int, text string) []byte {
	var out, kids strings.Builder
	out.WriteString("%PDF-1.4\n1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj\n")
	content := "BT 72 720 Td (" + text + ") Tj ET"
	for page := range pages {
		number := 3 + 2*page
		fmt.Fprintf(&kids, "%d 0 R ", number)
		fmt.Fprintf(&out, "%d 0 obj <</Type/Page/Parent 2 0 R/Contents %d 0 R>> endobj\n", number, number+1)
		fmt.Fprintf(&out, "%d 0 obj <</Length %d>> stream\n%s\nendstream endobj\n", number+1, len(content), content)
	}
	fmt.Fprintf(&out, "2 0 obj <</Type/Pages/Kids[%s]/Count %d>> endobj\ntrailer <</Root 1 0 R>>\n%%%%EOF\n", &kids, pages)
	return []byte(out.String())
}
