package provider

import (
	"encoding/base64"
	"fmt"
	"slices"

	"github.com/baton/baton/bindings/internal/media"
	"github.com/baton/baton/bindings/internal/models"
	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/runtime/effect"
)

// CheckMedia fails a request whose attachments the model is known not to take, without asking its server.
func CheckMedia(model models.Model, request llm.Request) error {
	_, err := selectMedia(model, modelState{server: model.Server, apiName: model.API}, request, nil)
	return err
}

// mediaSize returns the bytes that a request's media takes in its body, and the most tokens that it counts as.
func (m *Model) mediaSize(request llm.Request, state modelState) (bytes, tokens int64) {
	for _, file := range allMedia(request) {
		bytes += int64(base64.StdEncoding.EncodedLen(len(file.Data)))
		tokens += file.Tokens
	}
	if tokens == 0 {
		return bytes, 0
	}
	return bytes, tokens * m.MediaLimits(state.apiName).TokenFactor
}

// usualTokens estimates what most models count for some files, which is about a third of the most that any does.
func usualTokens(files []llm.Media) (tokens int64) {
	for _, file := range files {
		tokens += file.Tokens / 3
	}
	return tokens
}

// An item is an image or PDF in a conversation.
type item struct {
	llm.Media
	media.Info
	// turn is -1 for the first message.
	turn int
	// leftOut tells the model why it is not sent, and is empty if it is.
	leftOut string
}

// A selection decides which media goes in a request. It takes the turns in order and looks only back, so that
// a longer conversation makes the same choices, and its start stays in the provider's cache.
type selection struct {
	model  models.Model
	limits models.MediaLimits
	items  []*item
	// sent are the items that are not left out, and text is the size of the rest of the request.
	sent []*item
	text int
	// rewritten is the number of turns whose replies the model wrote with media in view that is now left out.
	rewritten int
	notices   []string
}

// fitMedia returns the conversation with a line of text in place of each image or PDF that cannot be sent.
// It fails if that would be one of the newest attachments, or any attachment that the model cannot see.
func (s *sending) fitMedia(conversation llm.Request, state modelState) (llm.Request, error) {
	if len(allMedia(conversation)) == 0 {
		return conversation, nil
	}
	chosen, err := selectMedia(s.model.Model, state, conversation, s.mostFromTools)
	if err != nil {
		return conversation, err
	}
	for _, notice := range chosen.notices {
		s.call.Host.Notice(notice)
	}
	return chosen.apply(conversation), nil
}

func selectMedia(model models.Model, state modelState, request llm.Request, mostFromTools *int) (*selection, error) {
	s := &selection{model: model, limits: model.MediaLimits(state.apiName), text: len(request.System) + len(request.Context) + len(request.Prompt)}
	if err := s.addTurn(-1, request.Media, state); err != nil {
		return nil, err
	}
	for i, turn := range request.Turns {
		s.text += len(turn.Said) + len(turn.Text)
		for _, call := range turn.Calls {
			s.text += len(call.Input)
		}
		for _, result := range turn.Results {
			s.text += len(result.Text)
		}
		if err := s.addTurn(i, turn.Media, state); err != nil {
			return nil, err
		}
	}
	if mostFromTools != nil {
		fromTool := func(it *item) bool { return !isAttachment(it.Media) }
		excess := len(slices.DeleteFunc(slices.Clone(s.sent), func(it *item) bool { return !fromTool(it) })) - *mostFromTools
		s.leaveOut(len(request.Turns)-1, "the server refused it, or the number of files", fromTool, func() bool { excess--; return excess >= 0 })
		s.notice(fmt.Sprintf("%s refused an image or PDF from a tool, or their number, so some are left out", model))
	}
	return s, nil
}

func (s *selection) addTurn(turn int, files []llm.Media, state modelState) error {
	for _, file := range files {
		it := &item{Media: file, turn: turn}
		it.Info, _ = media.Measure(file.Data) // It was measured when it was read.
		s.items = append(s.items, it)
		blind, excess := cannotSee(s.model, state, file), s.excess([]*item{it}, 0, 1)
		switch {
		case blind == "" && excess == "":
			s.sent = append(s.sent, it)
		case isAttachment(file) && blind != "":
			return effect.Failf(effect.KindRequest, "attach: %s was not sent, because %s; use a model that can, or attach the content in another form", file.Name, blind)
		case isAttachment(file):
			return effect.Failf(effect.KindRequest, "attach: %s is too large for %s (%s); make it smaller, or split it", file.Name, s.model, excess)
		case blind != "":
			it.leftOut = "you cannot see files of this kind"
			s.notice(blind + ", so those that tools give are left out, and it is told")
		default:
			it.leftOut = "it is too large (" + excess + ")"
			s.notice(fmt.Sprintf("%s is too large for %s (%s), so it is left out of a tool's result", file.Name, s.model, excess))
		}
	}
	return s.makeRoom(turn)
}

// makeRoom leaves out, oldest first: what tools gave before, the attachments of earlier messages, and what
// tools give in this turn.
func (s *selection) makeRoom(turn int) error {
	const why = "one request cannot hold all the files of this conversation"
	passes := func(divisor int) func() bool { return func() bool { return s.excess(s.sent, s.text, divisor) != "" } }
	// Text that is too long by itself is for the context window to refuse.
	if len(s.sent) == 0 || !passes(1)() {
		return nil
	}
	newest := -1
	for _, it := range s.sent {
		if isAttachment(it.Media) {
			newest = it.turn
		}
	}
	// Going down to half of the limits spares the next turns a change, each of which empties the cache.
	s.leaveOut(turn, why, func(it *item) bool { return !isAttachment(it.Media) && it.turn < turn }, passes(2))
	if passes(1)() {
		s.leaveOut(turn, why, func(it *item) bool { return isAttachment(it.Media) && it.turn < newest }, passes(2))
	}
	s.leaveOut(turn, why, func(it *item) bool { return !isAttachment(it.Media) }, passes(1))
	if excess := s.excess(s.sent, s.text, 1); excess != "" && len(s.sent) > 0 {
		return effect.Failf(effect.KindRequest, "attach: the files are too much for one request to %s (%s); make them smaller, or send them in several calls", s.model, excess)
	}
	s.notice(fmt.Sprintf("a conversation has more images and PDFs than one request to %s can hold, so the oldest are left out", s.model))
	return nil
}

// leaveOut drops the items that it may, oldest first, for as long as that is needed.
func (s *selection) leaveOut(turn int, why string, may func(*item) bool, needed func() bool) {
	for {
		at := slices.IndexFunc(s.sent, may)
		if at < 0 || !needed() {
			return
		}
		if s.sent[at].turn < turn {
			s.rewritten = turn + 1
		}
		s.sent[at].leftOut = why
		s.sent = slices.Delete(s.sent, at, at+1)
	}
}

func (s *selection) notice(text string) {
	if !slices.Contains(s.notices, text) {
		s.notices = append(s.notices, text)
	}
}

// excess names a limit that the items pass once it is divided, and is empty if they pass none.
func (s *selection) excess(items []*item, text, divisor int) string {
	limits := s.limits
	var count, images, bytes, side int
	for _, it := range items {
		count, bytes, side = count+max(it.Pages, 1), bytes+len(it.Data), max(side, it.Width, it.Height)
		if isPDF(it.Media) {
			continue
		}
		if images++; len(it.Data) > limits.ImageBytes {
			return fmt.Sprintf("an image of %s, where the limit is %s", media.Size(len(it.Data)), media.Size(limits.ImageBytes))
		}
	}
	if limits.CountsText {
		bytes += base64.StdEncoding.DecodedLen(text)
	}
	switch {
	case count > limits.Items/divisor:
		return fmt.Sprintf("%d images and pages, where the limit is %d", count, limits.Items)
	case bytes > limits.Bytes/divisor:
		return fmt.Sprintf("%s, where the limit is %s", media.Size(bytes), media.Size(limits.Bytes))
	case limits.ManyImages > 0 && images > limits.ManyImages/divisor && side > limits.SideOfMany:
		return fmt.Sprintf("an image of %d pixels a side, where the limit is %d for more than %d images", side, limits.SideOfMany, limits.ManyImages)
	}
	return ""
}

func (s *selection) apply(request llm.Request) llm.Request {
	if len(s.sent) == len(s.items) {
		return request
	}
	request.Media, request.Turns = nil, slices.Clone(request.Turns)
	for i := range request.Turns {
		turn := &request.Turns[i]
		turn.Media, turn.Results = nil, slices.Clone(turn.Results)
		// A reply's reasoning and its count of tokens hold only for what came before it at the time.
		if i < s.rewritten {
			turn.By, turn.InputTokens = "", 0
		}
	}
	for _, it := range s.items {
		files, text := &request.Media, &request.Prompt
		if it.turn >= 0 {
			turn := &request.Turns[it.turn]
			files, text = &turn.Media, &turn.Text
			if at := slices.IndexFunc(turn.Results, func(result llm.ToolResult) bool { return result.ID == it.CallID }); at >= 0 {
				text = &turn.Results[at].Text
			}
		}
		if it.leftOut == "" {
			*files = append(*files, it.Media)
		} else {
			*text += fmt.Sprintf("\n[%q is not shown: %s.]", it.Name, it.leftOut)
		}
	}
	return request
}
