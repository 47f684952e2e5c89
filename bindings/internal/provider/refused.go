package provider

import (
	"cmp"
	"slices"

	"github.com/baton/baton/bindings/internal/models"
	"github.com/baton/baton/bindings/llm"
)

// dropRejectedParam notes the part of a request that the server objects to. It reports whether the next
// request will differ, so that it is worth sending.
func (s *sending) dropRejectedParam(request llm.Request, sentIn modelState, refusal *llm.Error) (differs bool) {
	m := s.model
	m.update(func(state *modelState) {
		state.window = cmp.Or(refusal.Window, state.window)
		if differs = m.changeRoute(state, sentIn, refusal) || s.lowerOutput(state, request, refusal); differs {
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
				state.use(m.routes[state.at], models.Responses)
			}
		case llm.CacheMode:
			// Breakpoints may still work. A server that refuses those too may name this field for both.
			if request.Without[llm.CacheMode] {
				parameter = llm.CacheMarks
			}
			if differs = !request.Without[parameter]; differs {
				state.without = with(state.without, parameter)
			}
		case llm.Streaming:
			if differs = !request.Batch && !request.Without[parameter]; differs {
				state.without = with(state.without, parameter)
				// Converse has another path for a whole reply.
				state.use(m.routes[state.at], state.apiName)
			}
		case llm.SignedReasoning:
			// It is this conversation's fault, so the others keep their reasoning.
			differs = !s.unreplayed && slices.ContainsFunc(request.Turns, func(turn llm.Turn) bool { return turn.Reply != nil })
			s.unreplayed = true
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
	case llm.SystemPrompt:
		return request.System != ""
	case llm.FileParts:
		return slices.ContainsFunc(allMedia(request), isPDF)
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
func (s *sending) lowerOutput(state *modelState, request llm.Request, refusal *llm.Error) bool {
	// An account that can pay for less than this is as good as empty.
	const leastAffordable = 1024
	// lower is for this request, and usual for later ones too.
	var lower, usual int64
	sent := request.MaxTokens
	switch {
	case s.call.MaxTokens != 0 || refusal.Cause == llm.NoCredit && refusal.OutputLimit < leastAffordable:
	case refusal.Excess > 0:
		lower, usual = min(sent-refusal.Excess, refusal.OutputLimit), refusal.OutputLimit
	case refusal.OutputLimit > 0 && refusal.OutputLimit < sent:
		lower, usual = refusal.OutputLimit, refusal.OutputLimit
	case refusal.Input > 0 && refusal.Window > 0 && refusal.Window-refusal.Input < sent:
		// There is no room at all if the prompt alone passes the window.
		lower = refusal.Window - refusal.Input
	case refusal.Parameter == llm.MaxTokensValue && refusal.Cause == llm.Overflow && EstimateInput(request) > max(sent, DefaultMaxTokens):
		// So long a prompt is the likelier cause, so one far lower limit is tried, and not each half.
		if s.room == 0 {
			lower = sent / 8
		}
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
