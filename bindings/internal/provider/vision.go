package provider

import (
	"context"
	"fmt"
	"slices"

	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/internal/models"
	"github.com/baton/baton/bindings/llm"
)

// allMedia returns the images and PDFs of a conversation, oldest first.
func allMedia(request llm.Request) []llm.Media {
	all := slices.Clip(request.Media)
	for _, turn := range request.Turns {
		all = append(all, turn.Media...)
	}
	return all
}

func isPDF(media llm.Media) bool { return !wire.IsImage(media) }

// cannotSee says why a model cannot be shown a kind of file, and is empty if nothing says so.
func cannotSee(model models.Model, state modelState, media llm.Media) string {
	switch {
	case model.Vision != nil && !*model.Vision:
		return fmt.Sprintf("%s cannot see images or PDFs (vision = false under [providers.%s])", model, model.Name)
	case isPDF(media) && (state.without[llm.PDFs] || state.server.NoPDFs):
		return fmt.Sprintf("%s cannot read PDFs (its server does not take them)", model)
	case !isPDF(media) && state.without[llm.Images]:
		return fmt.Sprintf("%s cannot see images (its server says so)", model)
	}
	return ""
}

// askVision asks a server that is known whether the model sees images, if the conversation has one.
// Ollama would otherwise answer as if the image were not there.
func (m *Model) askVision(ctx context.Context, conversation llm.Request) {
	state := m.known()
	if state.server.AskVision == nil || state.statedVision || m.Vision != nil || !slices.ContainsFunc(allMedia(conversation), wire.IsImage) {
		return
	}
	if sees, stated := state.server.AskVision(m.asker(ctx), m.wireID); stated {
		m.update(func(s *modelState) {
			if s.statedVision = true; !sees {
				s.without = with(s.without, llm.Images)
			}
		})
	}
}

// answeredUnseen reports whether a reply, by naming its server, has shown that the request's media was ignored.
func (m *Model) answeredUnseen(ctx context.Context, request llm.Request) bool {
	m.askVision(ctx, request)
	state := m.known()
	return slices.ContainsFunc(allMedia(request), func(media llm.Media) bool { return cannotSee(m.Model, state, media) != "" })
}

// dropRejectedMedia is [sending.dropRejectedParam] for a refusal of images or PDFs.
func (s *sending) dropRejectedMedia(state *modelState, request llm.Request, parameter llm.Parameter) (differs bool) {
	sent := allMedia(request)
	if parameter == llm.OneFile {
		// The server does not say which, and the newest matter most.
		fromTools := len(slices.DeleteFunc(slices.Clone(sent), isAttachment))
		s.mostFromTools = new(fromTools / 2)
		return fromTools > 0
	}
	hasPDF := slices.ContainsFunc(sent, isPDF)
	if parameter == llm.PDFs && !hasPDF {
		parameter = llm.Images
	}
	if differs = parameter == llm.PDFs || slices.ContainsFunc(sent, wire.IsImage); differs {
		state.without = with(state.without, parameter)
	}
	return differs
}

func isAttachment(media llm.Media) bool { return media.CallID == "" }
