package cli

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/baton/baton/bindings/cache"
	"github.com/baton/baton/cmd/internal/config"
	"github.com/baton/baton/runtime/effect"
)

// settingFlags are the flags that shape a run. Each one given is an edit, so that a resume can apply
// them to the settings that its run had.
type settingFlags struct {
	edits []func(*config.Settings)
}

func (f *settingFlags) over(settings config.Settings) config.Settings {
	for _, edit := range f.edits {
		edit(&settings)
	}
	return settings
}

func (f *settingFlags) register(command *cobra.Command) {
	flags := command.Flags()
	addSetting(f, flags, "model", "the run's `MODEL`, as provider/model", func(text string) (string, error) { return text, nil },
		func(s *config.Settings, model string) { s.Model = model })
	addSetting(f, flags, "concurrency", "run `N` agents and commands at once (default 16)", parseWhole(1),
		func(s *config.Settings, n int64) { s.Concurrency = int(n) })
	addSetting(f, flags, "max-calls", "stop after `N` paid agent calls; 0 for no cap (default 1000)", parseWhole(0),
		func(s *config.Settings, n int64) { s.Caps.Calls = new(int(n)) })
	addSetting(f, flags, "max-tokens", "stop after `N` input and output tokens", parseWhole(0),
		func(s *config.Settings, n int64) { s.Caps.Tokens = &n })
	addSetting(f, flags, "max-cost", "stop after spending `USD`", parseDollars,
		func(s *config.Settings, dollars float64) { s.Caps.Cost = &dollars })
	addSetting(f, flags, "timeout", "stop an attempt after `TIME`, such as 30m", parseDuration,
		func(s *config.Settings, timeout effect.Duration) { s.Caps.Timeout = &timeout })
	addSetting(f, flags, "offline", "answer every agent with a stand-in; call no model", strconv.ParseBool,
		func(s *config.Settings, offline bool) { s.Offline = offline })
	addSetting(f, flags, "sandbox", "confine bash and exec to the workspace, without secrets or network", strconv.ParseBool,
		func(s *config.Settings, sandbox bool) { s.Sandbox = sandbox })
	addSetting(f, flags, "cache", "share answers with all runs through a `PLACE`: a folder, an http(s):// URL or s3://bucket/prefix", parseCachePlace,
		func(s *config.Settings, place config.CachePlace) { s.Cache, s.NoCache = place, false })
	addSetting(f, flags, "cache-read-only", "take answers from the cache, but add none", strconv.ParseBool,
		func(s *config.Settings, readOnly bool) { s.CacheReadOnly = readOnly })
	addSetting(f, flags, "no-cache", "ignore the cache", strconv.ParseBool, func(s *config.Settings, ignore bool) { s.NoCache = ignore })
	addSetting(f, flags, "batch", "send requests through the providers' batch APIs: half the price, within a day", strconv.ParseBool,
		func(s *config.Settings, batch bool) { s.Batch = batch })

	var allow []string
	addSetting(f, flags, "allow", "grant a `LIST` of permissions: write, exec, shell, web", func(text string) ([]string, error) {
		allow = append(allow, strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })...)
		return allow, nil
	}, func(s *config.Settings, allow []string) { s.Allow = allow })
	_ = command.RegisterFlagCompletionFunc("allow", cobra.FixedCompletions([]string{"write", "exec", "shell", "web"}, cobra.ShellCompDirectiveNoFileComp))
}

func addSetting[T any](f *settingFlags, flags *pflag.FlagSet, name, usage string, parse func(string) (T, error), set func(*config.Settings, T)) {
	define := flags.Func
	if _, isSwitch := any(*new(T)).(bool); isSwitch {
		define = flags.BoolFunc
	}
	define(name, usage, func(text string) error {
		value, err := parse(text)
		f.edits = append(f.edits, func(settings *config.Settings) { set(settings, value) })
		return err
	})
}

func parseWhole(least float64) func(string) (int64, error) {
	return func(text string) (int64, error) {
		n, err := strconv.ParseFloat(text, 64)
		if err != nil || n != math.Trunc(n) || n < least || n > 1<<53 {
			return 0, errors.New("write a whole number, " + strconv.Itoa(int(least)) + " or more")
		}
		return int64(n), nil
	}
}

func parseDollars(text string) (float64, error) {
	dollars, err := strconv.ParseFloat(strings.TrimPrefix(text, "$"), 64)
	if err != nil || !(dollars >= 0) || math.IsInf(dollars, 0) {
		return 0, errors.New("write an amount in US dollars, such as 2.50")
	}
	return dollars, nil
}

// parseAge also takes days.
func parseAge(text string) (time.Duration, error) {
	if days, err := strconv.ParseFloat(strings.TrimSuffix(text, "d"), 64); err == nil && strings.HasSuffix(text, "d") {
		text = fmt.Sprint(days*24, "h")
	}
	age, err := time.ParseDuration(text)
	if err != nil || age < 0 {
		return 0, errors.New("write a time with its unit, such as 12h or 30d")
	}
	return age, nil
}

// parseCachePlace makes a folder's path absolute, so that a resume finds it from anywhere.
func parseCachePlace(text string) (config.CachePlace, error) {
	if strings.TrimSpace(text) == "" {
		return "", errors.New("name a folder, an http(s):// URL or s3://bucket/prefix; --no-cache is for none")
	} else if cache.IsURL(text) {
		return config.CachePlace(text), nil
	}
	folder, err := cache.Open(text, cache.Config{})
	if err != nil {
		return "", err
	}
	return config.CachePlace(folder.String()), nil
}

func parseDuration(text string) (duration effect.Duration, err error) {
	err = duration.UnmarshalText([]byte(text))
	return duration, err
}
