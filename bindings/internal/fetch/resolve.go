// Package fetch serves the fetch global: one HTTP request of the script's own.
package fetch

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/baton/baton/bindings/internal/network"
	"github.com/baton/baton/bindings/internal/options"
	"github.com/baton/baton/bindings/internal/secrets"
	"github.com/baton/baton/runtime/effect"
)

// Config sets up the [Handler].
type Config struct {
	Guard   network.Guard
	Secrets *secrets.Known
	// Allowed says whether the run has the web permission.
	Allowed bool
	// Offline and DryRun skip the requests that are not read-only.
	Offline, DryRun bool
}

// fields decide a request's result.
type fields struct {
	Method   string                      `json:"method"`
	URL      secrets.Template            `json:"url"`
	Headers  map[string]secrets.Template `json:"headers,omitempty"`
	Body     string                      `json:"body,omitempty"`
	Redirect string                      `json:"redirect,omitempty"`
	ReadOnly bool                        `json:"readOnly,omitempty"`
	// Offline marks a request that is skipped.
	Offline bool `json:"offline,omitempty"`
}

func (f fields) String() string { return options.Shorten(f.Method + " " + f.URL.String()) }

type tuning struct {
	Timeout effect.Duration `json:"timeout"`
}

// Handler returns the handler of the op fetch.
func Handler(config Config) effect.Handler {
	return effect.Handler{
		Resolve: func(call effect.Call) (effect.Request, error) {
			request, err := config.resolve(call)
			if err != nil {
				err = fmt.Errorf("fetch: %w", err)
			}
			return request, err
		},
		Perform: config.perform,
	}
}

func (c Config) resolve(call effect.Call) (request effect.Request, err error) {
	var given map[string]json.RawMessage
	if err := json.Unmarshal(call.Input, &given); err != nil {
		return request, err
	}
	var wanted fields
	var readOnly *bool
	var once *options.Once
	var form bool
	limits := tuning{effect.Duration(time.Minute)}
	request.Warnings, err = options.Decode("fetch", given, map[string]options.Option{
		"url":      options.Into(&wanted.URL, "a string"),
		"method":   options.Into(&wanted.Method, "a string such as 'POST'"),
		"headers":  options.Into(&wanted.Headers, "an object of strings"),
		"body":     options.Into(&wanted.Body, "a string"),
		"form":     options.Into(&form, "true or false"),
		"redirect": options.Into(&wanted.Redirect, "'follow', 'manual' or 'error'"),
		"timeout":  options.Into(&limits.Timeout, "milliseconds, or text such as '90s'"),
		"readOnly": options.Into(&readOnly, "true or false"),
		"once":     options.Into(&once, options.OnceForms),
	})
	if err == nil {
		err = wanted.normalize(form)
	}
	if err != nil {
		return request, err
	}
	// An option that is given beats the default of the other.
	reads := wanted.Method == http.MethodGet || wanted.Method == http.MethodHead
	wanted.ReadOnly = *cmp.Or(readOnly, new(reads && (once == nil || !once.Set)))
	once = cmp.Or(once, &options.Once{Set: !reads && !wanted.ReadOnly})
	if wanted.ReadOnly && once.Set {
		return request, errors.New("readOnly lets a request be sent again and once forbids it: keep one of them")
	}
	request.Label, request.Repeat = wanted.String(), wanted.ReadOnly
	if wanted.Offline = (c.Offline || c.DryRun) && !wanted.ReadOnly; !wanted.Offline && !c.Allowed {
		return request, effect.Deniedf("%s needs permission: add --allow web", request.Label)
	}
	if !wanted.Offline {
		deed := wanted.Method + " " + wanted.URL.String()
		withoutQuery, _, _ := strings.Cut(deed, "?")
		once.Mark(&request, deed, withoutQuery)
	}
	request.ReadInParts = call.Rules >= effect.ResponseParts
	if request.Tuning, err = effect.JSON(limits); err != nil {
		return request, err
	}
	request.Fields, err = effect.NewFields(wanted)
	return request, err
}

// normalize checks the fields, and gives requests that are the same the same ones.
func (f *fields) normalize(form bool) error {
	f.Method = cmp.Or(strings.ToUpper(f.Method), http.MethodGet)
	if f.Redirect == "follow" {
		f.Redirect = ""
	}
	address := strings.ToLower(strings.TrimSpace(f.URL.String()))
	switch {
	case !strings.HasPrefix(address, "http://") && !strings.HasPrefix(address, "https://") && (len(f.URL) == 0 || f.URL[0].Secret == ""):
		return fmt.Errorf("the URL must start with http:// or https://, not %q", options.Shorten(f.URL.String()))
	case !httpguts.ValidHeaderFieldName(f.Method):
		return fmt.Errorf("%q is not a method", options.Shorten(f.Method))
	case f.Body != "" && (f.Method == http.MethodGet || f.Method == http.MethodHead):
		return fmt.Errorf("%s takes no body: add method: 'POST'", f.Method)
	case f.Redirect != "" && f.Redirect != "manual" && f.Redirect != "error":
		return errors.New("redirect must be 'follow', 'manual' or 'error'")
	}
	headers := map[string]secrets.Template{}
	if form {
		headers["content-type"] = secrets.Template{{Text: "application/x-www-form-urlencoded;charset=UTF-8"}}
	} else if f.Body != "" {
		headers["content-type"] = secrets.Template{{Text: "text/plain;charset=UTF-8"}}
	}
	for name, value := range f.Headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value.String()) {
			return fmt.Errorf("the header %q has a line end or another character that HTTP does not allow", options.Shorten(name))
		}
		headers[strings.ToLower(name)] = value
	}
	f.Headers = headers
	return nil
}
