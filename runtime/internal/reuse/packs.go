package reuse

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
)

// An item is no call, and has no record. These rules find the packs that hold it, so that the script can ask for those
// again. effect/packs.go has the contract.

// A family is the packs whose requests differ only in their items, or in ways that may keep an answer.
type family struct {
	// votes counts the items of this attempt by the hashes of their contents.
	votes map[[idBytes]byte]int32
	items map[string]leads
	// listed holds the hashes of the lists of IDs that are among the leads.
	listed map[string]bool
}

// leads are the places that are left to try for one item.
type leads struct {
	packs []*effect.Pack
	// redone says that a person wants a fresh answer, so that only this run's packs will do.
	redone   bool
	lookedUp bool
}

// packIndex holds the families by their keys. runs counts the journals that have been read into it: the run's own first.
type packIndex struct {
	families map[string]*family
	runs     int
}

func familyKey(fields effect.Fields) string {
	shared := maps.Clone(fields)
	delete(shared, effect.ItemsField)
	for _, name := range effect.LeewayFields {
		delete(shared, name)
	}
	return Key("pack", shared)
}

func (p *packIndex) family(fields effect.Fields) *family {
	key := familyKey(fields)
	if p.families == nil {
		p.families = map[string]*family{}
	}
	if p.families[key] == nil {
		p.families[key] = &family{votes: map[[idBytes]byte]int32{}, items: map[string]leads{}, listed: map[string]bool{}}
	}
	return p.families[key]
}

const idBytes = 20

// Identify is [effect.PackHost.Identify]. The IDs are part of the journal's format and the cache's. They are letters, so
// that the start of one can name the item to a model.
func (f *Finder) Identify(like effect.Request, items []json.RawMessage) []string {
	votes, ids := f.packs.family(like.Fields).votes, make([]string, len(items))
	for i, item := range items {
		id := letters(item)
		vote := votes[id]
		votes[id]++
		if vote > 0 {
			id = letters(fmt.Appendf(nil, "%s %d", id, vote))
		}
		ids[i] = string(id[:])
	}
	return ids
}

// letters hashes content to consonants, which spell no word that a model could take for part of an item.
func letters(content []byte) (id [idBytes]byte) {
	const alphabet = "bcdfghjkmnpqrstvwxyz"
	sum := sha256.Sum256(content)
	for i := range id {
		id[i] = alphabet[int(sum[i])%len(alphabet)]
	}
	return id
}

// Recall fills the empty places of found with the next pack of a journal for each ID. It reports whether some are still
// empty while older runs have yet to be opened. Then call it again after [Finder.Opened].
func (f *Finder) Recall(like effect.Request, ids []string, found []*effect.Pack) (needsOlderRuns bool) {
	runs := append([]*Run{f.Own}, f.EarlierRuns()...)
	for ; f.packs.runs < len(runs); f.packs.runs++ {
		f.indexPacks(runs[f.packs.runs])
	}
	f.packs.family(like.Fields).takeLeads(ids, found)
	return slices.Contains(found, nil) && f.Reused != nil && !f.olderOpen && len(f.Own.Ledger.Attempt.AlsoReuse) > 0
}

func (f *family) takeLeads(ids []string, found []*effect.Pack) {
	before := len(f.items)
	for i, id := range ids {
		left := f.items[id]
		if found[i] != nil || len(left.packs) == 0 {
			continue
		}
		found[i] = left.packs[0]
		left.packs = left.packs[1:]
		if len(left.packs) == 0 && !left.redone && !left.lookedUp {
			delete(f.items, id)
		} else {
			f.items[id] = left
		}
	}
	// A map keeps the room of what has been deleted, which here is tens of megabytes for the rest of a large run.
	if len(f.items) < before/2 {
		f.items = maps.Collect(maps.All(f.items))
	}
}

// indexPacks puts a run's answers before its other packs, which would be paid for.
func (f *Finder) indexPacks(run *Run) {
	var others []*replay.Record
	for record := range run.Ledger.Packs() {
		switch {
		case record.ReusableAcrossRuns() || run == f.Own && record.Usable() && record.FailureKind == "":
			f.addLead(run, record)
		case run == f.Own && isOwed(record) || run.Ledger.AwaitsBatch(record.Key):
			others = append(others, record)
		}
	}
	for _, record := range others {
		f.addLead(run, record)
	}
}

// isOwed reports whether one of the run's own packs must be asked for again although it has no answers: it may be under
// way, or its failure stands, or a person wants it redone. The items of any other are packed anew.
func isOwed(record *replay.Record) bool {
	if record.Finished != 0 {
		return record.Retired == replay.RedoReason || record.Usable() && record.FailureKind != effect.KindSplit
	}
	for ; record != nil; record = record.Replaced {
		if record.Started || record.Retired == replay.RedoReason {
			return true
		}
	}
	return false
}

func (f *Finder) addLead(run *Run, record *replay.Record) {
	queued, err := run.Journal.At(record.Queued)
	list, pack := queued.Request[effect.ItemsField], &effect.Pack{}
	// A run that is not stored has no requests to read, and no answers either.
	if err != nil || json.Unmarshal(list, &pack.IDs) != nil {
		return
	}
	family, hash := f.packs.family(queued.Request), effect.Hash(list)
	if family.listed[hash] {
		return
	}
	family.listed[hash] = true
	redone := run == f.Own && (&Call{Own: record}).isRedone()
	for _, id := range pack.IDs {
		if known := family.items[id]; run == f.Own || !known.redone {
			known.packs = append(known.packs, pack)
			known.redone = known.redone || redone
			family.items[id] = known
		}
	}
}

// An ItemKeys gives the keys under which the cache says which pack has answered an item. They are part of the cache's
// format. It is safe for concurrent use.
type ItemKeys struct{ prefix string }

// Key returns that of one ID.
func (k ItemKeys) Key(id string) string {
	sum := sha256.Sum256([]byte(k.prefix + id))
	return hex.EncodeToString(sum[:])
}

func (f *Finder) itemKeys(request effect.Request) ItemKeys {
	fields := request.CacheForms[0].Fields
	if fields == nil {
		fields = request.Fields
	}
	return ItemKeys{fmt.Sprintf("baton 1 item\n%s\n%s\n", familyKey(fields), f.Cache.Variant)}
}

// ItemsToLookUp returns the empty places of found whose IDs the cache may know.
func (f *Finder) ItemsToLookUp(like effect.Request, ids []string, found []*effect.Pack) (places []int, keys ItemKeys) {
	if !f.Cache.Read || len(like.CacheForms) == 0 {
		return nil, keys
	}
	items := f.packs.family(like.Fields).items
	for i, id := range ids {
		if known := items[id]; found[i] == nil && !known.redone && !known.lookedUp {
			places = append(places, i)
		}
	}
	return places, f.itemKeys(like)
}

// ItemsLookedUp notes the IDs whose own entries in the cache have been read, so that none is sent to one pack for ever.
func (f *Finder) ItemsLookedUp(like effect.Request, ids []string) {
	items := f.packs.family(like.Fields).items
	for _, id := range ids {
		known := items[id]
		known.lookedUp = true
		items[id] = known
	}
}

// Pointers lead from the items that a pack has answered to that pack, in the cache.
type Pointers struct {
	Keys []string
	// IDs is the pack's list, as JSON.
	IDs json.RawMessage
}

// pointersTo returns nil for a call that is no pack.
func (f *Finder) pointersTo(c *Call, value json.RawMessage) *Pointers {
	if c.Items == 0 || c.Request.Followable {
		return nil
	}
	keys, pointers := f.itemKeys(c.Request), &Pointers{IDs: c.Request.Fields[effect.ItemsField]}
	for id := range gjson.ParseBytes(value).ForEach {
		pointers.Keys = append(pointers.Keys, keys.Key(id.Str))
	}
	return pointers
}
