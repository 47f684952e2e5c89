package provider

import (
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"hash/fnv"
	"io"
	"strconv"

	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/internal/models"
	"github.com/baton/baton/bindings/internal/promptcache"
	"github.com/baton/baton/bindings/llm"
)

// A shape is a request as the planner sees it, with the block at which each prefix ends.
type shape struct {
	promptcache.Request
	ends []llm.Mark

	sum  hash.Hash
	size int
}

// outline returns the shape of a request. It reports false, without hashing anything, if no plan could save money.
func outline(request *llm.Request, ahead Foresight, api string) (*shape, bool) {
	automatic := request.Cache.Dialect == llm.NoMarks
	toolSize := wire.ToolSize(request.Tools)
	// Without marks, all that a plan can do is to make calls wait for what they share, and to give OpenAI's API a key.
	small := toolSize+len(request.System)+len(request.Context) < wire.OpenAICacheable && len(request.Media) == 0
	if request.Search || automatic && (small || len(request.Turns) > 0 && api != models.Responses) {
		return nil, false
	}
	s := &shape{sum: sha256.New()}
	s.ToolSize = toolSize
	if !automatic {
		s.Turns = len(request.Turns)
	}
	s.Task = taskOf(request.Prompt)
	s.Sequel = ahead.Sequel
	s.Batch = request.Batch

	// Both providers start a new cache for another effort.
	s.add(request.Effort)
	for _, tool := range request.Tools {
		s.add(tool.Name, tool.Description, string(tool.Schema))
	}
	// Only Anthropic's own API has a place for a mark among the tools.
	if len(request.Tools) > 0 && (api == models.Anthropic || automatic) {
		s.end(llm.InTools, 0, ahead.Tools)
	}
	system := request.SystemBlocks()
	for i, text := range system {
		s.add(text)
		if i < len(system)-1 {
			s.end(llm.InSystem, i, ahead.Briefing)
		} else {
			s.end(llm.InSystem, i, ahead.System)
		}
	}
	s.System = max(0, len(s.Prefixes)-1)
	s.addOpening(request.Opening(), ahead.Opening, automatic)
	for i, turn := range request.Turns[:s.Turns] {
		s.addTurn(turn)
		s.end(llm.InTurns, i, 0)
	}
	return s, len(s.Prefixes) > 0
}

// addOpening leaves out the prompt for a cache that needs no marks: calls that ask the same, such as votes, go together.
func (s *shape) addOpening(blocks []llm.Block, waiting []int, automatic bool) {
	if len(waiting) != len(blocks) {
		waiting = make([]int, len(blocks))
	}
	if automatic {
		blocks = blocks[:len(blocks)-1]
	}
	for i, block := range blocks {
		if block.Media != nil {
			s.addMedia(*block.Media)
		} else {
			s.add(block.Text)
		}
		s.end(llm.InOpening, i, waiting[i])
	}
}

func (s *shape) addTurn(turn llm.Turn) {
	// A reply that goes back without its reasoning is another prefix.
	s.add(strconv.Itoa(len(turn.Reply)), turn.Said, turn.Text)
	for _, call := range turn.Calls {
		s.add(call.ID, call.Name, call.Input)
	}
	for _, result := range turn.Results {
		s.add(result.Text)
	}
	for _, file := range turn.Media {
		s.addMedia(file)
	}
}

func (s *shape) add(texts ...string) {
	for _, text := range texts {
		_, _ = io.WriteString(s.sum, text) // A hash takes every write.
		s.sum.Write([]byte{0})
		s.size += len(text)
	}
}

func (s *shape) addMedia(file llm.Media) {
	s.add(file.Name)
	s.sum.Write(file.Data)
	s.size += int(usualTokens([]llm.Media{file}) * bytesPerToken)
}

func (s *shape) end(section llm.Section, index, waiting int) {
	var sum [sha256.Size]byte
	key := binary.BigEndian.Uint64(s.sum.Sum(sum[:0]))
	s.Prefixes = append(s.Prefixes, promptcache.Prefix{Key: key, Size: s.size, Waiting: waiting})
	s.ends = append(s.ends, llm.Mark{Section: section, Index: index})
}

// routingKey names the shortest prefix that OpenAI would keep, which all requests that can share anything have in common.
// It is empty if the first turn is too short, so that it stays the same throughout a conversation.
func (s *shape) routingKey() string {
	for _, prefix := range s.Prefixes[:len(s.Prefixes)-s.Turns] {
		if prefix.Size >= wire.OpenAICacheable {
			return strconv.FormatUint(prefix.Key, 16)
		}
	}
	return ""
}

// taskOf hashes the first words of a prompt, which the calls of one fan-out usually have in common.
func taskOf(prompt string) uint64 {
	const firstWords = 16
	sum := fnv.New64a()
	_, _ = io.WriteString(sum, prompt[:min(len(prompt), firstWords)]) // A hash takes every write.
	return sum.Sum64()
}
