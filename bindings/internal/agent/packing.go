package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/internal/provider"
	"github.com/baton/baton/bindings/internal/schema"
	"github.com/baton/baton/bindings/internal/standin"
	"github.com/baton/baton/runtime/effect"
)

// A packOrder is the input of host.pack, from prelude/ondemand/map.js.
type packOrder struct {
	// Options are those of each pack's call, without the items.
	Options json.RawMessage `json:"options"`
	// Notes, unless it is empty, has what is wrong with the last answer to each of Items.
	Items []json.RawMessage `json:"items"`
	Notes []string          `json:"notes"`
	// IDs is empty unless the items have been in a pack before.
	IDs  []string `json:"ids"`
	Most int      `json:"most"`
	// Measures says that the items are new to the script, so that one which cannot fit is its mistake. OnlyMeasures asks
	// for no packs.
	Measures     bool `json:"measures"`
	OnlyMeasures bool `json:"onlyMeasures"`
}

// A packPlan is what host.pack gives.
type packPlan struct {
	// Like is the hash of what the packs' requests share.
	Like     string         `json:"like"`
	Packs    []*plannedPack `json:"packs"`
	TooLarge *tooLarge      `json:"tooLarge,omitempty"`
}

type plannedPack struct {
	IDs []string
	// Places has, for each ID, the place of its item in the order, or -1 if the answer is not wanted from this pack.
	Places []int
}

// MarshalJSON writes each list as one text, divided by spaces, which the script's engine reads and keeps far more cheaply.
func (p *plannedPack) MarshalJSON() ([]byte, error) {
	return json.Marshal(map[string]string{"ids": strings.Join(p.IDs, " "), "places": strings.Trim(fmt.Sprint(p.Places), "[]")})
}

type tooLarge struct {
	Place  int    `json:"place"`
	Reason string `json:"reason"`
}

// Pack is the [effect.Packer] of agent.map. An item goes back to a pack that has had it. The rest fill new ones.
func (s *Service) Pack(call effect.Call, host effect.PackHost) (any, error) {
	var order packOrder
	if err := json.Unmarshal(call.Input, &order); err != nil {
		return nil, fmt.Errorf("agent.map: %w", err)
	}
	call.Input = order.Options
	like, err := s.resolve(call)
	if err != nil {
		return nil, err
	}
	room, err := s.roomIn(like)
	if err != nil {
		return nil, err
	}
	items := order.Items
	for place, note := range order.Notes {
		items[place] = fmt.Appendf(nil, "%s\n%s", items[place], note)
	}
	for place, item := range items {
		if order.Measures && provider.EstimateTokens([]byte(item)) > room.alone {
			return packPlan{TooLarge: &tooLarge{place, room.excess(item)}}, nil
		}
	}
	plan := packPlan{Like: effect.Hash(wire.Raw(like.Fields)), Packs: []*plannedPack{}}
	if order.OnlyMeasures {
		return plan, nil
	}
	ids := order.IDs
	if len(ids) == 0 {
		ids = host.Identify(like, items)
	}
	fresh := plan.addRecalled(ids, host.Recall(like, ids))
	plan.fill(fresh, ids, items, room, order.Most)
	return plan, nil
}

// addRecalled returns the places of the items that are in no earlier pack.
func (p *packPlan) addRecalled(ids []string, recalled []*effect.Pack) (fresh []int) {
	wanted := map[*effect.Pack]map[string]int{}
	var packs []*effect.Pack
	for place, pack := range recalled {
		if pack == nil {
			fresh = append(fresh, place)
			continue
		}
		if wanted[pack] == nil {
			wanted[pack] = map[string]int{}
			packs = append(packs, pack)
		}
		wanted[pack][ids[place]] = place
	}
	for _, pack := range packs {
		planned := &plannedPack{IDs: pack.IDs}
		for _, id := range pack.IDs {
			place, isWanted := wanted[pack][id]
			if !isWanted {
				place = -1
			}
			planned.Places = append(planned.Places, place)
		}
		p.Packs = append(p.Packs, planned)
	}
	return fresh
}

// fill adds packs for the items at some places, in order.
func (p *packPlan) fill(places []int, ids []string, items []json.RawMessage, room packRoom, most int) {
	var open *plannedPack
	var input, output int64
	for _, place := range places {
		size := provider.EstimateTokens([]byte(items[place]))
		input += size + idTokens
		output += room.answer.tokens(size)
		if open == nil || len(open.IDs) >= most || input > room.input || output > room.output {
			open = &plannedPack{}
			p.Packs = append(p.Packs, open)
			input = size + idTokens
			output = room.answer.tokens(size)
		}
		open.IDs = append(open.IDs, ids[place])
		open.Places = append(open.Places, place)
	}
}

// idTokens is what an ID and its punctuation take, in a request or in a reply.
const idTokens = 4

// packRoom is how many tokens a request has for items.
type packRoom struct {
	// alone is the most for one item by itself. input and output are what a pack is filled to, which leaves room for
	// errors of the estimates and for reasoning.
	alone, input, output int64
	answer               answerSize
	model                string
	window, shared       int64
}

func (s *Service) roomIn(like effect.Request) (packRoom, error) {
	const (
		// unknownWindow is taken for a server that has not given one. A pack that overflows is split.
		unknownWindow = 32_000
		// mostInput is far below the largest windows, in which models lose track of items.
		mostInput = 50_000
	)
	call, tuned, err := s.decode(like)
	if err != nil {
		return packRoom{}, err
	}
	shape, err := s.formatOf(call)
	if err != nil {
		return packRoom{}, err
	}
	j := &job{spec: call, tuning: tuned}
	how := (&pack{schema: shape.schema}).how()
	room := packRoom{model: call.Model, alone: math.MaxInt64, answer: answerSizeOf(shape.schema)}
	room.shared = provider.EstimateTokens(j.briefing() + call.System + how + contextSection(call.Context) + call.Prompt + itemsHeading)
	if call.Model != "" {
		model, _ := s.catalog.Lookup(call.Model) // It has just been chosen.
		room.window = cmp.Or(model.Context, model.ListedWindow())
	}
	if room.window > 0 {
		room.alone = room.window - room.shared
	}
	if room.alone <= 0 {
		return room, fmt.Errorf("agent.map: the prompt and context take about %d tokens, and the window of %s has %d; shorten them, or use a model with a larger window",
			room.shared, room.model, room.window)
	}
	free := cmp.Or(room.window, unknownWindow+room.shared) - room.shared
	room.input = min(free/2, mostInput)
	room.output = min(free/3, cmp.Or(call.MaxTokens, tuned.ReplyTokens, provider.DefaultMaxTokens)*2/3)
	return room, nil
}

func (r packRoom) excess(item []byte) string {
	return fmt.Sprintf("it has about %d tokens, and the window of %s leaves %d for it; shorten it, or use a model with a larger window",
		provider.EstimateTokens(item), r.model, r.alone)
}

// An answerSize guesses the tokens of one answer.
type answerSize struct {
	fixed int64
	// echoes says that the answer is text, which may be as long as the item, as a translation is.
	echoes bool
}

func answerSizeOf(shape *schema.Schema) answerSize {
	if shape == nil {
		return answerSize{fixed: idTokens, echoes: true}
	}
	example, _ := standin.Value(shape) // Without one, the guess is only lower.
	isText := gjson.ParseBytes(example).Type == gjson.String && !shape.Root.Get("enum").Exists()
	return answerSize{fixed: idTokens + provider.EstimateTokens([]byte(example)), echoes: isText}
}

func (a answerSize) tokens(item int64) int64 {
	if a.echoes {
		return a.fixed + item
	}
	return a.fixed
}
