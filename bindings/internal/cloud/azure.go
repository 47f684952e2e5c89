package cloud

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"github.com/baton/baton/bindings/internal/models"
)

func azure(_ context.Context, s settings) ([]Route, error) {
	route := Route{API: models.Responses, ID: s.ID, KeyHint: "check AZURE_OPENAI_API_KEY, or run az login"}
	address, path, missing := s.first("AZURE_OPENAI_ENDPOINT"), "/openai/v1", "set AZURE_OPENAI_ENDPOINT, such as https://NAME.openai.azure.com"
	header, key, scope := "Api-Key", s.first("AZURE_OPENAI_API_KEY"), "https://cognitiveservices.azure.com/.default"
	if s.isClaude() {
		route.API, route.KeyHint = models.Anthropic, "check ANTHROPIC_FOUNDRY_API_KEY, or run az login"
		address, path, missing = s.first("ANTHROPIC_FOUNDRY_BASE_URL"), "/anthropic", "set ANTHROPIC_FOUNDRY_RESOURCE to the name of the Foundry resource"
		header, key, scope = "X-Api-Key", s.first("ANTHROPIC_FOUNDRY_API_KEY"), "https://ai.azure.com/.default"
		if resource := s.first("ANTHROPIC_FOUNDRY_RESOURCE"); resource != "" {
			address = cmp.Or(address, "https://"+resource+".services.ai.azure.com")
		}
	}
	if address = cmp.Or(s.BaseURL, address); address == "" {
		return nil, errors.New(missing + ", in the environment or in .env")
	}
	route.BaseURL = root(address) + path

	key = cmp.Or(s.Key, key)
	switch token := s.first("AZURE_OPENAI_AD_TOKEN"); {
	case key != "":
		route.Sign = withHeader(header, key)
	case token != "":
		route.Sign = withHeader("Authorization", "Bearer "+token)
	default:
		identity, err := azureIdentity(s)
		if err != nil {
			return nil, fmt.Errorf("no Azure credentials (%w); %s", err, route.KeyHint)
		}
		route.Sign = withToken(keepToken(identity, scope))
	}
	if s.isClaude() {
		return []Route{route}, nil
	}
	// Many models of other makers have only Chat Completions there.
	chat := route
	chat.API = models.Chat
	return []Route{route, chat}, nil
}

func azureIdentity(s settings) (azcore.TokenCredential, error) {
	authority := s.first("AZURE_AUTHORITY_HOST")
	options := azcore.ClientOptions{Transport: s.client, Cloud: cloud.Configuration{ActiveDirectoryAuthorityHost: authority}}
	if secret := s.first("AZURE_CLIENT_SECRET"); secret != "" {
		return azidentity.NewClientSecretCredential(s.first("AZURE_TENANT_ID"), s.first("AZURE_CLIENT_ID"), secret,
			// Microsoft's public directory does not list a private cloud's authority.
			&azidentity.ClientSecretCredentialOptions{ClientOptions: options, DisableInstanceDiscovery: authority != ""})
	}
	return azidentity.NewDefaultAzureCredential(&azidentity.DefaultAzureCredentialOptions{ClientOptions: options, TenantID: s.first("AZURE_TENANT_ID")})
}

// keepToken reuses a token until shortly before it expires. A login through az starts that program for each.
func keepToken(identity azcore.TokenCredential, scope string) func(context.Context) (string, error) {
	var mu sync.Mutex
	var token azcore.AccessToken
	return func(ctx context.Context) (_ string, err error) {
		mu.Lock()
		defer mu.Unlock()
		if time.Until(token.ExpiresOn) < time.Minute {
			token, err = identity.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{scope}})
		}
		return token.Token, err
	}
}
