package config

import (
	"errors"
	"fmt"
	"math"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/baton/baton/runtime/effect"
)

// Budget is the [budget] table, in US dollars.
type Budget struct {
	Day   *float64 `toml:"day"`
	Month *float64 `toml:"month"`
}

// Amounts returns the budget as an engine takes it.
func (b Budget) Amounts() (amounts effect.Budget) {
	if b.Day != nil {
		amounts.Day = *b.Day
	}
	if b.Month != nil {
		amounts.Month = *b.Month
	}
	return amounts
}

// Notify is the [notify] table.
type Notify struct {
	URL string `toml:"url"`
	// On is nil for the default.
	On *[]string `toml:"on"`
}

// noticeEvents are the values of notify.on. All but the last are the default.
var noticeEvents = []string{"waiting", "failed", "stopped", "incomplete", "done"}

// Wants reports whether an event is posted.
func (n Notify) Wants(event effect.Status) bool {
	on := noticeEvents[:len(noticeEvents)-1]
	if n.On != nil {
		on = *n.On
	}
	return n.URL != "" && slices.ContainsFunc(on, func(name string) bool { return strings.EqualFold(name, string(event)) })
}

// A Schedule is one [[schedule]] table.
type Schedule struct {
	Workflow string `toml:"workflow"`
	Cron     string `toml:"cron"`
	Timezone string `toml:"timezone"`
	Args     any    `toml:"args"`
}

// A Webhook is one [[webhook]] table.
type Webhook struct {
	Name     string `toml:"name"`
	Workflow string `toml:"workflow"`
	Secret   string `toml:"secret"`
}

// checkUnattended checks what every run heeds. A mistake in a schedule or a webhook stops only serve.
func (f File) checkUnattended() error {
	for name, amount := range map[string]*float64{"day": f.Budget.Day, "month": f.Budget.Month} {
		if amount != nil && (!(*amount > 0) || math.IsInf(*amount, 0)) {
			return fmt.Errorf("budget.%s must be more than 0; leave it out for no budget", name)
		}
	}
	if _, err := f.KeepFor(); err != nil {
		return err
	}
	if f.Notify.On == nil {
		return nil
	}
	for _, event := range *f.Notify.On {
		if !slices.Contains(noticeEvents, strings.ToLower(event)) {
			return fmt.Errorf("notify.on has the unknown event %q%s; the events are %s", event, effect.Suggest(event, noticeEvents), strings.Join(noticeEvents, ", "))
		}
	}
	if f.Notify.URL == "" {
		return errors.New(`[notify] needs a url, such as "$SLACK_WEBHOOK"`)
	}
	return nil
}

// KeepFor returns how long ended runs are kept, or 0 for ever.
func (f File) KeepFor() (time.Duration, error) {
	if f.Keep == "" {
		return 0, nil
	}
	age, err := ParseAge(f.Keep)
	if err != nil || age == 0 {
		return 0, fmt.Errorf(`keep cannot be %q; write a time with its unit, such as "30d", or leave it out to keep every run`, f.Keep)
	}
	return age, nil
}

// ParseAge reads a time that has a unit, which may be days.
func ParseAge(text string) (time.Duration, error) {
	var age effect.Duration
	number, noNumber := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if noNumber == nil && number != 0 || age.UnmarshalText([]byte(text)) != nil {
		return 0, errors.New("write a time with its unit, such as 12h or 30d")
	}
	return time.Duration(age), nil
}

// credentials returns the settings whose values must reach neither a journal nor a command.
func (f File) credentials() []string {
	settings := []string{f.Notify.URL}
	for _, webhook := range f.Webhooks {
		settings = append(settings, webhook.Secret)
	}
	return settings
}

// Expand replaces each $NAME in a setting. The error names one that is not set.
func (p *Project) Expand(setting string) (value string, err error) {
	value = os.Expand(setting, func(name string) string {
		if name == "$" {
			return name
		}
		found := strings.TrimSpace(p.Getenv(name))
		if found == "" {
			err = fmt.Errorf("$%s is not set; put it in the environment or in .env", name)
		}
		return found
	})
	return value, err
}

// NoticeURL returns where notices go, or "". The error never quotes it, since it is a secret.
func (p *Project) NoticeURL() (string, error) {
	address, err := p.Expand(p.File.Notify.URL)
	if err != nil {
		return "", fmt.Errorf("notify.url: %w", err)
	}
	if address != "" && !isWebAddress(address) {
		return "", errors.New("notify.url must start with https:// or http://")
	}
	return address, nil
}

func isWebAddress(text string) bool {
	address, err := url.Parse(text)
	return err == nil && address.Hostname() != "" && (address.Scheme == "http" || address.Scheme == "https")
}

func parseServerURL(text string) (string, error) {
	if !isWebAddress(text) || regexp.MustCompile(`[\s<>|?#@]`).MatchString(text) {
		return "", errors.New("write the address at which people reach baton serve, such as https://baton.example.com")
	}
	return strings.TrimRight(text, "/"), nil
}

// PageOf returns the link to a run's page, or "" without --url.
func (s Settings) PageOf(run string) string {
	if s.URL == "" || run == "" {
		return ""
	}
	return s.URL + "/#/runs/" + run
}
