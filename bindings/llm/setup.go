package llm

// TrySetUp ends the message of an error that comes from how a provider is set up.
func TrySetUp(model string) string {
	return "; `baton check --live --model " + model + "` tries the set-up"
}
