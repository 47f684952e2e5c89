package vm

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/dop251/goja"
)

// A built-in function runs in Go, where neither an interrupt nor the limit on call depth reaches it. One that
// walks a huge list holds the process for minutes, and one that recurses without end overflows Go's stack, which
// cannot be recovered from. The guards here turn the likely cases into errors that a script can catch and that
// point at its line. The watchdog deals with the rest.

const (
	// maxNesting is how deep JSON and lists may nest. It is the limit of encoding/json too.
	maxNesting = 10000
	// bytesPerItem is the memory that a list needs for each item while it grows.
	bytesPerItem = 32
)

// listMethods take time in proportion to a list's length, even if the list has no items.
var listMethods = strings.Fields(`concat copyWithin every fill filter find findIndex findLast findLastIndex flat flatMap forEach
	includes indexOf join lastIndexOf map reduce reduceRight reverse some sort toLocaleString toReversed toSorted entries keys values`)

func (m *Machine) guardNatives(memory uint64) {
	maxItems := int64(memory / bytesPerItem)
	rangeError := m.js.Get("RangeError")
	refuse := func(format string, args ...any) {
		panic(must(m.js.New(rangeError, m.js.ToValue(fmt.Sprintf(format, args...)))))
	}
	checkLength := func(name string, list goja.Value) {
		if object, ok := list.(*goja.Object); ok && lengthOf(object) > maxItems {
			refuse("%s: a list of %d items does not fit in the script's %d MB of memory", name, lengthOf(object), memory>>20)
		}
	}

	array := m.js.Get("Array").(*goja.Object)
	prototype, depth := array.Get("prototype").(*goja.Object), 0
	for _, name := range listMethods {
		m.wrap(prototype, name, func(call goja.FunctionCall, original native) goja.Value {
			checkLength(name, call.This)
			tooDeep := depth >= maxNesting || name == "flat" && call.Argument(0).ToInteger() > maxNesting && nestsDeeper(call.This, maxNesting)
			if tooDeep {
				refuse("%s: lists nest over %d deep; does one contain itself?", name, maxNesting)
			}
			depth++
			defer func() { depth-- }()
			return original(call)
		})
	}
	_ = prototype.SetSymbol(goja.SymIterator, prototype.Get("values"))
	m.wrap(array, "from", func(call goja.FunctionCall, original native) goja.Value {
		checkLength("Array.from", call.Argument(0))
		return original(call)
	})
	m.wrap(m.js.Get("JSON").(*goja.Object), "parse", func(call goja.FunctionCall, original native) goja.Value {
		if text, ok := call.Argument(0).(goja.String); ok && text.Length() > maxNesting && jsonNestsDeeper(text.String(), maxNesting) {
			refuse("JSON.parse: the text nests over %d deep", maxNesting)
		}
		return original(call)
	})
}

type native = func(goja.FunctionCall) goja.Value

// wrap replaces a built-in method with one that a script cannot tell from it.
func (m *Machine) wrap(owner *goja.Object, name string, guarded func(goja.FunctionCall, native) goja.Value) {
	method := owner.Get(name).(*goja.Object)
	original := method.Export().(native)
	wrapper := m.js.ToValue(func(call goja.FunctionCall) goja.Value { return guarded(call, original) }).(*goja.Object)
	for _, property := range []string{"name", "length"} {
		_ = wrapper.DefineDataProperty(property, method.Get(property), goja.FLAG_FALSE, goja.FLAG_TRUE, goja.FLAG_FALSE)
	}
	_ = owner.Set(name, wrapper)
}

func lengthOf(list *goja.Object) int64 {
	if length := list.Get("length"); length != nil {
		return length.ToInteger()
	}
	return 0
}

func nestsDeeper(value goja.Value, limit int) bool {
	list, ok := value.(*goja.Object)
	if !ok || list.ClassName() != "Array" {
		return false
	}
	for i := range lengthOf(list) {
		if limit == 0 || nestsDeeper(list.Get(strconv.FormatInt(i, 10)), limit-1) {
			return true
		}
	}
	return false
}

func jsonNestsDeeper(text string, limit int) bool {
	depth, inString := 0, false
	for i := 0; i < len(text) && depth <= limit; i++ {
		switch c := text[i]; {
		case c == '"':
			inString = !inString
		case inString && c == '\\':
			i++
		case inString:
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
		}
	}
	return depth > limit
}
