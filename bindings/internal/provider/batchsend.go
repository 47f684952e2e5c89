package provider

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/internal/backend/anthropic"
	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/internal/models"
	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/runtime/effect"
)

// NoBatches is the notice for a provider that cannot take a call's requests in batches.
func NoBatches(provider string) string {
	return provider + " has no batch API that baton can use, so its requests are ordinary ones, at the full price"
}

// BatchedModel returns the model with which an earlier attempt of a call left a batched request, or "".
func BatchedModel(host effect.Host) string {
	if batching, ok := host.(effect.BatchHost); ok {
		return batching.Batched("")
	}
	return ""
}

// batchKey is part of the journal's format: a change to it would make stored runs submit their requests again. It
// covers only what differs between the requests of one call, and nothing that is fitted to a server, since a later
// attempt has yet to learn that.
func batchKey(model string, conversation llm.Request) string {
	hash := sha256.New()
	add := func(media []llm.Media, texts ...string) {
		for _, text := range texts {
			// The journal gives invalid UTF-8 back with each byte replaced, as this conversion does.
			text = string([]rune(text))
			fmt.Fprintf(hash, "%d %s", len(text), text)
		}
		for _, file := range media {
			fmt.Fprintf(hash, "%x", sha256.Sum256(file.Data))
		}
	}
	add(conversation.Media, model, conversation.Context, conversation.Prompt)
	for _, turn := range conversation.Turns {
		add(turn.Media, turn.Said, turn.Text)
		for _, call := range turn.Calls {
			add(nil, call.Name, call.Input)
		}
		for _, result := range turn.Results {
			add(nil, result.Text)
		}
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// chooseBatch decides whether the next try goes in a batch. One that an earlier attempt left there is collected
// even if the call no longer asks for batches.
func (s *sending) chooseBatch(conversation llm.Request) bool {
	m, call := s.model, s.call
	host, ok := call.Host.(effect.BatchHost)
	if !ok || !call.Batch && !call.WasBatched {
		return false
	}
	if call.OneRequest {
		conversation = llm.Request{}
	}
	if s.batchKey == "" {
		s.batchKey = batchKey(m.name, conversation)
	}
	if call.WasBatched && host.Batched(s.batchKey) != "" {
		return true
	}
	if call.Batch && (m.NoBatches || m.shared.lacksBatches.Load()) {
		host.Notice(NoBatches(m.Name))
		return false
	}
	return call.Batch
}

// A batchReply is the value that the journal keeps for a request.
type batchReply struct {
	API   string          `json:"api"`
	Reply json.RawMessage `json:"reply"`
}

// sendInBatch returns with a turn at the gate of s.batchTries. The run has counted the usage.
func (s *sending) sendInBatch(ctx context.Context, state modelState, sent llm.Request, body []byte, input int64) (llm.Response, error) {
	m := s.model
	_ = s.batchTries.Gate.Enter(context.WithoutCancel(ctx)) // Only the end of a context makes it fail.

	target := effect.BatchTarget{Model: m.name, Server: m.Backend(), API: state.apiName}
	if target.API == models.Anthropic {
		target.API += " " + anthropic.VersionFor(m.version, body)
	}
	priced := m.Model
	priced.Price = priced.Price.InBatch()
	request := effect.BatchRequest{
		Key: s.batchKey, Body: body, BatchTarget: target,
		MaxUsage: func() effect.Usage { return MaxUsage(priced, m.known().largest, input, sent.MaxTokens) },
		Joined:   func() { record(s.call.Host, "In a batch for "+target.Server, sent, body) },
	}
	api, _ := m.batchAPI(target.API)
	request.MaxRequests, request.MaxBytes = api.Limits()
	value, err := s.call.Host.(effect.BatchHost).Batch(ctx, request)
	if err != nil {
		if errors.Is(err, wire.ErrExpired) {
			s.call.Host.Notice(fmt.Sprintf("a batch expired before %s had answered all of it, so the rest goes in another", m.name))
		}
		return llm.Response{}, err
	}
	api, state.apiName = m.batchAPI(gjson.GetBytes(value, "api").Str)
	response, err := api.Read(body, []byte(gjson.GetBytes(value, "reply").Raw))
	response.By = m.replayable(state)
	return response, err
}
