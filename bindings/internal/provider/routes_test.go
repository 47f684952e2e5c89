package provider

import (
	"errors"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/internal/models"
	"github.com/baton/baton/bindings/llm"
)

// noNetwork fails each request as if its host had no name.
type noNetwork struct{}

func (noNetwork) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, &net.OpError{Op: "dial", Err: &net.DNSError{IsNotFound: true}}
}

// A machine that is offline must not end up at a profile that answers from any region.
func TestAMissingHostIsPassedOverOnlyIfItIsMantle(t *testing.T) {
	t.Setenv("AWS_CONFIG_FILE", t.TempDir()+"/none")
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", t.TempDir()+"/none")
	pool := Pool{Env: []string{"AWS_REGION=eu-south-2", "AWS_BEARER_TOKEN_BEDROCK=dummy"}}
	m, err := pool.Model(t.Context(), models.Model{Provider: models.Provider{Name: "bedrock", Server: models.Server{Cloud: true}}, ID: "anthropic.claude-opus-5-6"})
	if err != nil {
		t.Fatal(err)
	}
	var tried []string
	for moved := true; moved; {
		endpoint := m.routes[m.state.at].endpoint
		endpoint.Client = &http.Client{Transport: noNetwork{}}
		tried = append(tried, endpoint.Base.Host)
		_, err := endpoint.Post(t.Context(), "", nil, nil, nil, nil)
		refusal, _ := errors.AsType[*llm.Error](err)
		moved = m.changeRoute(&m.state, m.state, refusal)
	}
	if got := strings.Join(tried, " "); got != "bedrock-mantle.eu-south-2.api.aws bedrock-runtime.eu-south-2.amazonaws.com" {
		t.Errorf("tried %s", got)
	}
}
