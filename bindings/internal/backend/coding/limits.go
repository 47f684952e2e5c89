package coding

import (
	"strings"

	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/runtime/lazy"
)

// usedUp matches the words in which the programs report a subscription or account with nothing left. Those of
// Claude Code are the USAGE_LIMIT_ERROR_PREFIXES of its SDK. Both send them with status 429, as they do a busy server's.
var usedUp = lazy.Regexp(`(?i)` + strings.Join([]string{
	// Both.
	`\byou(?:['’]ve)? (?:hit|reached) your\b`, `\bout of (?:extra )?(?:usage|credits)\b`, `usage limit`, `spend (?:limit|cap)`,
	// Claude Code.
	`seat type doesn['’]t include`, `usage allocation has been disabled`, `requires usage credits`, `service is disabled for your org`,
	`(?:hour|session|weekly) limit reached`,
	// Codex.
	`quota exceeded\. check your plan`, `with your ChatGPT plan, upgrade`,
}, "|"))

// busy matches their words for a refusal that passes by itself.
var busy = lazy.Regexp(`(?i)not your usage limit|is at capacity|capacity is unavailable|experiencing high demand`)

// claudeErrors holds the causes that Claude Code names in the error field of its last message.
var claudeErrors = map[string]llm.Cause{
	"billing_error": llm.NoCredit, "account_on_hold": llm.NoCredit,
	"authentication_failed": llm.BadKey, "oauth_org_not_allowed": llm.BadKey, "verification_required": llm.BadKey, "cloud_credential_error": llm.BadKey,
}

// classify sorts a failure that a program reports.
func classify(status int, code, message string) *llm.Error {
	err := wire.Classify(status, code, message)
	switch {
	case busy().MatchString(message):
		err.Cause = llm.Throttled
	case usedUp().MatchString(message):
		err.Cause = llm.NoCredit
	}
	return err
}
