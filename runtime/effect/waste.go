package effect

import "encoding/json"

// Waste is spending that a change to the script would save.
type Waste struct {
	Kind WasteKind `json:"kind"`
	// Calls are the agent calls that had it. Tokens and CostUSD are estimates, and an unknown cost is nil.
	Calls   int      `json:"calls"`
	Tokens  int64    `json:"tokens"`
	CostUSD *float64 `json:"costUsd"`
	// What and Cure are sentences for people.
	What string `json:"what"`
	Cure string `json:"cure"`
}

// WasteKind says what was wasted. The same tokens may count under two kinds, since either cure saves them.
type WasteKind string

// The kinds of waste.
const (
	UnusedTools WasteKind = "unusedTools"
	UnreadCache WasteKind = "unreadCache"
	TinyCalls   WasteKind = "tinyCalls"
)

// A FanOut is the live agents of an attempt that come from one place in the script, with one model and one set of tools.
type FanOut struct {
	Site  Position
	Model string
	// Tools and Functions are those fields of their requests, and Used has the names of the tools that any has called.
	Tools, Functions json.RawMessage
	Used             map[string]bool
	// Calls counts those that have ended, Requests those that were paid for, and Reads those that read from a prompt cache.
	Calls, Requests, Reads int
	Usage                  Usage
	// LargestRead is the most tokens that one request read from that cache.
	LargestRead int64
	// Short counts the calls that are only a short text, and OwnBytes what set each of those apart from the one before.
	Short, OwnBytes int
}
