package core

import "testing"

func TestRulesOfTheCache(t *testing.T) {
	const fill = `begin; request shared:a shared:b; found shared:a; found shared:b; read shared:a f; finish shared:a A; finish shared:b B
		begin new
		`
	run(t, []scenario{
		{"lookups overlap, and hits keep the order of the calls", fill + `request shared:a shared:b -> look up shared:a, look up shared:b
			found shared:b ->
			found shared:a -> deliver shared:a A, deliver shared:b B`},
		{"a lookup holds up no other call", fill + `request shared:a c -> look up shared:a, start c
			finish c C -> deliver c C`},
		{"a resume keeps the order of hits and live results, without the cache", fill + `request shared:a c; finish c C; found shared:a
			begin; request shared:a c -> deliver c C, deliver shared:a A`},
		{"a changed file is a miss", fill + `file f=new; request shared:a
			found shared:a -> start shared:a`},
		{"an identical request is another vote", fill + `request shared:a1 shared:a2
			found shared:a1; found shared:a2 -> deliver shared:a1 A, start shared:a2`},
		{"a call that is redone is not looked up", fill + `request shared:a; found shared:a
			begin redo shared:a; request shared:a -> start shared:a`},
		{"a call that wrote is not stored", `begin; request shared:a; found shared:a; write shared:a f=1; finish shared:a
			begin new; request shared:a
			found shared:a -> start shared:a`},
		{"a call that was cut off while writing is not looked up", `begin; request shared:a; found shared:a; write shared:a f=1
			begin; request shared:a -> start shared:a`},
		{"a reload keeps the calls in flight until the lookups are back", fill + `request c; pay c; reload
			begin reload; request shared:a -> look up shared:a`},
	})
}
