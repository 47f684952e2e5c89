package diff

import (
	"slices"
	"strings"

	"github.com/baton/baton/cmd/internal/view"
	"github.com/baton/baton/runtime/effect"
)

// showItems puts the items of two packs of agent.map in place of their IDs, which are hashes. A pack that was copied
// from another run has only those.
func showItems(inputs []Change, a, b *view.Call) {
	at := slices.IndexFunc(inputs, func(change Change) bool { return change.Name == effect.ItemsField })
	if inA, inB := itemsOf(a), itemsOf(b); at >= 0 && inA != "" && inB != "" {
		inputs[at].A = inA
		inputs[at].B = inB
	}
}

// itemsOf returns a line for each item that a pack's model was shown.
func itemsOf(pack *view.Call) string {
	var items strings.Builder
	if at := slices.IndexFunc(pack.Steps, func(step effect.Step) bool { return step.Kind == "items" }); at >= 0 {
		for line := range strings.Lines(pack.Steps[at].Text) {
			_, item, _ := strings.Cut(line, "|")
			items.WriteString(item)
		}
	}
	return items.String()
}
