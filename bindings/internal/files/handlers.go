package files

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	quickjson "github.com/segmentio/encoding/json"
	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/internal/rows"
	"github.com/baton/baton/runtime/effect"
)

// A request holds the fields of any fs call.
type request struct {
	Path    string `json:"path,omitempty"`
	To      string `json:"to,omitempty"`
	Pattern string `json:"pattern,omitempty"`
	// Text is the field "text". It may be megabytes, which each pass over the whole request would copy several times.
	Text *string `json:"-"`
	// Encoding is empty for UTF-8, so that naming the default does not change the key of a stored call.
	Encoding string `json:"encoding,omitempty"`
	// namesUTF8 says that the call names UTF-8. It travels as the call's tuning.
	namesUTF8 bool
	// Exact says that a write does not keep the form of the file that it replaces.
	Exact bool `json:"exact,omitempty"`
	// Offline keeps a write that may have been skipped from passing for a real one.
	Offline bool `json:"offline,omitempty"`
}

const textField = "text"

func (r request) fields() (effect.Fields, error) {
	fields, err := effect.NewFields(r)
	if err == nil && r.Text != nil {
		fields[textField], err = effect.JSON(*r.Text)
	}
	return fields, err
}

func (r *request) decode(fields effect.Fields) error {
	if text, given := fields[textField]; given {
		if err := quickjson.Unmarshal(text, &r.Text); err != nil {
			return err
		}
		fields = maps.Clone(fields)
		delete(fields, textField)
	}
	return fields.Decode(r)
}

// namedEncoding returns the encoding that the script named, or "".
func (r request) namedEncoding() string {
	if r.namesUTF8 {
		return utf8Name
	}
	return r.Encoding
}

// content returns the bytes that a write puts in the place of a file.
func (r request) content(before File) ([]byte, error) {
	if r.Exact {
		return encode(r.Path, *r.Text, r.Encoding)
	}
	return EncodeLike(before, *r.Text, r.namedEncoding())
}

// arguments are what a script passed, by the names of the parameters.
type arguments map[string]json.RawMessage

// Handlers returns the handlers behind the fs global.
func (w *Workspace) Handlers() map[string]effect.Handler {
	return map[string]effect.Handler{
		"fs.read": handler("fs.read", w.resolveText, func(_ context.Context, host effect.Host, r request) (any, error) {
			file, err := w.Read(host, r.Path)
			if err != nil {
				return nil, err
			}
			return decode(file, r.namedEncoding())
		}),
		"fs.exists": handler("fs.exists", w.resolvePath, func(_ context.Context, host effect.Host, r request) (any, error) {
			return w.Exists(host, r.Path)
		}),
		"fs.glob": handler("fs.glob", w.resolveGlob, func(ctx context.Context, host effect.Host, r request) (any, error) {
			return w.Glob(ctx, host, r.Pattern)
		}),
		"fs.write": handler("fs.write", w.resolveWrite, func(ctx context.Context, host effect.Host, r request) (any, error) {
			_, err := w.Write(ctx, host, r.Path, r.content)
			return nil, err
		}),
		"fs.rename": w.moveHandler("fs.rename", w.resolveRename),
		"fs.remove": w.moveHandler("fs.remove", w.resolveRemove),
	}
}

func handler(op string, resolve func(arguments) (request, error), perform func(context.Context, effect.Host, request) (any, error)) effect.Handler {
	return effect.Handler{
		Resolve: func(call effect.Call) (effect.Request, error) {
			var given arguments
			if _, err := quickjson.Parse(call.Input, &given, quickjson.DontCopyRawMessage); err != nil {
				return effect.Request{}, fmt.Errorf("%s: %w", op, err)
			}
			r, err := resolve(given)
			if err != nil {
				return effect.Request{}, fmt.Errorf("%s: %w", op, err)
			}
			fields, err := r.fields()
			resolved := effect.Request{Fields: fields, Class: effect.File, Label: r.Path + r.Pattern, HasEffects: r.Text != nil}
			if r.namesUTF8 {
				resolved.Tuning = json.RawMessage(`"` + utf8Name + `"`)
			}
			return resolved, err
		},
		Perform: func(ctx context.Context, host effect.Host, resolved effect.Request) (any, error) {
			r := request{namesUTF8: resolved.Tuning != nil}
			if err := r.decode(resolved.Fields); err != nil {
				return nil, err
			}
			value, err := perform(ctx, host, r)
			if _, stops := errors.AsType[*effect.Stop](err); stops {
				return nil, err
			} else if failure, ok := errors.AsType[*effect.Failure](err); ok {
				return nil, &effect.Failure{Kind: failure.Kind, Message: op + ": " + failure.Message, Details: failure.Details}
			} else if err != nil {
				return nil, fmt.Errorf("%s: %w", op, err)
			}
			return value, nil
		},
	}
}

func (w *Workspace) resolvePath(given arguments) (r request, err error) {
	if r.Path, err = given.text("path"); err == nil {
		r.Path, err = w.Relative(r.Path)
	}
	return r, err
}

func (w *Workspace) resolveText(given arguments) (r request, err error) {
	if r, err = w.resolvePath(given); err == nil {
		r.Encoding, err = given.encoding()
	}
	if r.Encoding == utf8Name {
		r.Encoding, r.namesUTF8 = "", true
	}
	return r, err
}

func (w *Workspace) resolveGlob(given arguments) (r request, err error) {
	if r.Pattern, err = given.text("pattern"); err != nil {
		if strings.HasPrefix(string(given["pattern"]), "[") {
			err = fmt.Errorf("%w: join several with braces, as in '{a,b}/*.js'", err)
		}
		return r, err
	}
	if r.Pattern, err = w.relativeGlob(r.Pattern); err == nil {
		_, err = compile(r.Pattern)
	}
	return r, err
}

func (w *Workspace) resolveWrite(given arguments) (request, error) {
	r, err := w.resolveText(given)
	if err != nil {
		return r, err
	}
	text, err := given.content(r.Path)
	if err != nil {
		return r, err
	}
	if len(text) > MaxFileSize {
		return r, fmt.Errorf("the text for %s %w", r.Path, errTooLarge)
	}
	r.Text = &text
	r.Exact = gjson.GetBytes(given["options"], "exact").Bool()
	r.Offline = w.config.Offline || w.config.DryRun
	return r, nil
}

// content returns the text of a write. fs.writeRows gives rows and their layout in its place.
func (a arguments) content(path string) (string, error) {
	if a["rows"] != nil {
		var layout rows.Layout
		if err := json.Unmarshal(a["layout"], &layout); err != nil {
			return "", err
		}
		return rows.Text(path, a["rows"], layout)
	}
	text, err := a.text("text")
	if err != nil {
		return "", fmt.Errorf("%w: pass other values through JSON.stringify or String", err)
	}
	return text, nil
}

func (a arguments) text(parameter string) (text string, err error) {
	raw := a[parameter]
	if len(raw) == 0 {
		return "", fmt.Errorf("%s must be a string, not undefined", parameter)
	}
	kind := "a number"
	switch raw[0] {
	case '"':
		err = json.Unmarshal(raw, &text)
		return text, err
	case '{':
		kind = "an object (is an await missing?)"
	case '[':
		kind = "an array"
	case 'n', 't', 'f':
		kind = string(raw)
	}
	return "", fmt.Errorf("%s must be a string, not %s", parameter, kind)
}
