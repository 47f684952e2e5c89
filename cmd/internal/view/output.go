package view

import "strings"

// Printed returns what a command that failed wrote on "stdout" or "stderr", unless its failure's message has all of that.
func (c *Call) Printed(stream string) string {
	if c.Failure == nil {
		return ""
	}
	text, _ := c.Failure.Details[stream].(string)
	if strings.Contains(c.Failure.Message, strings.TrimSpace(text)) {
		return ""
	}
	return text
}

// PrintedLast returns the end of [Call.Printed] for stdout, where test runners give their reasons. A failure's
// message has the end of stderr.
func (c *Call) PrintedLast() string {
	const most = 2000
	text := strings.TrimSpace(c.Printed("stdout"))
	if len(text) > most {
		text = strings.ToValidUTF8(text[len(text)-most:], "")
		if strings.HasSuffix(c.Failure.Message, text) {
			return ""
		}
		return "…" + text
	}
	return text
}
