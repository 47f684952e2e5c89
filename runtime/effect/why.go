package effect

// The values of [Event.Why] that programs act on. Journals hold them.
const (
	// WhyNew is for a call that no earlier attempt has begun, so that it does not run again but for the first time.
	WhyNew = "new"
	// WhyRedo is for a result that is retired to get a fresh one.
	WhyRedo = "--redo"
)
