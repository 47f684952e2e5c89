package effect

// Sharers counts the other calls of an attempt that have one of a request's [Request.Prefixes]. Reused calls do not count.
type Sharers struct {
	// Waiting have not ended, and All includes those that have been performed.
	Waiting int `json:"waiting,omitempty"`
	All     int `json:"all,omitempty"`
}
