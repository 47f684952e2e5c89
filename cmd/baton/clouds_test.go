package main

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
)

// Every case here has static dummy credentials, so that no library looks for a metadata service.

// A cloudServer answers on any path with that path, and gives tokens as Google and Microsoft do.
type cloudServer struct {
	mu     sync.Mutex
	last   modelRequest
	host   string
	tokens int
	// tokenStatus, if set, is the answer to the first request for a token.
	tokenStatus int
}

func (c *cloudServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	path := r.URL.Path
	switch {
	case strings.HasSuffix(path, "/openid-configuration"):
		fmt.Fprintf(w, `{"token_endpoint":"https://%s/tenant/oauth2/v2.0/token","authorization_endpoint":"https://%[1]s/tenant/authorize","issuer":"https://%[1]s/tenant/v2.0"}`, r.Host)
		return
	case strings.HasSuffix(path, "/token"):
		c.tokens++
		if c.tokens == 1 && c.tokenStatus != 0 {
			http.Error(w, `{"error":"no"}`, c.tokenStatus)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"access_token":"issued-token","token_type":"Bearer","expires_in":3600}`)
		return
	case strings.HasSuffix(path, ":streamRawPredict"):
		r.URL.Path = "/v1/messages"
	case strings.HasSuffix(path, "/openapi/chat/completions"):
		r.URL.Path = "/v1/chat/completions"
	}
	llmtest.Handler(func(request modelRequest) modelReply {
		c.last, c.host = request, r.Host
		return modelReply{Text: path + " " + request.Model}
	}).ServeHTTP(w, r)
}

// inCloud returns a project whose .env has the settings, with URL standing for the server's address.
func inCloud(t *testing.T, settings string) (*clitest.Project, *cloudServer, string) {
	p, cloud := clitest.New(t), &cloudServer{}
	url := serveTLS(p, cloud).URL
	p.Env = append(p.Env, "AWS_EC2_METADATA_DISABLED=true")
	p.Write(".env", strings.NewReplacer("URL ", url+"\n", "URL/", url+"/", " ", "\n").Replace(settings+" ")+"SSL_CERT_FILE="+p.Path("ca.pem"))
	p.Workflow("w", "await agent('first'); return agent('second')")
	return p, cloud, url
}

func TestCloudRoutes(t *testing.T) {
	t.Parallel()
	const vertex = "/v1/projects/p1/locations/"
	for _, test := range []struct{ model, settings, want, header, value string }{
		{"bedrock/sonnet", "AWS_BEARER_TOKEN_BEDROCK=k1 ANTHROPIC_BEDROCK_MANTLE_BASE_URL=URL/anthropic",
			"/anthropic/v1/messages anthropic.claude-sonnet-5-6", "Authorization", "Bearer k1"},
		{"bedrock/openai.gpt-6-luna", "AWS_BEARER_TOKEN_BEDROCK=k1 AWS_BEDROCK_BASE_URL=URL", "/openai/v1/responses openai.gpt-6-luna", "Authorization", "Bearer k1"},
		{"bedrock/qwen.qwen3", "AWS_BEARER_TOKEN_BEDROCK=k1 AWS_BEDROCK_BASE_URL=URL/openai/v1/", "/v1/chat/completions qwen.qwen3", "Authorization", "Bearer k1"},
		{"vertex/claude-opus-5-6", "CLOUDSDK_AUTH_ACCESS_TOKEN=k1 ANTHROPIC_VERTEX_PROJECT_ID=p1 CLOUD_ML_REGION=us-east5 ANTHROPIC_VERTEX_BASE_URL=URL/v1",
			vertex + "us-east5/publishers/anthropic/models/claude-opus-5-6:streamRawPredict ", "Authorization", "Bearer k1"},
		{"vertex/gemini-4-argon", "CLOUDSDK_AUTH_ACCESS_TOKEN=k1 GOOGLE_CLOUD_PROJECT=p1 GOOGLE_VERTEX_BASE_URL=URL",
			vertex + "global/endpoints/openapi/chat/completions google/gemini-4-argon", "Authorization", "Bearer k1"},
		{"azure/gpt-6-luna", "AZURE_OPENAI_API_KEY=k1 AZURE_OPENAI_ENDPOINT=URL/", "/openai/v1/responses gpt-6-luna", "Api-Key", "k1"},
		{"azure/claude-opus-5-6", "ANTHROPIC_FOUNDRY_API_KEY=k1 ANTHROPIC_FOUNDRY_BASE_URL=URL/anthropic/", "/anthropic/v1/messages claude-opus-5-6", "X-Api-Key", "k1"},
		{"azure/gpt-6-luna", "AZURE_TENANT_ID=tenant AZURE_CLIENT_ID=c1 AZURE_CLIENT_SECRET=s1 AZURE_AUTHORITY_HOST=URL AZURE_OPENAI_ENDPOINT=URL",
			"/openai/v1/responses gpt-6-luna", "Authorization", "Bearer issued-token"},
	} {
		t.Run(test.model, func(t *testing.T) {
			p, cloud, _ := inCloud(t, test.settings)
			p.Run("run", "w", "--model", test.model).Returns(test.want)
			wantEqual(t, test.header, cloud.last.Header.Get(test.header), test.value)
			wantEqual(t, "the version is in the body", strings.Contains(string(cloud.last.Body), `"anthropic_version":"vertex-`), strings.Contains(test.want, "RawPredict"))
			wantEqual(t, "a token was asked for twice", cloud.tokens > 1, false)
		})
	}
}

func TestVertexWithAServiceAccount(t *testing.T) {
	t.Parallel()
	p, cloud, url := inCloud(t, "GOOGLE_APPLICATION_CREDENTIALS=account.json GOOGLE_VERTEX_BASE_URL=URL")
	p.Run("run", "w", "--model", "vertex/gemini-4-argon").Exits(2).Says("account.json", "gcloud auth")

	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	p.Write("account.json", fmt.Sprintf(`{"type":"service_account","project_id":"from-file","client_email":"a@example.invalid","token_uri":%q,"private_key":%q}`,
		url+"/token", pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})))
	p.Run("run", "w", "--model", "vertex/gemini-4-argon", "--max-cost", "100").Exits(0).Prints("/projects/from-file/")
	wantEqual(t, "token", cloud.last.Header.Get("Authorization"), "Bearer issued-token")
	wantEqual(t, "tokens asked for", cloud.tokens, 1)

	for status, exit := range map[int]int{http.StatusServiceUnavailable: 0, http.StatusBadRequest: 3} {
		cloud.tokens = 0
		cloud.tokenStatus = status
		p.Run("run", "w", "--model", "vertex/gemini-4-argon").Exits(exit)
	}
}

// signatureOf works out Signature Version 4 from its specification, over the request as it arrived.
func signatureOf(request modelRequest, host, path, scope, signedHeaders, secret string) string {
	hash := func(text []byte) string { return fmt.Sprintf("%x", sha256.Sum256(text)) }
	canonical := "POST\n" + path + "\n\n"
	request.Header.Set("Host", host)
	for name := range strings.SplitSeq(signedHeaders, ";") {
		canonical += name + ":" + request.Header.Get(name) + "\n"
	}
	canonical += "\n" + signedHeaders + "\n" + hash(request.Body)
	key := []byte("AWS4" + secret)
	for _, part := range append(strings.Split(scope, "/"), "AWS4-HMAC-SHA256\n"+request.Header.Get("X-Amz-Date")+"\n"+scope+"\n"+hash([]byte(canonical))) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(part))
		key = mac.Sum(nil)
	}
	return hex.EncodeToString(key)
}

func TestBedrockSignsWithAProfile(t *testing.T) {
	t.Parallel()
	p, cloud := clitest.New(t), &cloudServer{}
	server := httptest.NewServer(cloud)
	defer server.Close()
	p.Env = append(p.Env, "AWS_EC2_METADATA_DISABLED=true", "AWS_CONFIG_FILE="+p.Path("aws.ini"))
	p.Write("aws.ini", "[profile work]\nregion = eu-west-1\naws_access_key_id = DUMMYID\naws_secret_access_key = dummy-secret\n")
	p.Write(".env", "AWS_PROFILE=work\n")
	p.Write("baton.toml", "model = \"bedrock/haiku\"\n[providers.bedrock]\nbase_url = \""+server.URL+"\"\n")
	p.Workflow("w", "return agent('안녕')")
	p.Run("run", "w").Returns("/anthropic/v1/messages anthropic.claude-haiku-5-5")

	authorization := cloud.last.Header.Get("Authorization")
	parts := regexp.MustCompile(`Credential=DUMMYID/(\d+/eu-west-1/bedrock-mantle/aws4_request), SignedHeaders=(\S+), Signature=(\w+)`).FindStringSubmatch(authorization)
	if parts == nil {
		t.Fatalf("the request was signed with %q", authorization)
	}
	wantEqual(t, "signature", parts[3], signatureOf(cloud.last, cloud.host, "/anthropic/v1/messages", parts[1], parts[2], "dummy-secret"))
}

func TestACloudsMissingSettingIsNamed(t *testing.T) {
	t.Parallel()
	p, _, _ := inCloud(t, "AWS_BEARER_TOKEN_BEDROCK=k1 CLOUDSDK_AUTH_ACCESS_TOKEN=k1 AZURE_OPENAI_API_KEY=k1 ANTHROPIC_FOUNDRY_API_KEY=k1")
	for model, want := range map[string]string{
		"bedrock/sonnet": "AWS_REGION", "vertex/sonnet": "GOOGLE_CLOUD_PROJECT", "azure/gpt": "AZURE_OPENAI_ENDPOINT", "azure/sonnet": "ANTHROPIC_FOUNDRY_RESOURCE",
	} {
		p.Run("run", "w", "--model", model).Exits(2).Says(want, "baton check --live --model")
	}
}
