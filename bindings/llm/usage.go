package llm

// Usage is what a server reported for one request. It is zero if the server did not say.
type Usage struct {
	// Input counts every prompt token, CacheRead and CacheWrite among them.
	Input, Output         int64
	CacheRead, CacheWrite int64
	// CacheWriteLong is the part of CacheWrite that is kept for an hour, at a higher rate.
	CacheWriteLong int64
	// Searches counts the web searches that the server made, which are charged besides the tokens.
	Searches int64
	// Tier is the class of service that answered, such as priority or flex, in lower case.
	Tier string
	// InUS says that the request was held to the United States, which costs more.
	InUS bool
	// Cost is the whole charge, where the server states it. InDollars says that the reply shows it to be in US dollars.
	Cost      *float64
	InDollars bool
	// Fees is the part of Cost that is not for tokens.
	Fees float64
	// Itemised says that the server broke the input down, even if into nothing.
	Itemised bool
}
