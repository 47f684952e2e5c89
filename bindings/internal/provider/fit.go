package provider

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/baton/baton/bindings/internal/backend/openai"
	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/internal/models"
	"github.com/baton/baton/bindings/internal/schema"
	"github.com/baton/baton/bindings/llm"
)

// leastOutput is the lowest that an output limit is lowered to.
const leastOutput = 256

// nearerEffort gives the level to try when one is refused. After the middle levels there is none.
var nearerEffort = map[string]string{"max": "xhigh", "xhigh": "high", "none": "minimal", "minimal": "low"}

// fit returns the request that is nearest to the call's, among those that the server has not refused.
func (s *sending) fit(request llm.Request, state modelState) llm.Request {
	m, call := s.model, s.call
	request.Without, request.Temperature, request.Effort = state.without, call.Temperature, call.Effort
	if call.Temperature != nil && state.temperatures[*call.Temperature] {
		request.Temperature = nil
	}
	for state.efforts[request.Effort] {
		request.Effort = nearerEffort[request.Effort]
	}
	if request.MaxTokens = call.MaxTokens; call.MaxTokens == 0 {
		usual := lowest(cmp.Or(call.DefaultTokens, DefaultMaxTokens), state.outputLimit)
		request.MaxTokens = lowest(usual, s.room, m.roomInWindow(request))
		s.limitedByWindow = request.MaxTokens < usual
	}
	if state.apiName == models.Chat && (!state.server.PassesCacheMarks || !strings.Contains(m.ID, "claude")) {
		request.Without = with(request.Without, llm.CacheMarks)
	}
	if state.without[llm.Grammar] {
		request.Format = nil
	}
	if state.without[llm.FullSchemas] {
		request.Tools = slices.Clone(request.Tools)
		for i, tool := range request.Tools {
			request.Tools[i].Schema, _ = m.pool.plainSchemas.Get(string(tool.Schema), func() ([]byte, error) { return schema.Plain(tool.Schema), nil })
		}
	}
	request.Turns = slices.Clone(request.Turns)
	for i, turn := range request.Turns {
		if turn.By != m.replayable(state) || state.without[llm.Replays] {
			request.Turns[i] = plainTurn(i, turn)
		}
	}
	return request
}

// lowest ignores the limits that are 0.
func lowest(limit int64, others ...int64) int64 {
	for _, other := range others {
		limit = min(limit, cmp.Or(other, limit))
	}
	return limit
}

func with[K comparable](set map[K]bool, key K) map[K]bool {
	larger := map[K]bool{key: true}
	maps.Copy(larger, set)
	return larger
}

// replayable is the [llm.Turn.By] of the replies that can go back to the server as they came.
func (m *Model) replayable(state modelState) string { return m.name + " " + state.apiName }

// plainTurn leaves out all that only the turn's own server would take: its signed reasoning, and its ids.
func plainTurn(index int, turn llm.Turn) llm.Turn {
	turn.Reply, turn.Calls, turn.Results = nil, slices.Clone(turn.Calls), slices.Clone(turn.Results)
	for i, call := range turn.Calls {
		turn.Calls[i].ID = wire.PlainID(fmt.Sprint(index, call.ID))
	}
	for i, result := range turn.Results {
		turn.Results[i].ID = wire.PlainID(fmt.Sprint(index, result.ID))
	}
	turn.Media = slices.Clone(turn.Media)
	for i, file := range turn.Media {
		if !isAttachment(file) {
			turn.Media[i].CallID = wire.PlainID(fmt.Sprint(index, file.CallID))
		}
	}
	return turn
}

// dropRejectedParam notes the part of a request that the server objects to. It reports whether the next
// request will differ, so that it is worth sending.
func (s *sending) dropRejectedParam(request llm.Request, sentIn modelState, refusal *llm.Error) (differs bool) {
	m := s.model
	m.update(func(state *modelState) {
		state.window = cmp.Or(refusal.Window, state.window)
		if differs = s.lowerOutput(state, request.MaxTokens, refusal); differs {
			return
		}
		parameter := refusal.Parameter
		// Servers name no parameter when they cannot compile a grammar.
		if request.Format != nil && parameter == "" && refusal.Cause == llm.BadRequest {
			parameter = llm.Grammar
		}
		switch parameter {
		case llm.Temperature:
			if differs = request.Temperature != nil; differs {
				state.temperatures = with(state.temperatures, *request.Temperature)
			}
		case llm.Effort:
			if differs = request.Effort != ""; differs {
				state.efforts = with(state.efforts, request.Effort)
			}
		case llm.Images, llm.PDFs, llm.OneFile:
			differs = s.dropRejectedMedia(state, request, parameter)
		case llm.ChatAPI:
			if differs = sentIn.apiName == models.Chat; differs {
				state.api, state.apiName = openai.NewResponses(m.endpoint, m.wireID), models.Responses
			}
		default:
			if differs = canDoWithout(request, parameter) && !request.Without[parameter]; differs {
				state.without = with(state.without, parameter)
			}
		}
	})
	return differs
}

func canDoWithout(request llm.Request, parameter llm.Parameter) bool {
	switch parameter {
	case llm.CacheMarks, llm.StreamUsage, llm.MaxTokensName:
		return true
	case llm.Grammar:
		return request.Format != nil
	case llm.UserAfterTool:
		return slices.ContainsFunc(allMedia(request), func(file llm.Media) bool { return !isAttachment(file) })
	case llm.FullSchemas:
		return len(request.Tools) > 0
	case llm.Replays, llm.CallsWithoutReasoning, llm.CallsWithoutSignature:
		return len(request.Turns) > 0
	}
	return false
}

// lowerOutput lowers an output limit that baton chose itself, if the refusal is about that.
func (s *sending) lowerOutput(state *modelState, sent int64, refusal *llm.Error) bool {
	// An account that can pay for less than this is as good as empty.
	const leastAffordable = 1024
	// lower is for this request, and usual for later ones too.
	var lower, usual int64
	switch {
	case s.call.MaxTokens != 0 || refusal.Cause == llm.NoCredit && refusal.OutputLimit < leastAffordable:
	case refusal.Excess > 0:
		lower, usual = min(sent-refusal.Excess, refusal.OutputLimit), refusal.OutputLimit
	case refusal.OutputLimit > 0 && refusal.OutputLimit < sent:
		lower, usual = refusal.OutputLimit, refusal.OutputLimit
	case refusal.Parameter == llm.MaxTokensValue:
		// Models' limits are powers of two.
		for lower = 1; 2*lower < sent; {
			lower *= 2
		}
		// Room left in the context window says nothing of the next request.
		if refusal.Cause != llm.Overflow {
			usual = lower
		}
	}
	if lower < leastOutput {
		return false
	}
	if s.room = lower; usual > 0 {
		state.outputLimit = lowest(usual, state.outputLimit)
	}
	return true
}

// reportChanges tells the user how the request that was answered differs from the call.
func (s *sending) reportChanges(request llm.Request) {
	m, call, state := s.model, s.call, s.model.known()
	if call.Temperature != nil && request.Temperature == nil {
		call.Host.Notice(DroppedTemperature(m.Model))
	}
	if call.Effort != "" && request.Effort == "" {
		call.Host.Notice(fmt.Sprintf("%s does not take an effort, so it is dropped", m.name))
	} else if call.Effort != request.Effort {
		call.Host.Notice(fmt.Sprintf("%s does not take effort %s, so %s is used", m.name, call.Effort, request.Effort))
	}
	if state.apiName != m.API && !m.Server.Cloud {
		call.Host.Notice(fmt.Sprintf(`%s needs the Responses API, so that is used`, m.name))
	}
	if state.ignoresTools && len(request.Tools) > 0 {
		call.Host.Notice(fmt.Sprintf("the chat template of %s has no place for tools, so its agents cannot use theirs; %s", m.name, m.noToolsHint()))
	}
}

// DroppedTemperature is the notice for a model that answers without the call's temperature.
func DroppedTemperature(model models.Model) string {
	return fmt.Sprintf("%s does not take this temperature, so it is dropped", model)
}
