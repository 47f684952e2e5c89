package provider

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/internal/models"
	"github.com/baton/baton/bindings/internal/schema"
	"github.com/baton/baton/bindings/llm"
)

// leastOutput is the lowest that an output limit is lowered to.
const leastOutput = 256

// nearerEffort gives the level to try when one is refused. After the middle levels there is none.
var nearerEffort = map[string]string{"max": "xhigh", "xhigh": "high", "none": "minimal", "minimal": "low"}

// fit returns the request that is nearest to the call's, among those that the model is not known to refuse.
func (s *sending) fit(request llm.Request, state modelState) llm.Request {
	m, call := s.model, s.call
	// Outside a batch a refusal costs nothing, so the server has the last word: a gateway may take what its model does not.
	var known models.Traits
	if request.Batch {
		known = m.traits()
	}
	request.Without = state.without
	if known.NoMaxTokens && state.apiName == models.Chat {
		request.Without = with(request.Without, llm.MaxTokensName)
	}
	request.Effort = call.Effort
	for state.efforts[request.Effort] || slices.Contains(known.LacksEfforts, request.Effort) {
		request.Effort = nearerEffort[request.Effort]
	}
	if call.Temperature != nil && !state.temperatures[*call.Temperature] && !known.RefusesTemperature(request.Effort) {
		request.Temperature = call.Temperature
	}
	if request.MaxTokens = call.MaxTokens; call.MaxTokens == 0 {
		usual := lowest(cmp.Or(call.DefaultTokens, DefaultMaxTokens), state.outputLimit, known.MostOutput)
		request.MaxTokens = lowest(usual, s.room, m.roomInWindow(request))
		s.limitedByWindow = request.MaxTokens < usual
	}
	if state.without[llm.SystemPrompt] {
		request.Context = strings.TrimSpace(request.System + "\n\n" + request.Context)
		request.System = ""
		request.Layout = llm.Layout{}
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
		if turn.By != m.replayable(state) || state.without[llm.Replays] || s.unreplayed {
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
	if notice := m.routes[state.at].notice; notice != "" {
		call.Host.Notice(notice)
	}
	if s.unreplayed {
		call.Host.Notice(fmt.Sprintf("%s refused its own earlier reasoning in a conversation, so that one goes on without it", m.name))
	}
	if request.Without[llm.Replays] && len(request.Turns) > 0 {
		call.Host.Notice(fmt.Sprintf("%s does not take its replies back as it gave them, so conversations go on without their reasoning", m.name))
	}
	if state.without[llm.CacheMarks] && m.CacheDialect(state.apiName, state.server) == llm.CacheControl {
		call.Host.Notice(fmt.Sprintf("the server of %s refuses cache marks, so what requests share is paid for in full each time", m.name))
	}
	if state.ignoresTools && len(request.Tools) > 0 {
		call.Host.Notice(fmt.Sprintf("the chat template of %s has no place for tools, so its agents cannot use theirs; %s", m.name, m.noToolsHint()))
	}
}

// DroppedTemperature is the notice for a model that answers without the call's temperature.
func DroppedTemperature(model models.Model) string {
	return fmt.Sprintf("%s does not take this temperature, so it is dropped", model)
}
