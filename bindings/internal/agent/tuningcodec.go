package agent

import (
	"bytes"
	"encoding/json"
	"reflect"
	"sync/atomic"

	"github.com/baton/baton/bindings/internal/backend/wire"
)

// A codedTuning is a tuning with its JSON. Calls share it, so neither may change.
type codedTuning struct {
	tuning tuning
	json   json.RawMessage
}

// The calls of a fan-out have one tuning, with the project's instructions in it. These spare each from coding it again.
var lastEncoded, lastDecoded atomic.Pointer[codedTuning]

func encodeTuning(t tuning) json.RawMessage {
	if last := lastEncoded.Load(); last != nil && reflect.DeepEqual(last.tuning, t) {
		return last.json
	}
	coded := &codedTuning{t, wire.Raw(t)}
	lastEncoded.Store(coded)
	return coded.json
}

func decodeTuning(raw json.RawMessage) (tuning, error) {
	if last := lastDecoded.Load(); last != nil && bytes.Equal(last.json, raw) {
		return last.tuning, nil
	}
	coded := &codedTuning{json: raw}
	if err := json.Unmarshal(raw, &coded.tuning); err != nil {
		return tuning{}, err
	}
	lastDecoded.Store(coded)
	return coded.tuning, nil
}
