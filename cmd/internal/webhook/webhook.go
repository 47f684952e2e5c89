// Package webhook checks the deliveries of GitHub and of Standard Webhooks.
package webhook

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/cmd/internal/config"
	"github.com/baton/baton/runtime/effect"
)

// tolerance is how far a signed timestamp may be from this machine's time.
const tolerance = 5 * time.Minute

// A Webhook is a [config.Webhook] that has been checked.
type Webhook struct {
	Name     string `json:"name"`
	Workflow string `json:"workflow"`
	secret   string
}

// Parse checks all of a webhook but its workflow.
func Parse(declared config.Webhook, project *config.Project) (hook Webhook, err error) {
	hook = Webhook{Name: declared.Name, Workflow: declared.Workflow}
	if !regexp.MustCompile(`^[\pL\pN][\pL\pN._-]*$`).MatchString(hook.Name) {
		return hook, errors.New(`it needs a name of letters, digits, - and _, such as "issues" for POST /hooks/issues`)
	}
	if hook.secret, err = project.Expand(declared.Secret); err != nil {
		return hook, fmt.Errorf("secret: %w", err)
	}
	if strings.TrimSpace(strings.TrimPrefix(hook.secret, "whsec_")) == "" {
		return hook, errors.New(`it needs a secret, such as "$GITHUB_WEBHOOK_SECRET"`)
	}
	return hook, nil
}

// A Delivery is a request whose signature is right.
type Delivery struct {
	// ID is the same each time that it is delivered.
	ID string
	// Args are those of its run.
	Args json.RawMessage
}

// ErrNotJSON is the one error of a delivery that is well signed.
var ErrNotJSON = errors.New("the body must be JSON")

// Read checks a delivery's signature, and only then looks at its body.
func (w Webhook) Read(header http.Header, body []byte, now time.Time) (Delivery, error) {
	var id, event string
	var err error
	isGitHub := header.Get("X-Hub-Signature-256") != ""
	if isGitHub {
		id = header.Get("X-GitHub-Delivery")
		event = header.Get("X-GitHub-Event")
		err = w.checkGitHub(header, body)
	} else {
		id = header.Get("Webhook-Id")
		err = w.checkStandard(header, body, now)
	}
	if err != nil {
		return Delivery{}, err
	}
	payload := []byte(effect.Text(body))
	if !json.Valid(payload) {
		// GitHub's default is a form.
		form, _ := url.ParseQuery(string(body))
		payload = []byte(form.Get("payload"))
	}
	if !json.Valid(payload) {
		return Delivery{}, ErrNotJSON
	}
	if !isGitHub {
		event = gjson.GetBytes(payload, "type").Str
	}
	args, err := effect.JSON(map[string]any{"event": event, "payload": json.RawMessage(payload)})
	return Delivery{ID: cmp.Or(id, effect.Hash(body)), Args: args}, err
}

var errSignature = errors.New("the signature is wrong; the sender must have the same secret")

func sign(key, content []byte) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write(content)
	return mac.Sum(nil)
}

func (w Webhook) checkGitHub(header http.Header, body []byte) error {
	digits, isSHA256 := strings.CutPrefix(header.Get("X-Hub-Signature-256"), "sha256=")
	given, err := hex.DecodeString(digits)
	if !isSHA256 || err != nil || !hmac.Equal(given, sign([]byte(w.secret), body)) {
		return errSignature
	}
	return nil
}

func (w Webhook) checkStandard(header http.Header, body []byte, now time.Time) error {
	id, timestamp, signatures := header.Get("Webhook-Id"), header.Get("Webhook-Timestamp"), strings.Fields(header.Get("Webhook-Signature"))
	if id == "" || timestamp == "" || len(signatures) == 0 {
		return errors.New("sign the delivery with X-Hub-Signature-256, or with webhook-id, webhook-timestamp and webhook-signature")
	}
	// The standard's secrets are in base64, but some senders sign with the text as it is.
	keys := [][]byte{[]byte(w.secret)}
	if key, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.TrimPrefix(w.secret, "whsec_"), "=")); err == nil && len(key) > 0 {
		keys = append(keys, key)
	}
	content := slices.Concat([]byte(id+"."+timestamp+"."), body)
	isSignedWith := func(key []byte) bool {
		wanted := []byte("v1," + base64.StdEncoding.EncodeToString(sign(key, content)))
		return slices.ContainsFunc(signatures, func(given string) bool { return hmac.Equal([]byte(given), wanted) })
	}
	if !slices.ContainsFunc(keys, isSignedWith) {
		return errSignature
	}
	seconds, err := strconv.ParseInt(timestamp, 10, 64)
	if err != nil || seconds < now.Add(-tolerance).Unix() || seconds > now.Add(tolerance).Unix() {
		return fmt.Errorf("webhook-timestamp is more than %s from this server's time", tolerance)
	}
	return nil
}
