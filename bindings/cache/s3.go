package cache

import (
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/aws/smithy-go/encoding/httpbinding"

	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/internal/cloud"
	"github.com/baton/baton/bindings/internal/network"
)

// A bucket is a store on S3, or on any server with its API.
type bucket struct {
	name string
	// prefix starts the name of every entry's object.
	prefix string
	client *http.Client
	route  func() (s3Route, error)
}

type s3Route struct {
	// base is the bucket's URL.
	base *url.URL
	sign func(*http.Request, []byte) error
}

func openS3(address *url.URL, config Config) *bucket {
	b := &bucket{name: address.Host, prefix: path.Join("/", address.Path, entriesDir)[1:] + "/", client: network.Client(config.Env)}
	b.route = sync.OnceValues(func() (s3Route, error) { return findRoute(b.name, config) })
	return b
}

func findRoute(bucket string, config Config) (route s3Route, err error) {
	account, err := cloud.AWS(context.Background(), config.Env)
	if err != nil {
		return route, err
	}
	account.Region = cmp.Or(account.Region, "us-east-1")
	route.sign = cloud.SignV4(account, "s3")
	endpoint := cmp.Or(config.getenv("AWS_ENDPOINT_URL_S3"), config.getenv("AWS_ENDPOINT_URL"), *cmp.Or(account.BaseEndpoint, new("")))
	route.base, err = url.Parse(bucketURL(bucket, account.Region, endpoint))
	if err != nil || route.base.Host == "" {
		return route, errors.New("AWS_ENDPOINT_URL_S3 must be a URL such as https://storage.example.com")
	}
	return route, nil
}

func bucketURL(bucket, region, endpoint string) string {
	switch {
	case endpoint != "":
		return strings.TrimSuffix(endpoint, "/") + "/" + bucket
	case strings.Contains(bucket, "."):
		// As a host name, it would not match Amazon's certificate.
		return fmt.Sprintf("https://s3.%s.amazonaws.com/%s", region, bucket)
	}
	return fmt.Sprintf("https://%s.s3.%s.amazonaws.com", bucket, region)
}

func (b *bucket) String() string { return "s3://" + path.Join(b.name, b.prefix, "..") }

// do returns nil and no error for an object that is not there.
func (b *bucket) do(ctx context.Context, method, object string, query url.Values, body []byte) ([]byte, error) {
	route, err := b.route()
	if err != nil {
		return nil, err
	}
	address := *route.base
	address.Path, address.RawQuery = address.Path+"/"+object, query.Encode()
	// S3 signs the path with more characters escaped than net/url escapes.
	address.RawPath = httpbinding.EscapePath(address.Path, false)
	reply, err := send(ctx, b.client, method, &address, body, route.sign)
	if refused, ok := errors.AsType[*refusal](err); ok {
		var detail struct{ Code, Message string }
		_ = xml.Unmarshal(refused.body, &detail) // A proxy's page leaves the status alone to go by.
		if detail.Code == "NoSuchKey" {
			return nil, nil
		}
		err = errors.New(wire.Excerpt(strings.TrimSuffix(cmp.Or(detail.Code, refused.Error())+": "+detail.Message, ": ")))
		if refused.isDenial() {
			err = fmt.Errorf("%w; the AWS credentials need s3:GetObject, s3:ListBucket and, to add answers, s3:PutObject", err)
		} else if refused.status == http.StatusMovedPermanently {
			err = fmt.Errorf("%w; set AWS_REGION to the bucket's region", err)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", b, err)
	}
	return reply, nil
}

func (b *bucket) Get(ctx context.Context, key string) ([]byte, error) {
	return b.do(ctx, http.MethodGet, b.prefix+key, nil, nil)
}

func (b *bucket) Put(ctx context.Context, key string, entry []byte) error {
	_, err := b.do(ctx, http.MethodPut, b.prefix+key, nil, entry)
	return err
}

func (b *bucket) Delete(ctx context.Context, entry Entry) error {
	_, err := b.do(ctx, http.MethodDelete, b.prefix+entry.Name, nil, nil)
	return err
}

func (b *bucket) List(ctx context.Context) (entries []Entry, err error) {
	query := url.Values{"list-type": {"2"}, "prefix": {b.prefix}, "max-keys": {"1000"}}
	for {
		var page struct {
			NextContinuationToken string
			Contents              []struct {
				Key          string
				Size         int64
				LastModified time.Time
			}
		}
		reply, err := b.do(ctx, http.MethodGet, "", query, nil)
		if err != nil {
			return nil, err
		}
		if err := xml.Unmarshal(reply, &page); err != nil {
			return nil, fmt.Errorf("%s gave a listing that is not S3's: %w", b, err)
		}
		for _, object := range page.Contents {
			if name := strings.TrimPrefix(object.Key, b.prefix); entryName().MatchString(name) {
				entries = append(entries, Entry{name, object.Size, object.LastModified})
			}
		}
		if page.NextContinuationToken == "" {
			return entries, nil
		}
		query.Set("continuation-token", page.NextContinuationToken)
	}
}
