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
	// Headers go with each request. Default: none. It is a pointer so that providers can be compared.
	Headers *Headers `toml:"headers"`
	// Concurrency is the most requests that a run has open at once. Default: no limit of its own.
	Concurrency int `toml:"concurrency"`
	// Context is the context window of its models, in tokens. Default: what the server or the catalogue says.
	Context int64 `toml:"context"`
	// Grammar says whether the server can hold a reply to a JSON Schema. Default: true for llama.cpp and Ollama.
	Grammar *bool `toml:"grammar"`
	// Vision says whether its models see images and PDFs. Default: what the server says, or else true.
	Vision *bool `toml:"vision"`
	// Search says whether the server can search the web. Default: true at Anthropic's and OpenAI's own addresses.
	Search *bool `toml:"search"`
	// Batch says whether it has the batch API that goes with API. Default: true for anthropic and openai, false for
	// the other built-in providers, and for any other, true until its server shows otherwise.
	Batch *bool `toml:"batch"`
}

// Headers map names to values, in which $NAME is a variable of the environment.
type Headers map[string]string

// A Price is in US dollars for a million tokens. What it leaves out is taken from the built-in price, so a model
// without one needs both Input and Output.
type Price struct {
	Input  *float64 `toml:"input"`
	Output *float64 `toml:"output"`
	// CacheRead and CacheWrite default to Input, if that is given.
	CacheRead  *float64 `toml:"cache_read"`
	CacheWrite *float64 `toml:"cache_write"`
	// Search is for a thousand web searches by the provider. Default: 10.
	Search *float64 `toml:"search"`
	// Batch is the share of these prices that a request in a batch pays. Default: 0.5.
	Batch *float64 `toml:"batch"`
}
