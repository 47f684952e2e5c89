// Package batch holds the rules for a run's batches as a state machine: when requests are submitted and which go
// together, how each batch is followed to its end or given up, and when the room that it holds under the caps is free.
//
// A batch belongs to the run, and not to a call or an attempt. Its replies are journalled whether or not a call is
// waiting. Like package core, the machine never blocks, locks or reads a clock.
//
// provider.Model.Send hands a request to effect.BatchHost, which reserves room, frees the call's slot and waits. The machine
// decides the rest, and runner/batches.go does it.
//
//   - ledger.go: what the journal says of each request, which is gathered, submitted, answered, failed or unanswered.
//   - calls.go: when a call, which is absent, waiting or resuming, gets its outcome.
//   - gather.go: when requests go, which go together, and when their room is free.
//   - follow.go: whether next to submit, find, cancel, check or collect. Each step is on disk before the next.
//   - giveup.go: how long to keep asking, and what a person is told then.
//
// An attempt that ends or reloads simply cancels its waiting calls (core/batches.go). The next one reserves the open batches' room
// again, and each call finds its request by a hash of its conversation. That hash leaves out what is fitted to a server, such as a
// dropped temperature, because a new process has yet to learn it.
package batch
