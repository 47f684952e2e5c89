package cloud

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/baton/baton/bindings/internal/backend/anthropic"
	"github.com/baton/baton/bindings/internal/models"
)

const googleScope = "https://www.googleapis.com/auth/cloud-platform"

func vertex(ctx context.Context, s settings) ([]Route, error) {
	route := Route{KeyHint: "run gcloud auth application-default login, or check GOOGLE_APPLICATION_CREDENTIALS"}
	account, err := googleAccount(context.WithValue(ctx, oauth2.HTTPClient, s.client), s)
	if err != nil {
		return nil, fmt.Errorf("no Google credentials (%w); %s", err, route.KeyHint)
	}
	route.Sign = withToken(func(context.Context) (string, error) {
		token, err := account.TokenSource.Token()
		if err != nil {
			return "", err
		}
		return token.AccessToken, nil
	})

	project, location, address := s.first("GOOGLE_CLOUD_PROJECT", "CLOUDSDK_CORE_PROJECT", "GCLOUD_PROJECT"), s.first("GOOGLE_CLOUD_LOCATION"), s.first("GOOGLE_VERTEX_BASE_URL")
	claudeProject, claudeLocation := s.first("ANTHROPIC_VERTEX_PROJECT_ID"), s.first("CLOUD_ML_REGION")
	if s.isClaude() {
		project, location, address = cmp.Or(claudeProject, project), cmp.Or(claudeLocation, location), s.first("ANTHROPIC_VERTEX_BASE_URL")
	}
	project = cmp.Or(project, claudeProject, account.ProjectID, gjson.GetBytes(account.JSON, "quota_project_id").Str)
	location = cmp.Or(location, claudeLocation, "global")
	if project == "" {
		return nil, errors.New("set GOOGLE_CLOUD_PROJECT in the environment or in .env")
	}
	route.BaseURL = root(cmp.Or(s.BaseURL, address, vertexHost(location))) + "/v1/projects/" + url.PathEscape(project) + "/locations/" + url.PathEscape(location)
	if s.isClaude() {
		route.API, route.ID, route.Version = models.Anthropic, s.ID, anthropic.Vertex
		return []Route{route}, nil
	}
	route.API, route.ID, route.BaseURL = models.Chat, s.ID, route.BaseURL+"/endpoints/openapi"
	if !strings.Contains(s.ID, "/") {
		route.ID = "google/" + s.ID
	}
	return []Route{route}, nil
}

func googleAccount(ctx context.Context, s settings) (*google.Credentials, error) {
	if token := cmp.Or(s.Key, s.first("CLOUDSDK_AUTH_ACCESS_TOKEN", "GOOGLE_OAUTH_ACCESS_TOKEN")); token != "" {
		return &google.Credentials{TokenSource: oauth2.StaticTokenSource(&oauth2.Token{AccessToken: token})}, nil
	}
	path := s.first("GOOGLE_APPLICATION_CREDENTIALS")
	if path == "" {
		return google.FindDefaultCredentials(ctx, googleScope)
	}
	file, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return google.CredentialsFromJSONWithType(ctx, file, google.CredentialsType(gjson.GetBytes(file, "type").Str), googleScope)
}

func vertexHost(location string) string {
	switch location {
	case "global":
		return "https://aiplatform.googleapis.com"
	case "us", "eu":
		return "https://aiplatform." + location + ".rep.googleapis.com"
	}
	return "https://" + location + "-aiplatform.googleapis.com"
}
