package live

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"os"
	"path/filepath"
	"strings"
)

// What the files hold. No prompt has these words, so an answer that has one has read the file.
const (
	textWord    = "marigold"
	imageColour = "green"
	pdfWord     = "walrus"
)

const textFile, imageFile, pdfFile = "note.txt", "picture.png", "page.pdf"

func writeFiles(dir string) (err error) {
	for name, content := range map[string][]byte{textFile: []byte("The password is " + textWord + ".\n"), imageFile: picture(), pdfFile: page()} {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	return err
}

func picture() []byte {
	const side = 128
	square := image.NewRGBA(image.Rect(0, 0, side, side))
	for i := range side * side {
		square.Set(i%side, i/side, color.RGBA{G: 170, A: 255})
	}
	var out bytes.Buffer
	_ = png.Encode(&out, square) // A buffer takes every write.
	return out.Bytes()
}

// page returns a PDF with one word. It is small, since providers charge for a page as an image too.
func page() []byte {
	content := "BT /F1 28 Tf 40 40 Td (" + pdfWord + ") Tj ET"
	objects := []string{
		"<< /Type /Catalog /Pages 2 0 R >>",
		"<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
		"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 200 100] /Contents 4 0 R /Resources << /Font << /F1 5 0 R >> >> >>",
		fmt.Sprintf("<< /Length %d >>\nstream\n%s\nendstream", len(content), content),
		"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
	}
	out := []byte("%PDF-1.4\n")
	table := fmt.Sprintf("xref\n0 %d\n0000000000 65535 f \n", len(objects)+1)
	for i, object := range objects {
		table += fmt.Sprintf("%010d 00000 n \n", len(out))
		out = fmt.Appendf(out, "%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return fmt.Appendf(out, "%strailer\n<< /Size %d /Root 1 0 R >>\nstartxref\n%d\n%%%%EOF\n", table, len(objects)+1, len(out))
}

// filler returns a text of at least so many tokens. Each of its words is one token or more in any tokenizer, and it has
// over four bytes for each, by which baton judges what is long enough to cache.
func filler(tokens int64) string {
	const sentence = "These words only make this prompt long enough that servers will store them between calls. "
	return strings.Repeat(sentence, int(tokens)/len(strings.Fields(sentence))+1)
}
