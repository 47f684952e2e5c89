package effect

// A SessionHost is a [Host] as a handler needs it that makes many paid requests under one reservation, and learns of
// each only afterwards. The Host of every live call is one.
type SessionHost interface {
	Host
	// Room returns the tokens and cost that the caps leave.
	Room() Limits
	// Spend counts usage at once. Leave it out of what the reservation is settled with. The error is that of Reserve
	// when a cap is used up.
	Spend(used Usage) error
}
