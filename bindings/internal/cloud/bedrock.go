package cloud

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/baton/baton/bindings/internal/models"
)

const bedrockService = "bedrock-mantle"

func bedrock(ctx context.Context, s settings) ([]Route, error) {
	account, err := AWS(ctx, s.env)
	if err != nil {
		return nil, err
	}

	route := Route{API: models.Chat, ID: s.ID, KeyHint: "check AWS_BEARER_TOKEN_BEDROCK or your AWS credentials (aws sso login)"}
	address, path := s.first("AWS_BEDROCK_BASE_URL"), "/openai/v1"
	if s.isClaude() {
		route.API, address, path = models.Anthropic, s.first("ANTHROPIC_BEDROCK_MANTLE_BASE_URL"), "/anthropic"
	} else if strings.Contains(s.ID, "openai.") {
		route.API = models.Responses
	}
	address, key := cmp.Or(s.BaseURL, address), cmp.Or(s.Key, s.first("AWS_BEARER_TOKEN_BEDROCK"))
	if account.Region == "" && (address == "" || key == "") {
		return nil, errors.New("set AWS_REGION, such as us-east-1, in the environment or in .env")
	}
	route.BaseURL = root(cmp.Or(address, "https://"+bedrockService+"."+account.Region+".api.aws")) + path
	if route.Sign = SignV4(account, bedrockService); key != "" {
		route.Sign = withHeader("Authorization", "Bearer "+key)
	}
	return []Route{route}, nil
}
