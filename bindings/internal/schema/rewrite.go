package schema

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/runtime/effect"
)

// The keywords that hold schemas: by name, or as one schema or a list of them.
var (
	namedChildren = []string{"properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies"}
	children      = []string{
		"items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "additionalProperties",
		"unevaluatedProperties", "propertyNames", "allOf", "anyOf", "oneOf", "not", "if", "then", "else",
	}
)

// walk visits a schema and every schema inside it.
func walk(node gjson.Result, visit func(gjson.Result)) {
	if !node.IsObject() {
		return
	}
	visit(node)
	for key, value := range node.ForEach {
		if slices.Contains(namedChildren, key.Str) || value.IsArray() && slices.Contains(children, key.Str) {
			for _, child := range value.ForEach {
				walk(child, visit)
			}
		} else if slices.Contains(children, key.Str) {
			walk(value, visit)
		}
	}
}

// rewrite returns a schema with edit applied to it and to every schema inside it, innermost first.
func rewrite(node gjson.Result, edit func(*object)) string {
	if !node.IsObject() {
		return node.Raw
	}
	inner := func(_ string, child gjson.Result) string { return rewrite(child, edit) }
	o := objectOf(node)
	for i, m := range o {
		if slices.Contains(namedChildren, m.key) || m.value.IsArray() && slices.Contains(children, m.key) {
			o[i].value = gjson.Parse(mapMembers(m.value, inner))
		} else if slices.Contains(children, m.key) {
			o[i].value = gjson.Parse(rewrite(m.value, edit))
		}
	}
	edit(&o)
	return o.String()
}

// mapMembers returns an object or array with each member replaced by some JSON, or left out for "".
func mapMembers(container gjson.Result, replace func(key string, value gjson.Result) string) string {
	if container.Type != gjson.JSON {
		return container.Raw
	}
	var members []string
	for key, value := range container.ForEach {
		if replaced := replace(key.Str, value); replaced != "" && container.IsObject() {
			members = append(members, key.Raw+":"+replaced)
		} else if replaced != "" {
			members = append(members, replaced)
		}
	}
	if container.IsObject() {
		return "{" + strings.Join(members, ",") + "}"
	}
	return list(members...)
}

// An object is a JSON object that keeps the order of its members, since a model writes properties in the
// order of the schema.
type object []member

type member struct {
	key   string
	value gjson.Result
}

func objectOf(node gjson.Result) (o object) {
	if node.IsObject() {
		for key, value := range node.ForEach {
			o = append(o, member{key.Str, value})
		}
	}
	return o
}

func (o *object) get(key string) gjson.Result {
	for _, m := range *o {
		if m.key == key {
			return m.value
		}
	}
	return gjson.Result{}
}

func (o *object) has(key string) bool { return o.get(key).Exists() }

// set takes JSON.
func (o *object) set(key, value string) {
	if at := slices.IndexFunc(*o, func(m member) bool { return m.key == key }); at >= 0 {
		(*o)[at].value = gjson.Parse(value)
	} else {
		*o = append(*o, member{key, gjson.Parse(value)})
	}
}

// add appends JSON to a member that is a list, or a single value that stands for a list of one.
func (o *object) add(key, value string) {
	var items []string
	for _, item := range o.get(key).Array() {
		items = append(items, item.Raw)
	}
	if !slices.Contains(items, value) {
		o.set(key, list(append(items, value)...))
	}
}

func (o *object) remove(keys ...string) {
	*o = slices.DeleteFunc(*o, func(m member) bool { return slices.Contains(keys, m.key) })
}

func (o *object) String() string {
	members := make([]string, len(*o))
	for i, m := range *o {
		members[i] = quote(m.key) + ":" + m.value.Raw
	}
	return "{" + strings.Join(members, ",") + "}"
}

func list(items ...string) string { return "[" + strings.Join(items, ",") + "]" }

func quote(text string) string {
	quoted, _ := effect.JSON(text) // A string always encodes.
	return string(quoted)
}
