package graph

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/baton/baton/cmd/internal/plain"
)

// Mermaid writes the graph as a flowchart, with a box around each phase.
func (g *Graph) Mermaid() string {
	var out strings.Builder
	out.WriteString("flowchart TD\n")
	var phases []string
	byPhase := map[string][]*Node{}
	for _, node := range g.Nodes {
		if byPhase[node.Phase] == nil {
			phases = append(phases, node.Phase)
		}
		byPhase[node.Phase] = append(byPhase[node.Phase], node)
	}
	for i, phase := range phases {
		indent := "  "
		if phase != "" {
			fmt.Fprintf(&out, "  subgraph p%d[\"%s\"]\n", i+1, escape(phase))
			indent += "  "
		}
		for _, node := range byPhase[phase] {
			out.WriteString(indent + node.mermaid() + "\n")
		}
		if phase != "" {
			out.WriteString("  end\n")
		}
	}
	for _, edge := range g.Edges {
		arrow := "-->"
		if edge.Delegates {
			arrow = "-.->"
		}
		fmt.Fprintf(&out, "  %s %s %s\n", edge.From, arrow, edge.To)
	}
	if slices.ContainsFunc(g.Nodes, func(node *Node) bool { return node.Failed > 0 }) {
		out.WriteString("  classDef failed stroke:#d1242f,stroke-width:2px\n")
	}
	return out.String()
}

func (n *Node) mermaid() string {
	text, class := escape(n.Title), ""
	if n.Total > 1 {
		text += " ×" + plain.Number(n.Total)
	}
	if n.Failed > 0 {
		text, class = text+"<br>"+plain.Number(n.Failed)+" failed", ":::failed"
	}
	if n.Site.Line > 0 {
		text += fmt.Sprintf("<br>%s:%d", escape(path.Base(strings.TrimPrefix(n.Site.File, "bundled:"))), n.Site.Line)
	}
	if n.Asks {
		return fmt.Sprintf(`%s{{"%s"}}%s`, n.ID, text, class)
	}
	return fmt.Sprintf(`%s["%s"]%s`, n.ID, text, class)
}

// escape writes as an entity every character that Mermaid, or the Markdown and HTML in its labels, could
// take for more than text.
func escape(text string) string {
	var out strings.Builder
	for _, r := range plain.Line(text, 48) {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" .,-/?'…", r) {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, "#%d;", r)
		}
	}
	if out.Len() == 0 {
		return " "
	}
	return out.String()
}
