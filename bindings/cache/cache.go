// Package cache has the stores for runtime.Config.Cache: a folder, an HTTP server, and S3.
//
// Each keeps an entry at ac/KEY, as Bazel's HTTP caches do, so one store can be copied to or served as another.
package cache

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/baton/baton/bindings/internal/process"
	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/lazy"
)

// TokenName is the variable that holds the bearer token for an HTTP store.
const TokenName = "BATON_CACHE_TOKEN"

const entriesDir = "ac"

var (
	entryName = lazy.Regexp(`^[0-9a-f]{64}$`)
	urlScheme = lazy.Regexp(`^[A-Za-z][A-Za-z0-9+.-]+://`)
)

// A Store is a cache that can be looked after. Its String names it without any password.
type Store interface {
	effect.Cache
	fmt.Stringer
	// List returns every entry.
	List(ctx context.Context) ([]Entry, error)
	// Delete removes an entry that List gave, unless it is gone already.
	Delete(ctx context.Context, entry Entry) error
}

// An Entry describes what is stored under one key.
type Entry struct {
	Name string
	Size int64
	// Used is when it was last written or, in a folder and to within an hour, read.
	Used time.Time
}

// Config holds what a store needs besides its place.
type Config struct {
	// Dir is the folder that a relative path starts from. Default: the current one.
	Dir string
	// Env is the environment, as KEY=value, with the token, the AWS settings and any proxy. Default: the process's own.
	Env []string
	// ReadOnly keeps a read from marking an entry as used.
	ReadOnly bool
}

// IsURL reports whether a place is anything but a folder.
func IsURL(place string) bool { return urlScheme().MatchString(place) }

// Open returns the store at a place: a folder, an http or https URL, or s3://bucket/prefix. It reads and sends nothing.
func Open(place string, config Config) (Store, error) {
	if config.Env == nil {
		config.Env = os.Environ()
	}
	if !IsURL(place) {
		return openFolder(place, config)
	}
	address, err := url.Parse(place)
	if err != nil || address.Host == "" {
		// The parser's error would quote a password.
		return nil, errors.New("the cache's URL cannot be read; write it like https://host/path or s3://bucket/prefix")
	}
	switch address.Scheme {
	case "http", "https":
		return openHTTP(address, config), nil
	case "s3":
		return openS3(address, config), nil
	}
	return nil, fmt.Errorf("a cache cannot be at a %s:// URL; give a folder, an http(s):// URL or s3://bucket/prefix", address.Scheme)
}

func (c Config) getenv(name string) string {
	value, _ := process.Getenv(c.Env, name)
	return strings.TrimSpace(value)
}

func openFolder(path string, config Config) (Store, error) {
	if rest, ok := strings.CutPrefix(filepath.ToSlash(path)+"/", "~/"); ok {
		home, err := os.UserHomeDir()
		if err != nil {
			return nil, fmt.Errorf("the cache %s cannot be found: %w", path, err)
		}
		path = filepath.Join(home, rest)
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(config.Dir, path)
	}
	path, err := filepath.Abs(path)
	return &folder{dir: filepath.Join(path, entriesDir), readOnly: config.ReadOnly}, err
}
