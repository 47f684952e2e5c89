// Package media tells images and PDFs by their content, measures them, and bounds the tokens that they take.
package media

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"net/http"

	"golang.org/x/image/webp"

	"github.com/baton/baton/bindings/llm"
)

// PDF is the MIME type of a PDF.
const PDF = "application/pdf"

// The limits for one file, whatever the model. An API may have lower ones.
const (
	MaxImageBytes = 20 << 20
	MaxPDFBytes   = 50 << 20
	MaxSide       = 8000
	MaxPages      = 600
)

var imageHeaders = map[string]func(io.Reader) (image.Config, error){
	"image/png": png.DecodeConfig, "image/jpeg": jpeg.DecodeConfig, "image/gif": gif.DecodeConfig, "image/webp": webp.DecodeConfig,
}

// Info is the size of an image in pixels, or of a PDF in pages.
type Info struct {
	Width, Height int
	Pages         int
}

func (i Info) String() string {
	switch i.Pages {
	case 0:
		return fmt.Sprintf("an image of %dx%d pixels", i.Width, i.Height)
	case 1:
		return "a PDF of 1 page"
	}
	return fmt.Sprintf("a PDF of %d pages", i.Pages)
}

// Type returns the MIME type of a PNG, JPEG, GIF, WebP or PDF file, and "" for any other.
func Type(data []byte) string {
	if kind := http.DetectContentType(data); imageHeaders[kind] != nil {
		return kind
	}
	// Web servers leave a byte order mark or blank lines ahead of the header, and readers take that.
	if bytes.HasPrefix(bytes.TrimLeft(data[:min(len(data), 1024)], "\uFEFF \t\r\n"), []byte("%PDF-")) {
		return PDF
	}
	return ""
}

// Measure reads the size of a file that has a [Type]. Its errors read on from the file's name.
func Measure(data []byte) (Info, error) {
	kind := Type(data)
	switch kind {
	case "":
		return Info{}, errors.New("is not a PNG, JPEG, GIF, WebP or PDF file: convert it to one of those")
	case PDF:
		pages, err := readPDF(data).pages()
		return Info{Pages: pages}, err
	}
	header, err := imageHeaders[kind](bytes.NewReader(data))
	if err == nil && min(header.Width, header.Height) < 1 {
		err = errors.New("it has no pixels")
	}
	if err != nil {
		return Info{}, fmt.Errorf("is a damaged image (%w): save it again", err)
	}
	return Info{Width: header.Width, Height: header.Height}, nil
}

// New checks a file against the limits, and returns it in the form that a model is sent.
func New(name string, data []byte) (llm.Media, Info, error) {
	kind := Type(data)
	if kind == PDF && len(data) > MaxPDFBytes {
		return llm.Media{}, Info{}, fmt.Errorf("%s is %s, and the limit for a PDF is %s: split it", name, Size(len(data)), Size(MaxPDFBytes))
	} else if kind != PDF && kind != "" && len(data) > MaxImageBytes {
		return llm.Media{}, Info{}, fmt.Errorf("%s is %s, and the limit for an image is %s: scale it down, or save it as a JPEG", name, Size(len(data)), Size(MaxImageBytes))
	}
	info, err := Measure(data)
	switch {
	case err != nil:
		return llm.Media{}, info, fmt.Errorf("%s %w", name, err)
	case max(info.Width, info.Height) > MaxSide:
		return llm.Media{}, info, fmt.Errorf("%s is %s, and the limit is %d a side: scale it down", name, info, MaxSide)
	case info.Pages > MaxPages:
		return llm.Media{}, info, fmt.Errorf("%s is %s, and the limit is %d: split it", name, info, MaxPages)
	}
	tokens := imageTokens(info)
	if kind == PDF {
		tokens = pdfTokens(info.Pages, readPDF(data).textBytes())
	}
	return llm.Media{Type: kind, Name: name, Data: data, Tokens: tokens}, info, nil
}

// Size words a number of bytes, rounded up so that a size over a limit never reads as the limit.
func Size(bytes int) string {
	tenths := (int64(bytes)*10 + 1<<20 - 1) >> 20
	return fmt.Sprintf("%g MB", float64(tenths)/10)
}
