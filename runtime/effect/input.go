package effect

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
	quickjson "github.com/segmentio/encoding/json"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Hash returns the fingerprint that the journal keeps of some content.
func Hash(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:12])
}

// Text decodes a file as an editor would show it: UTF-8, or UTF-16 after a byte order mark, without
// that mark and with CRLF as LF.
func Text(content []byte) string {
	// These decoders replace what they cannot read, so there is no error.
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), content)
	return strings.ReplaceAll(string(decoded), "\r\n", "\n")
}

// JSON encodes a value compactly, leaving <, > and & as they are.
func JSON(value any) (json.RawMessage, error) {
	// Prompts and answers are most of what a run encodes. For strings, this encoder gives the same bytes in a third of the time.
	switch value.(type) {
	case string, *string, *[]string:
		return quickjson.Append(nil, value, 0)
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), err
}

// NewFields returns the fields of a struct's JSON form.
func NewFields(value any) (Fields, error) {
	encoded, err := JSON(value)
	if err != nil {
		return nil, err
	}
	var fields Fields
	err = json.Unmarshal(encoded, &fields)
	return fields, err
}

// Decode is the reverse of [NewFields].
func (f Fields) Decode(into any) error {
	encoded, err := JSON(f)
	if err != nil {
		return err
	}
	return json.Unmarshal(encoded, into)
}

// Suggest returns ` (did you mean "x"?)` for the known name nearest to a mistyped one, or "" if none is near.
func Suggest(typed string, known []string) string {
	const longestName = 200
	if len(typed) > longestName {
		return ""
	}
	lower := strings.ToLower(typed)
	best, bestDistance := "", max(2, len([]rune(typed))/3)+1
	for _, name := range known {
		candidate := strings.ToLower(name)
		distance := levenshtein.ComputeDistance(lower, candidate)
		if len(lower) >= 3 && strings.Contains(candidate, lower) {
			distance = min(distance, 2)
		}
		if distance < bestDistance {
			best, bestDistance = name, distance
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf(" (did you mean %q?)", best)
}

// A Duration is written as milliseconds or as text such as "90s".
type Duration time.Duration

// UnmarshalText reads "1500", "1.5s" or "2d".
func (d *Duration) UnmarshalText(text []byte) error {
	written := strings.ToLower(strings.ReplaceAll(string(text), " ", ""))
	if ms, err := strconv.ParseFloat(written, 64); err == nil && ms >= 0 {
		*d = Duration(min(ms*float64(time.Millisecond), math.MaxInt64/2))
		return nil
	}
	if days, rest, found := strings.Cut(written, "d"); found {
		if count, err := strconv.ParseFloat(days, 64); err == nil {
			written = fmt.Sprintf("%fh%s", count*24, rest)
		}
	}
	parsed, err := time.ParseDuration(written)
	if err != nil || parsed < 0 {
		return fmt.Errorf("%q is not a duration: write milliseconds, or text such as 90s, 30m or 2h", text)
	}
	*d = Duration(parsed)
	return nil
}

// UnmarshalJSON reads a number or a string.
func (d *Duration) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	return d.UnmarshalText(bytes.Trim(data, `"`))
}

// MarshalJSON writes milliseconds.
func (d Duration) MarshalJSON() ([]byte, error) {
	return json.Marshal(float64(d) / float64(time.Millisecond))
}

func (d Duration) String() string { return time.Duration(d).String() }
