package cloud

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
)

// AWS returns the account that an environment and the shared AWS files describe. It sends nothing.
func AWS(ctx context.Context, env []string) (aws.Config, error) {
	s := settings{env: env}
	options := []func(*config.LoadOptions) error{
		config.WithRegion(s.first("AWS_REGION", "AWS_DEFAULT_REGION")), config.WithSharedConfigProfile(s.first("AWS_PROFILE")),
	}
	if id := s.first("AWS_ACCESS_KEY_ID"); id != "" {
		keys := credentials.NewStaticCredentialsProvider(id, s.first("AWS_SECRET_ACCESS_KEY"), s.first("AWS_SESSION_TOKEN"))
		options = append(options, config.WithCredentialsProvider(keys))
	}
	account, err := config.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return account, fmt.Errorf("the AWS settings cannot be read: %w", err)
	}
	return account, nil
}

// SignV4 returns a function that signs requests to one of the account's services.
func SignV4(account aws.Config, service string) func(*http.Request, []byte) error {
	// S3 alone signs a path as it is sent, and not escaped a second time.
	signer := v4.NewSigner(func(options *v4.SignerOptions) { options.DisableURIPathEscaping = service == "s3" })
	return func(request *http.Request, body []byte) error {
		keys, err := account.Credentials.Retrieve(request.Context())
		if err == nil {
			sum := sha256.Sum256(body)
			request.Header.Set("X-Amz-Content-Sha256", hex.EncodeToString(sum[:]))
			err = signer.SignHTTP(request.Context(), keys, request, hex.EncodeToString(sum[:]), service, account.Region, time.Now())
		}
		if err != nil {
			return credentialError(err)
		}
		return nil
	}
}
