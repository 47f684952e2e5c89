package effect

import "encoding/json"

// A pack is an agent call that answers many items. Its request lists their IDs under [ItemsField], and has the items
// themselves in its Tuning. Its value is an object with a member for each ID that it has answered.
//
// A script can therefore ask for an earlier pack again when some of its items have moved or gone, and get it by the
// rules that hold for any call. Choosing the wrong pack costs a request, and never gives a wrong answer.

// ItemsField is the field of a pack's request that lists the IDs of its items.
const ItemsField = "items"

// KindSplit ends a pack of several items that has answered none. The script asks for them again in smaller packs, so
// this is no failure of the run's.
const KindSplit = "split"

// IsSplit reports whether a failure, which may be nil, is of [KindSplit].
func (f *Failure) IsSplit() bool { return f != nil && f.Kind == KindSplit }

// CountedFailure returns the failure to count and show, or nil.
func (r *Result) CountedFailure() *Failure {
	if r.Failure.IsSplit() {
		return nil
	}
	return r.Failure
}

// A Pack is the IDs of the items of one request.
type Pack struct{ IDs []string }

// A Packer serves host.pack(input): it says which packs to ask for. Its error is thrown in the script, unless it is
// a [Stop].
type Packer func(Call, PackHost) (any, error)

// A PackHost is the attempt as a [Packer] sees it. like is the request that the packs share: all of theirs but the items.
type PackHost interface {
	// Identify gives each item an ID that depends on its content and not on its place. Identical items of one attempt
	// are separate votes, and get different IDs.
	Identify(like Request, items []json.RawMessage) []string
	// Recall returns, for each ID, a pack that an earlier attempt, a reused run or the cache has it in, or nil. If the
	// pack turns out to lack the answer, ask again: an ID runs out of packs after a few. It may wait for the cache.
	Recall(like Request, ids []string) []*Pack
}
