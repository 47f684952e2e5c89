package llm

// A Provider is a server that runs models.
type Provider struct {
	BaseURL string `toml:"base_url"`
	// API is "chat", "responses" or "anthropic". Default: chat.
	API string `toml:"api"`
	// KeyEnv names the environment variable that holds the key. Default: no key is sent.
	KeyEnv string `toml:"key_env"`
	// Tools is false for a server without tool calling. Default: true.
	Tools *bool `toml:"tools"`
}

// A Price is in US dollars for a million tokens.
type Price struct {
	Input  float64 `toml:"input"`
	Output float64 `toml:"output"`
	// CacheRead and CacheWrite default to Input.
	CacheRead  *float64 `toml:"cache_read"`
	CacheWrite *float64 `toml:"cache_write"`
}
