// Package runner does what package core decides. It owns the goroutines, the lock around the state, the journal
// file and the script's machine, and implements the hosts that scripts and handlers see.
//
// # The core and the runner
//
// The runner speaks to core.State in three kinds of value:
//
//   - An input is a fact, given to Apply, which replies at once: Requested, Observed, WantsWrite, Finished, Reloaded.
//   - An action is work that follows and never blocks, done under the lock: Start, Cancel, Charge, Wake.
//   - A task is work that may block, asked for with Next and done outside the lock: Observe, Repeat, RedoWrites, Deliver, Wait.
//
// The core calls the journal directly, because results are ordered by the offsets that it returns.
//
// # Who owns what
//
//   - The run's lock, taken only in Run.locked: core.State, and the order of the journal's lines.
//   - The script's goroutine: the VM and a cache of hashes. It resolves calls, does tasks and syncs.
//   - One goroutine for each running call: its conversation and context. It checks its delegates with NextFor.
//   - One lock for each run or Pool: the slots and the meter.
//   - The scanner's lock: file stamps and watches. It hashes the known files that may have changed, before and after a command.
//
// It is a lock and not an event loop, so that a long step of the script cannot stall the running calls. Hashing, the journal's
// writes and syncs, and OnEvent happen outside it. Events still arrive in order, and the goroutine that caused one waits for it. All the
// events that come during a write share the next one. So it is with syncs, which are 20 ms apart while many calls wait for a slot.
//
// An agent that waits for a slot is a ticket. It has no goroutine, context or row, and shares its request with its neighbours but
// for what differs. A supervisor frees its slot while it waits for a delegate, so nesting cannot deadlock. Live calls belong to the
// run and not to the attempt, which is how a reload adopts them.
package runner
