package wire

import (
	"encoding/base64"
	"path"
	"strconv"
	"strings"

	"github.com/baton/baton/bindings/llm"
)

// MediaOf returns the media in the result of a tool call or, for the id "", the attachments.
func MediaOf(turn llm.Turn, callID string) (found []llm.Media) {
	for _, media := range turn.Media {
		if media.CallID == callID {
			found = append(found, media)
		}
	}
	return found
}

// Label is the text ahead of an image or PDF in a user's message, by which a prompt can refer to it.
func Label(media llm.Media) string {
	if media.CallID != "" {
		return "From a tool result above, " + strconv.Quote(media.Name) + ":"
	}
	return "Attachment " + strconv.Quote(media.Name) + ":"
}

// IsImage is false for a PDF.
func IsImage(media llm.Media) bool { return strings.HasPrefix(media.Type, "image/") }

// DataURL is the form in which OpenAI's APIs take a file.
func DataURL(media llm.Media) string {
	return "data:" + media.Type + ";base64," + base64.StdEncoding.EncodeToString(media.Data)
}

// PDFName is a file name that ends in .pdf, since servers go by that as well as by the MIME type.
func PDFName(media llm.Media) string {
	name := path.Base(media.Name)
	if extension := path.Ext(name); strings.EqualFold(extension, ".pdf") {
		name = strings.TrimSuffix(name, extension)
	}
	return name + ".pdf"
}
