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

// A tuningCodec spares the calls of a fan-out from coding their one tuning again, with the project's instructions in it.
type tuningCodec struct{ lastEncoded, lastDecoded atomic.Pointer[codedTuning] }

func (c *tuningCodec) encode(t tuning) json.RawMessage {
	if last := c.lastEncoded.Load(); last != nil && reflect.DeepEqual(last.tuning, t) {
		return last.json
	}
	coded := &codedTuning{t, wire.Raw(t)}
	c.lastEncoded.Store(coded)
	return coded.json
}

func (c *tuningCodec) decode(raw json.RawMessage) (tuning, error) {
	if last := c.lastDecoded.Load(); last != nil && bytes.Equal(last.json, raw) {
		return last.tuning, nil
	}
	coded := &codedTuning{json: raw}
	if err := json.Unmarshal(raw, &coded.tuning); err != nil {
		return tuning{}, err
	}
	c.lastDecoded.Store(coded)
	return coded.tuning, nil
}
