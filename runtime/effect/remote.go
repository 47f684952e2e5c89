package effect

// A RemoteHost is a [Host] as a handler needs it whose work is done on another machine, and so goes on if
// this process dies. The Host of every live call is one.
type RemoteHost interface {
	Host
	// Checkpoint returns once all that the run has recorded is on disk, so that a resume gives this call the
	// same ID. spent is what has been counted under that ID, and room the tokens and cost that the caps leave.
	Checkpoint() (spent Usage, room Limits, err error)
	// Allow holds, until release is called, a share of the tokens and cost that are neither spent nor reserved. The
	// call's later requests may use that much without asking. It never waits, and a zero limit means no cap.
	Allow() (allowance Limits, release func())
	// Rejoin takes the place of the first Reserve when an earlier attempt has sent the work already. No cap
	// refuses it, and it is not counted as another call.
	Rejoin()
	// Account takes all that has been used under this call's ID, in every attempt, and counts what is new.
	Account(total Usage)
}
