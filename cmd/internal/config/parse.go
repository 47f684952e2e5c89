package config

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/baton/baton/bindings"
	"github.com/baton/baton/bindings/cache"
	"github.com/baton/baton/runtime/effect"
)

// optional is for a flag whose zero differs from its absence.
func optional[T any](parse func(string) (T, error)) func(string) (*T, error) {
	return func(text string) (*T, error) {
		value, err := parse(text)
		return &value, err
	}
}

func parseText(text string) (string, error) { return text, nil }

func parseList(text string) (items []string, err error) {
	return append(items, bindings.SplitAllow(text)...), nil
}

func parseWhole[T int | int64](least float64) func(string) (T, error) {
	return func(text string) (T, error) {
		n, err := strconv.ParseFloat(text, 64)
		if err != nil || n != math.Trunc(n) || n < least || n > 1<<53 {
			return 0, errors.New("write a whole number, " + strconv.Itoa(int(least)) + " or more")
		}
		return T(n), nil
	}
}

func parseDollars(text string) (float64, error) {
	dollars, err := strconv.ParseFloat(strings.TrimPrefix(text, "$"), 64)
	if err != nil || !(dollars >= 0) || math.IsInf(dollars, 0) {
		return 0, errors.New("write an amount in US dollars, such as 2.50")
	}
	return dollars, nil
}

// ParseCachePlace makes a folder's path absolute, so that a resume finds it from anywhere.
func ParseCachePlace(text string) (CachePlace, error) {
	if strings.TrimSpace(text) == "" {
		return "", errors.New("name a folder, an http(s):// URL or s3://bucket/prefix; --no-cache is for none")
	} else if cache.IsURL(text) {
		return CachePlace(text), nil
	}
	folder, err := cache.Open(text, cache.Config{})
	if err != nil {
		return "", err
	}
	return CachePlace(folder.String()), nil
}

func parseDuration(text string) (duration effect.Duration, err error) {
	err = duration.UnmarshalText([]byte(text))
	return duration, err
}
