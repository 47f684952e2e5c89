package cloud

import (
	"errors"
	"net/http"
	"regexp"
	"strconv"

	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"golang.org/x/oauth2"

	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/llm"
)

// The libraries give many of their errors only as text.
const (
	statusInText = `(?i)status ?code:? (\d{3})|compute: Received (\d{3})`
	passingFault = `(?i)dial tcp|connection (reset|refused)|timeout|deadline exceeded|\bEOF\b|throttl|temporarily_unavailable|IDPCommunicationError`
	// A chain that finds no credentials ends at the machine's own identity, which most machines cannot reach.
	emptyChain = `no EC2 IMDS role found|DefaultAzureCredential: failed to acquire a token`
)

// credentialError tells a token server that is down or busy, which is worth asking again, from credentials that are
// missing or refused.
func credentialError(err error) error {
	says := func(pattern string) bool { return regexp.MustCompile(pattern).MatchString(err.Error()) }
	status := statusOf(err)
	busy := status == http.StatusRequestTimeout || status == http.StatusTooManyRequests || status >= http.StatusInternalServerError
	if busy || says(passingFault) && !says(emptyChain) {
		return &llm.Error{Cause: llm.Transient, Unbilled: true, Message: "the token server failed: " + wire.Excerpt(err.Error())}
	}
	return &llm.Error{Cause: llm.BadKey, Unbilled: true, Message: "no credentials: " + wire.Excerpt(err.Error())}
}

// statusOf returns the HTTP status with which a token server answered, or 0.
func statusOf(err error) int {
	if google, ok := errors.AsType[*oauth2.RetrieveError](err); ok && google.Response != nil {
		return google.Response.StatusCode
	}
	if entra, ok := errors.AsType[*azidentity.AuthenticationFailedError](err); ok && entra.RawResponse != nil {
		return entra.RawResponse.StatusCode
	}
	stated := regexp.MustCompile(statusInText).FindStringSubmatch(err.Error())
	if stated == nil {
		return 0
	}
	status, _ := strconv.Atoi(stated[1] + stated[2])
	return status
}
