package vm

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/dop251/goja"
	"github.com/tidwall/gjson"
)

// An ordinary object takes the engine 600 bytes in seven pieces, which every collection visits. A table of 200,000 rows
// would spend more time on that than on its work. A compactObject is its JSON until it is changed.
//
// A script can tell the difference only by freezing it, or by giving it an accessor or a symbol, which throw.
type compactObject struct {
	reader *compactReader
	json   string
	// own is nil until the object is changed, or gives out a list or an object that could be.
	own *members
}

type members struct {
	names  []string
	values []goja.Value
}

// A compactReader keeps the members of the object that was read last, since a script reads one row at a time.
type compactReader struct {
	machine *Machine
	last    *compactObject
	members members
}

// compact is host.compact(lines): a list with an object for each line of JSON.
func (m *Machine) compact(args goja.FunctionCall) goja.Value {
	lines := strings.Split(args.Argument(0).String(), "\n")
	reader := &compactReader{machine: m}
	objects, list := make([]compactObject, len(lines)), make([]any, len(lines))
	for i, line := range lines {
		objects[i] = compactObject{reader: reader, json: line}
		list[i] = m.js.NewDynamicObject(&objects[i])
	}
	return m.js.NewArray(list...)
}

// read returns the object's members. Unless they are its own, they hold until another object is read.
func (o *compactObject) read() *members {
	r := o.reader
	if o.own != nil {
		return o.own
	}
	if r.last == o {
		return &r.members
	}
	r.last = o
	r.members = members{r.members.names[:0], r.members.values[:0]}
	nested := false
	for name, value := range gjson.Parse(o.json).ForEach {
		r.members.names = append(r.members.names, name.Str)
		r.members.values = append(r.members.values, r.valueOf(value))
		nested = nested || value.Type == gjson.JSON
	}
	if nested {
		return o.change()
	}
	return &r.members
}

func (r *compactReader) valueOf(value gjson.Result) goja.Value {
	switch {
	case value.Type == gjson.String && !strings.Contains(value.Raw, `\u`):
		return r.machine.js.ToValue(value.Str)
	case value.Type == gjson.Number:
		return r.machine.js.ToValue(value.Num)
	}
	return r.machine.decode(json.RawMessage(value.Raw))
}

// change returns the object's own members.
func (o *compactObject) change() *members {
	if read := o.read(); o.own == nil {
		o.own = &members{slices.Clone(read.names), slices.Clone(read.values)}
	}
	return o.own
}

func (o *compactObject) Get(name string) goja.Value {
	read := o.read()
	if at := slices.Index(read.names, name); at >= 0 {
		return read.values[at]
	}
	return nil
}

func (o *compactObject) Has(name string) bool { return slices.Contains(o.read().names, name) }

func (o *compactObject) Keys() []string { return slices.Clone(o.read().names) }

func (o *compactObject) Set(name string, value goja.Value) bool {
	own := o.change()
	if at := slices.Index(own.names, name); at >= 0 {
		own.values[at] = value
	} else {
		own.names = append(own.names, name)
		own.values = append(own.values, value)
	}
	return true
}

func (o *compactObject) Delete(name string) bool {
	own := o.change()
	if at := slices.Index(own.names, name); at >= 0 {
		own.names = slices.Delete(own.names, at, at+1)
		own.values = slices.Delete(own.values, at, at+1)
	}
	return true
}
