package agent

import "github.com/baton/baton/runtime/effect"

// ReadAnswer returns what a request resolves to if the model's last reply is the text.
func ReadAnswer(request effect.Request, text string) (any, error) {
	call, err := decodeSpec(request.Fields)
	if err != nil {
		return nil, err
	}
	format, err := new(Service).formatOf(call)
	if err != nil {
		return nil, err
	}
	// What a person wrote as an answer is not mended as a model's is, so that a mistake in it shows.
	if format.schema != nil {
		return format.schema.FromExactText(text)
	}
	return format.parse(text)
}
