package cloud

import (
	"errors"
	"fmt"
	"net/http"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/aws/aws-sdk-go-v2/aws"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"golang.org/x/oauth2"

	"github.com/baton/baton/bindings/internal/models"
	"github.com/baton/baton/bindings/llm"
)

func TestOnlyATokenServersOwnFaultIsRetried(t *testing.T) {
	retried := func(err error) bool {
		sorted, _ := errors.AsType[*llm.Error](credentialError(err))
		return sorted.Cause == llm.Transient
	}
	for status, want := range map[int]bool{400: false, 401: false, 403: false, 429: true, 500: true, 503: true} {
		response := &http.Response{StatusCode: status, Body: http.NoBody}
		for _, err := range []error{
			&oauth2.RetrieveError{Response: response},
			fmt.Errorf("oauth2/google: status code %d: no", status),
			&azidentity.AuthenticationFailedError{RawResponse: response},
			fmt.Errorf("failed to refresh cached credentials, %w", &smithyhttp.ResponseError{Response: &smithyhttp.Response{Response: response}, Err: errors.New("no")}),
		} {
			if retried(err) != want {
				t.Errorf("%T with %d: want retried to be %t", err, status, want)
			}
		}
	}
	for text, want := range map[string]bool{
		`oauth2: cannot fetch token: Post "https://oauth2.invalid/token": read: connection reset by peer`: true,
		"StatusCode: 400, api error Throttling: Rate exceeded":                                            true,
		"no EC2 IMDS role found, dial tcp: i/o timeout":                                                   false,
		"the SSO session has expired or is invalid":                                                       false,
	} {
		if retried(errors.New(text)) != want {
			t.Errorf("%s: want retried to be %t", text, want)
		}
	}
}

func TestBedrocksAddresses(t *testing.T) {
	const public = "https://bedrock-runtime.us-east-1.amazonaws.com"
	for _, test := range []struct{ region, variable, want string }{
		{"us-east-1", "UNSET=", public},
		{"cn-north-1", "UNSET=", "https://bedrock-runtime.cn-north-1.amazonaws.com.cn"},
		{"us-east-1", "ANTHROPIC_BEDROCK_BASE_URL=https://own.invalid", "https://own.invalid"},
		{"us-east-1", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME=https://own.invalid", "https://own.invalid"},
		{"us-east-1", "ANTHROPIC_BEDROCK_MANTLE_BASE_URL=https://gateway.invalid", "https://gateway.invalid"},
		{"us-east-1", "ANTHROPIC_BEDROCK_MANTLE_BASE_URL=https://bedrock-mantle.us-east-1.api.aws/anthropic", public},
	} {
		s := settings{Model: models.Model{ID: "us.anthropic.claude-opus-5-6"}, env: []string{test.variable}}
		if got := s.bedrockAddress(runtime, aws.Config{Region: test.region}); got != test.want {
			t.Errorf("%s: got %s, want %s", test.variable, got, test.want)
		}
	}
}
