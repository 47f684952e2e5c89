package models

import (
	"strings"

	"github.com/tidwall/gjson"
)

// An Ask returns a server's answer at a path beside /v1, or the zero value. It posts a model's id, unless that is "".
type Ask func(path, id string) gjson.Result

// A Status is what a server tells of a model that has just answered.
type Status struct {
	// Window is 0 if the server has not stated it.
	Window       int64
	IgnoresTools bool
	// Unloaded says that the server has let go of the model already, and may tell more after another reply.
	Unloaded bool
}

func ollamaStatus(ask Ask, id string) Status {
	loaded := ask("api/ps", "").Get("models")
	if !loaded.IsArray() {
		return Status{}
	}
	for _, model := range loaded.Array() {
		name := model.Get("name").Str
		if strings.EqualFold(name, id) || strings.EqualFold(name, id+":latest") {
			return Status{Window: model.Get("context_length").Int()}
		}
	}
	// Models with the same weights share a process, which is listed under the name that started it.
	weights := ollamaWeights(ask, id)
	if weights == "" {
		return Status{}
	}
	for _, model := range loaded.Array() {
		if ollamaWeights(ask, model.Get("name").Str) == weights {
			return Status{Window: model.Get("context_length").Int()}
		}
	}
	return Status{Unloaded: true}
}

// ollamaWeights returns the line that names the file of a model's weights, or "".
func ollamaWeights(ask Ask, id string) string {
	for line := range strings.Lines(ask("api/show", id).Get("modelfile").Str) {
		if strings.HasPrefix(line, "FROM ") {
			return line
		}
	}
	return ""
}

func ollamaVision(ask Ask, id string) (sees, stated bool) {
	capabilities := ask("api/show", id).Get("capabilities")
	return capabilities.Get(`#(=="vision")`).Exists(), capabilities.IsArray()
}

func llamaStatus(ask Ask, _ string) Status {
	props := ask("props", "")
	return Status{
		Window:       props.Get("default_generation_settings.n_ctx").Int(),
		IgnoresTools: props.Get("chat_template_caps.supports_tools").Type == gjson.False,
	}
}

func llamaVision(ask Ask, _ string) (sees, stated bool) {
	vision := ask("props", "").Get("modalities.vision")
	return vision.Bool(), vision.IsBool()
}
