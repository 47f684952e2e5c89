package provider

import (
	"context"
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/runtime/effect"
)

// recording returns a context under which a request is journalled as it is sent.
func recording(ctx context.Context, host effect.Host, request llm.Request, body []byte) context.Context {
	return wire.WithTrace(ctx, func(head string) { record(host, head, request, body) })
}

// record leaves out the data of images and PDFs, which the journal already holds.
func record(host effect.Host, head string, request llm.Request, body []byte) {
	journal, ok := host.(effect.SendingHost)
	if !ok {
		return
	}
	text := head + "\n\n" + string(body)
	for _, file := range allMedia(request) {
		text = strings.Replace(text, base64.StdEncoding.EncodeToString(file.Data), fmt.Sprintf("[%d bytes of %s]", len(file.Data), file.Type), 1)
	}
	journal.Sent(text)
}
