package options

import (
	"encoding/json"

	"github.com/baton/baton/runtime/effect"
)

// OnceForms describes the values of the option once.
const OnceForms = "true, false or a name"

// Once is the option that marks a call as a deed.
type Once struct {
	Set bool
	// name is the script's own for the deed, or "".
	name string
}

// UnmarshalJSON takes a boolean or a name.
func (o *Once) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &o.name) == nil {
		o.Set = string(data) != "null"
		return nil
	}
	return json.Unmarshal(data, &o.Set)
}

// Mark makes a request a deed if the option is set. Without a name, it is known by what it does, and is like others of
// its kind.
func (o Once) Mark(request *effect.Request, does, kind string) {
	switch {
	case o.name != "":
		request.Once = "named " + o.name
	case o.Set:
		request.Once, request.OnceKind = does, kind
	}
}
