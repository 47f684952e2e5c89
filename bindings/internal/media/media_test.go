package media

import (
	"bytes"
	"compress/zlib"
	"fmt"
	"image"
	"image/gif"
	"image/jpeg"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/internal/files/filestest"
	"github.com/baton/baton/bindings/internal/media/mediatest"
)

// webP is the header of a lossless image of 3 by 2 pixels.
const webP = "RIFF\x12\x00\x00\x00WEBPVP8L\x05\x00\x00\x00\x2f\x02\x40\x00\x00\x00"

func deflated(text string) string {
	var out bytes.Buffer
	writer := zlib.NewWriter(&out)
	_, _ = writer.Write([]byte(text))
	_ = writer.Close()
	return out.String()
}

// compressedPDF keeps its catalog and its 7 pages in an object stream, as pdfTeX and Word do.
func compressedPDF() []byte {
	const list, catalog = "1 0 2 31 ", "<</Type/Catalog/Pages 2 0 R>>  "
	objects := deflated(list + catalog + "<</Type/Pages/Count 7>>")
	return fmt.Appendf(nil, "%%PDF-1.7\n5 0 obj <</Type/ObjStm/N 2/First %d/Filter/FlateDecode/Length %d>>stream\r\n%s\r\nendstream endobj\n"+
		"6 0 obj <</Type/XRef/Root 1 0 R/Length 0>>stream\n\nendstream endobj", len(list), len(objects), objects)
}

func TestFilesAreKnownByTheirContent(t *testing.T) {
	var asJPEG, asGIF bytes.Buffer
	picture := image.NewGray(image.Rect(0, 0, 3, 2))
	filestest.OK(t, jpeg.Encode(&asJPEG, picture, nil))
	filestest.OK(t, gif.Encode(&asGIF, picture, nil))
	small, pdf := Info{Width: 3, Height: 2}, mediatest.PDF(3, "endstream /Count 9")
	for name, c := range map[string]struct {
		data []byte
		kind string
		info Info
	}{
		"PNG": {mediatest.PNG(3, 2), "image/png", small}, "JPEG": {asJPEG.Bytes(), "image/jpeg", small},
		"GIF": {asGIF.Bytes(), "image/gif", small}, "WebP": {[]byte(webP), "image/webp", small},
		"PDF":            {pdf, PDF, Info{Pages: 3}},
		"after a BOM":    {slices.Concat([]byte("\uFEFF\r\n"), pdf), PDF, Info{Pages: 3}},
		"wrong lengths":  {bytes.ReplaceAll(mediatest.PDF(2, "a"), []byte("\n"), []byte("\r\n")), PDF, Info{Pages: 2}},
		"edited":         {slices.Concat(pdf, []byte("2 0 obj <</Type/Pages/Count 1>> endobj")), PDF, Info{Pages: 1}},
		"object streams": {compressedPDF(), PDF, Info{Pages: 7}},
	} {
		file, info, err := New("wrong.txt", c.data)
		if err != nil || file.Type != c.kind || info != c.info {
			t.Errorf("%s: got %s, %+v, %v", name, file.Type, info, err)
		}
	}
}

func TestFilesThatNoModelTakes(t *testing.T) {
	pdf := mediatest.PDF(2, "a")
	for want, data := range map[string][]byte{
		"is not a PNG, JPEG, GIF, WebP or PDF":        []byte("BM\x00\x00"),
		"is a damaged image":                          mediatest.PNG(3, 2)[:20],
		"is a damaged PDF":                            pdf[:len(pdf)/2],
		"is an encrypted PDF":                         bytes.Replace(pdf, []byte("/Root"), []byte("/Encrypt 9 0 R/Root"), 1),
		"is an image of 8001x1 pixels, and the limit": mediatest.PNG(MaxSide+1, 1),
		"is a PDF of 601 pages, and the limit is 600": mediatest.PDF(MaxPages+1, ""),
		"is 20.1 MB, and the limit for an image":      mediatest.Padded(mediatest.PNG(1, 1), MaxImageBytes+1),
		"is 50.1 MB, and the limit for a PDF":         mediatest.Padded(pdf, MaxPDFBytes+1),
	} {
		_, _, err := New("x", data)
		filestest.Fails(t, err, "x "+want)
	}
}

func TestTokensFollowPixelsAndPagesAndNotBytes(t *testing.T) {
	tokens := func(data []byte) int64 {
		file, _, err := New("x", data)
		filestest.OK(t, err)
		return file.Tokens - labelTokens
	}
	filestest.Equal(t, tokens(mediatest.Padded(mediatest.PNG(10, 10), 5<<20)), tilesMost)
	// 32 by 32 patches, at the multiplier of OpenAI's smallest models.
	filestest.Equal(t, tokens(mediatest.PNG(1024, 1024)), 2520)
	filestest.Equal(t, tokens(mediatest.PNG(3000, 2000)), claudeMost)
	filestest.Equal(t, tokens(mediatest.PDF(1, "short")), claudeMost+usualPageText)
	filestest.Equal(t, tokens(mediatest.PDF(1, strings.Repeat("x", 20_000))), claudeMost+20_000)
}

func FuzzNew(f *testing.F) {
	for _, seed := range [][]byte{mediatest.PDF(2, `a\) (b)`), compressedPDF(), []byte(webP), []byte("%PDF-1 0 obj " + strings.Repeat("[<<", 5000))} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if file, _, err := New("x", data); err == nil && (file.Tokens <= 0 || file.Type == "") {
			t.Errorf("accepted as %q with %d tokens", file.Type, file.Tokens)
		}
	})
}
