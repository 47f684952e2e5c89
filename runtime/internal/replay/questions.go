package replay

import (
	"fmt"
	"strings"

	"github.com/baton/baton/runtime/effect"
)

// QuestionRequest returns the request of an [AskOp] call. Its fields are part of the journal's format.
func QuestionRequest(question effect.Question) (effect.Request, error) {
	fields, err := effect.NewFields(question)
	delete(fields, "id")
	title, _, _ := strings.Cut(strings.TrimSpace(question.Question), "\n")
	return effect.Request{Fields: fields, Label: fmt.Sprintf("%.60s", title)}, err
}
