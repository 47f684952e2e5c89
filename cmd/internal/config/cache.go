package config

import (
	"encoding/json"
	"net/url"

	"github.com/baton/baton/bindings/cache"
)

// A CachePlace is the value of --cache. A run stores it without the user, password and query of a URL.
type CachePlace string

// MarshalJSON implements [json.Marshaler].
func (c CachePlace) MarshalJSON() ([]byte, error) {
	if !cache.IsURL(string(c)) {
		return json.Marshal(string(c))
	}
	address, err := url.Parse(string(c))
	if err != nil {
		return json.Marshal("")
	}
	address.User, address.RawQuery = nil, ""
	return json.Marshal(address.String())
}

// Cache returns the store that the flag, the environment or baton.toml names, in that order, or nil.
func (p *Project) Cache(settings Settings) (cache.Store, error) {
	place := string(p.InEffect(settings).Cache)
	if place == "" || settings.NoCache {
		return nil, nil
	}
	return cache.Open(place, cache.Config{Dir: p.Root, Env: p.Env, ReadOnly: settings.CacheReadOnly || settings.DryRun})
}
