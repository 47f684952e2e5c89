package billing

// A Piece is a stretch of a request, such as a file or a question. Pieces with the same name are the same.
type Piece struct {
	Name   string
	Tokens int
}

// TextPiece returns the piece that is a text.
func TextPiece(text string) Piece { return Piece{text, Tokens(text)} }

// An Exchange is a request that a job needs, and the tokens of its reply.
type Exchange struct {
	Pieces []Piece
	Output int
}

// Lowest returns the least that some exchanges can cost on a model, for a client that knows them all beforehand. Each piece
// that several requests reach by the same way is written once and read from then on, if a prefix that they share is
// long enough to keep. All else is paid in full.
func Lowest(model string, exchanges []Exchange) (dollars float64) {
	root := &node{}
	for _, exchange := range exchanges {
		dollars += float64(exchange.Output) * Output
		at := root
		for _, piece := range exchange.Pieces {
			at = at.child(piece)
			at.requests++
		}
	}
	return dollars + root.cost(0, Least(model))
}

// A node is a piece after those above it.
type node struct {
	tokens, requests int
	children         map[string]*node
}

func (n *node) child(piece Piece) *node {
	if n.children == nil {
		n.children = map[string]*node{}
	}
	if n.children[piece.Name] == nil {
		n.children[piece.Name] = &node{tokens: piece.Tokens}
	}
	return n.children[piece.Name]
}

// cost prices the pieces below a node. unpaid is the tokens down to it, while those are too few to keep: they are
// paid for with the first piece that makes them enough, or with the end of each request that has none.
func (n *node) cost(unpaid, least int) (dollars float64) {
	ending := n.requests
	for _, child := range n.children {
		ending -= child.requests
		tokens := unpaid + child.tokens
		if tokens < least {
			dollars += child.cost(tokens, least)
			continue
		}
		each := min(float64(child.requests)*Input, Write+float64(child.requests-1)*Read)
		dollars += float64(tokens)*each + child.cost(0, 0)
	}
	return dollars + float64(max(ending, 0)*unpaid)*Input
}
