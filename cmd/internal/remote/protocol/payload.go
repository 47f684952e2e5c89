package protocol

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/secret"
)

const (
	// MaxPayload leaves room for an envelope within the 2 MiB that Temporal takes.
	MaxPayload    = 2_000_000
	compressAbove = 16 << 10
)

// Pack writes a value as JSON without its secrets, compressed if it is large. Temporal's own converter would
// escape <, > and & inside a context, and so change what the model is sent.
func Pack(value any, secrets *secret.Set) ([]byte, error) {
	encoded, err := effect.JSON(value)
	encoded = secrets.BlankJSON(encoded)
	if err != nil || len(encoded) <= compressAbove {
		return encoded, err
	}
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write(encoded) // A buffer takes all that it is given.
	_ = writer.Close()
	if packed.Len() > MaxPayload {
		return nil, fmt.Errorf("it is %.1f MB when compressed, and Temporal carries %d MB", float64(packed.Len())/1e6, MaxPayload/1_000_000)
	}
	return packed.Bytes(), nil
}

// Unpack is the reverse of [Pack].
func Unpack(packed []byte, into any) error {
	if bytes.HasPrefix(packed, []byte("{")) {
		return json.Unmarshal(packed, into)
	}
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return err
	}
	return json.NewDecoder(reader).Decode(into)
}
