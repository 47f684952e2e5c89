package schema

import (
	"slices"

	"github.com/tidwall/gjson"
)

// A shape is all the schemas that may apply to one value: some nodes, what they refer to, and their branches.
// It works on schemas that do not compile, as those of MCP servers may not.
type shape []gjson.Result

func shapeOf(root gjson.Result, nodes ...gjson.Result) shape {
	return gather(root, nodes, "allOf", "anyOf", "oneOf")
}

func gather(root gjson.Result, nodes []gjson.Result, branching ...string) (s shape) {
	seen := map[string]bool{}
	for nodes = slices.Clip(nodes); len(nodes) > 0; nodes = nodes[1:] {
		if node := nodes[0]; node.IsObject() && !seen[node.Raw] {
			seen[node.Raw], s = true, append(s, node)
			nodes = append(nodes, follow(root, node))
			for _, keyword := range branching {
				nodes = append(nodes, node.Get(keyword).Array()...)
			}
		}
	}
	return s
}

// requires reports whether a property must be there, whichever branch applies.
func requires(root gjson.Result, nodes []gjson.Result, name string) bool {
	return slices.ContainsFunc(gather(root, nodes, "allOf").all("required"), func(key gjson.Result) bool { return key.Str == name })
}

// all returns the values of a keyword, with lists spread out.
func (s shape) all(keyword string) (values []gjson.Result) {
	for _, node := range s {
		values = append(values, node.Get(keyword).Array()...)
	}
	return values
}

// types returns the types that are named or implied. With none, any is allowed.
func (s shape) types() (kinds []string) {
	for _, node := range s {
		named := node.Get("type")
		if o := objectOf(node); !named.Exists() {
			named = gjson.Parse(impliedType(&o))
		}
		for _, kind := range named.Array() {
			kinds = append(kinds, kind.Str)
		}
		if node.Get("nullable").Bool() {
			kinds = append(kinds, "null")
		}
	}
	return kinds
}

func (s shape) allows(value gjson.Result) bool {
	kinds := s.types()
	return len(kinds) == 0 || slices.ContainsFunc(kinds, func(kind string) bool { return HasType(value, kind) })
}

func (s shape) words() []gjson.Result { return append(s.all("enum"), s.all("const")...) }

func (s shape) items() []gjson.Result { return append(s.all("prefixItems"), s.all("items")...) }

func (s shape) propertyNames() (names []string) {
	seen := map[string]bool{}
	for _, properties := range s.all("properties") {
		for _, m := range objectOf(properties) {
			if !seen[m.key] {
				seen[m.key], names = true, append(names, m.key)
			}
		}
	}
	return names
}

// property returns the schemas for one member of an object.
func (s shape) property(name string) (nodes []gjson.Result) {
	for _, properties := range s.all("properties") {
		if node := Keyword(properties, name); node.Exists() {
			nodes = append(nodes, node)
		}
	}
	if nodes == nil {
		return s.all("additionalProperties")
	}
	return nodes
}
