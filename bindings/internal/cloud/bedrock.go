package cloud

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/baton/baton/bindings/internal/models"
)

const bedrockService = "bedrock-mantle"

func bedrock(ctx context.Context, s settings) (Route, error) {
	options := []func(*config.LoadOptions) error{
		config.WithRegion(s.first("AWS_REGION", "AWS_DEFAULT_REGION")), config.WithSharedConfigProfile(s.first("AWS_PROFILE")),
	}
	if id := s.first("AWS_ACCESS_KEY_ID"); id != "" {
		keys := credentials.NewStaticCredentialsProvider(id, s.first("AWS_SECRET_ACCESS_KEY"), s.first("AWS_SESSION_TOKEN"))
		options = append(options, config.WithCredentialsProvider(keys))
	}
	account, err := config.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return Route{}, fmt.Errorf("the AWS settings cannot be read: %w", err)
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
		return route, errors.New("set AWS_REGION, such as us-east-1, in the environment or in .env")
	}
	route.BaseURL = root(cmp.Or(address, "https://"+bedrockService+"."+account.Region+".api.aws")) + path
	if route.Sign = signV4(account); key != "" {
		route.Sign = withHeader("Authorization", "Bearer "+key)
	}
	return route, nil
}

func signV4(account aws.Config) func(*http.Request, []byte) error {
	signer := v4.NewSigner()
	return func(request *http.Request, body []byte) error {
		keys, err := account.Credentials.Retrieve(request.Context())
		if err == nil {
			sum := sha256.Sum256(body)
			request.Header.Set("X-Amz-Content-Sha256", hex.EncodeToString(sum[:]))
			err = signer.SignHTTP(request.Context(), keys, request, hex.EncodeToString(sum[:]), bedrockService, account.Region, time.Now())
		}
		if err != nil {
			return credentialError(err)
		}
		return nil
	}
}
