package agent

import (
	"hash/maphash"
	"slices"

	"github.com/baton/baton/bindings/internal/models"
	"github.com/baton/baton/bindings/internal/promptcache"
	"github.com/baton/baton/bindings/internal/provider"
	"github.com/baton/baton/bindings/internal/tools"
	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/runtime/effect"
)

// The places in a request's [effect.Request.Prefixes]. Each attachment then has two: by itself, and after all before it.
// Last come one for each of the prompt's [promptcache.Breaks], and one for the whole prompt.
const (
	afterTools = iota
	afterBriefing
	afterSystem
	afterContext
	firstAttachment
)

var prefixSeed = maphash.MakeSeed()

// prefixes returns the keys by which a call finds the others that start as it does. They come from the spec, since the
// request that a model gets is not built until the call has a slot.
func (s *spec) prefixes(chosen []models.Model) (keys []uint64) {
	// A later call of a conversation has the start that its first call sent.
	if s.Follows != "" || len(chosen) == 0 || !chosen[0].MayTakeMarks() && len(s.Attach) == 0 {
		return nil
	}
	var sum maphash.Hash
	sum.SetSeed(prefixSeed)
	add := func(texts ...string) {
		for _, text := range texts {
			_, _ = sum.WriteString(text) // A hash takes every write.
			_ = sum.WriteByte(0)
		}
	}
	// end adds a byte, so that the keys of one call differ even where a part is empty.
	end := func() {
		add("")
		keys = append(keys, sum.Sum64())
	}
	add(s.Model, s.Effort, string(s.Schema))
	add(s.Tools...)
	for _, f := range s.Functions {
		add(f.Name, f.Description)
	}
	for _, role := range s.Agents {
		add(role.Name, role.Description)
	}
	maphash.WriteComparable(&sum, s.Handoff)
	end()
	add(s.Instructions...)
	end()
	add(s.System, string(s.Final))
	end()
	_, _ = sum.Write(s.Context)
	end()
	for _, path := range s.Attach {
		keys = append(keys, keys[afterSystem]^maphash.String(prefixSeed, path))
		add(path)
		end()
	}
	start := 0
	for _, offset := range append(promptcache.Breaks(s.Prompt), len(s.Prompt)) {
		_, _ = sum.WriteString(s.Prompt[start:offset])
		keys = append(keys, sum.Sum64())
		start = offset
	}
	return keys
}

// sharing is what a call knows of the others that start as it does.
type sharing struct {
	// sharers has the counts for the call's prefixes. recurs is [effect.Call.Recurs].
	sharers []effect.Sharers
	recurs  bool
	// opening is [provider.Foresight.Opening], once the first message has been laid out.
	opening []int
}

func (s *sharing) others(place int) promptcache.Others {
	if place >= len(s.sharers) {
		return promptcache.Others{}
	}
	return promptcache.Others(s.sharers[place])
}

// layOut fills in the context and media of a message. In a first message, it puts what other calls share ahead.
func (c *conversation) layOut(m *message, attachments []tools.Attachment) {
	var parts []promptcache.Part
	// blocks has the index of each part among the blocks of the context, or else among the media.
	var blocks []int
	var layout llm.Layout
	texts := 0
	if m.Context != "" {
		parts = append(parts, promptcache.Part{Kind: promptcache.Context, Alone: c.others(afterContext), InOrder: c.others(afterContext)})
		blocks = append(blocks, texts)
		texts++
	}
	for _, file := range attachments {
		place := firstAttachment + 2*file.Index
		part := promptcache.Part{Kind: promptcache.Text, Alone: c.others(place), InOrder: c.others(place + 1)}
		if file.Media != nil {
			part.Kind = promptcache.Media
			blocks = append(blocks, len(m.Media))
			m.Media = append(m.Media, attached([]llm.Media{*file.Media})...)
		} else {
			if texts > 0 {
				layout.Context = append(layout.Context, len(m.Context))
			}
			blocks = append(blocks, texts)
			texts++
			m.Context = joinSections(m.Context, file.Text)
		}
		parts = append(parts, part)
	}
	if c.first != nil {
		return
	}

	var order []int
	order, c.opening = promptcache.Arrange(parts, c.others(afterSystem).Waiting)
	for at, part := range order {
		order[at] = blocks[part]
		if parts[part].Kind == promptcache.Media {
			order[at] += texts
		}
	}
	if !slices.IsSorted(order) {
		layout.Order = order
	}
	c.expectRecurrence()
	layout.Prompt = c.cutPrompt(m.Text)
	if briefing := c.briefing(); briefing != "" {
		layout.System = []int{len(c.blanked(briefing))}
	}
	m.Layout = layout
}

// expectRecurrence counts on a later call for each part of the opening, since any of them may be the last that it shares.
func (s *sharing) expectRecurrence() {
	if !s.recurs {
		return
	}
	for at := range s.opening {
		s.opening[at] += len(s.opening) - at
	}
}

// cutPrompt returns the offsets at which the prompt parts from those of other calls, and counts the calls for each block.
func (c *conversation) cutPrompt(sent string) (offsets []int) {
	breaks := promptcache.Breaks(c.Prompt)
	others := make([]promptcache.Others, len(breaks)+1)
	for i := range others {
		others[i] = c.others(firstAttachment + 2*len(c.Attach) + i)
	}
	// A secret that has been blanked moves the text.
	if sent == c.Prompt && (c.model == nil || c.model.TakesMarks()) {
		for _, cut := range promptcache.Cuts(breaks, others) {
			offsets = append(offsets, breaks[cut])
			c.opening = append(c.opening, others[cut].Waiting)
		}
	}
	c.opening = append(c.opening, others[len(breaks)].Waiting)
	return offsets
}

// foresight returns what the planner needs to know of a request of the conversation.
func (c *conversation) foresight(request llm.Request) provider.Foresight {
	ahead := provider.Foresight{
		Tools: c.others(afterTools).Waiting, Briefing: c.others(afterBriefing).Waiting, System: c.others(afterSystem).Waiting,
		Opening: c.opening, Sequel: c.sequel(request), AnswerTool: submitTool,
	}
	if c.recurs {
		ahead.System += len(c.opening)
	}
	return ahead
}

func (c *conversation) sequel(request llm.Request) promptcache.Sequel {
	hasTools := slices.ContainsFunc(request.Tools, func(tool llm.Tool) bool { return tool.Name != submitTool })
	switch {
	case c.Session:
		return promptcache.Certain
	case !hasTools || c.atLastTurn() || c.formOnly:
		return promptcache.None
	case c.toolTurns > 0 || len(c.Functions)+len(c.Agents) > 0 || !c.service.config.Tools.AreUsual(c.Tools):
		return promptcache.Likely
	}
	return promptcache.Possible
}
