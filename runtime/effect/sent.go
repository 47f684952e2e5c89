package effect

// A SendingHost journals the requests that a call sends to a server. A call on a worker has none.
type SendingHost interface {
	Host
	// Sending comes between Reserve and the request, with an estimate of its input. That is counted as spent if the
	// process dies before the request has been settled. If the journal cannot take it, the call's context ends.
	Sending(input Usage)
	// Sent takes a request as text, without its credentials.
	Sent(request string)
}

// MaxDeltaBack is the most that [Delta.Back] can be.
const MaxDeltaBack = 256

// A Delta says what a sent request shares with an earlier one. The event's text is only the rest.
type Delta struct {
	// Back counts the sent events back to that request: 1 is the one before.
	Back int `json:"back"`
	// Prefix and Suffix are the lengths, in bytes, of the shared start and end.
	Prefix int `json:"prefix"`
	Suffix int `json:"suffix"`
}
