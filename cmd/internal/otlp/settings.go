package otlp

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// settings are what OpenTelemetry's variables say.
type settings struct {
	// url is empty if no span is sent. prints says that spans are written to the console.
	url    string
	prints bool
	// unusable is set if an exporter is named that baton does not have.
	unusable error

	header       http.Header
	encoding     encoding
	resource     Attributes
	closeTimeout time.Duration
	// longestValue is the most characters of an attribute, or 0 for any number.
	longestValue int
}

// Wanted reports whether the variables ask for traces.
func Wanted(getenv func(string) string) bool {
	var s settings
	s.chooseExporters(getenv)
	return s.url != "" || s.prints || s.unusable != nil
}

// chooseExporters departs from the specification in one thing: with no variable set, nothing is sent to its default address.
func (s *settings) chooseExporters(getenv func(string) string) {
	value := func(name string) string { return strings.TrimSpace(getenv(name)) }
	if strings.EqualFold(value("OTEL_SDK_DISABLED"), "true") {
		return
	}
	given := value("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
	if base := value("OTEL_EXPORTER_OTLP_ENDPOINT"); base != "" {
		given = cmp.Or(given, strings.TrimRight(base, "/")+"/v1/traces")
	}
	named := strings.FieldsFunc(strings.ToLower(value("OTEL_TRACES_EXPORTER")), func(r rune) bool { return r == ',' || r == ' ' })
	if len(named) == 0 {
		s.url = given
	}
	for _, name := range named {
		switch name {
		case "otlp":
			s.url = cmp.Or(given, "http://localhost:4318/v1/traces")
		case "console", "logging", "otlp/stdout":
			s.prints = true
		case "none":
		default:
			s.unusable = fmt.Errorf("OTEL_TRACES_EXPORTER names %s, and baton has only otlp, console and none", name)
		}
	}
}

// Setting returns the value of one of the exporter's variables, whose form for traces beats the general one.
func Setting(getenv func(string) string, name string) string {
	return strings.TrimSpace(cmp.Or(getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), getenv("OTEL_EXPORTER_OTLP_"+name)))
}

func readSettings(getenv func(string) string) settings {
	s := settings{header: http.Header{}, encoding: asJSON, closeTimeout: defaultCloseTimeout, resource: Attributes{"service.name": "baton"}}
	s.chooseExporters(getenv)
	if strings.EqualFold(Setting(getenv, "PROTOCOL"), "http/protobuf") {
		s.encoding = asProtobuf
	}
	s.header.Set("Content-Type", s.encoding.contentType)
	if strings.EqualFold(Setting(getenv, "COMPRESSION"), "gzip") {
		s.header.Set("Content-Encoding", "gzip")
	}
	eachPair(Setting(getenv, "HEADERS"), s.header.Set)
	eachPair(getenv("OTEL_RESOURCE_ATTRIBUTES"), func(key, value string) { s.resource[key] = value })
	if name := getenv("OTEL_SERVICE_NAME"); name != "" {
		s.resource["service.name"] = name
	}
	if milliseconds, _ := strconv.Atoi(Setting(getenv, "TIMEOUT")); milliseconds > 0 {
		s.closeTimeout = time.Duration(milliseconds) * time.Millisecond
	}
	// What is no number sets no limit.
	s.longestValue, _ = strconv.Atoi(cmp.Or(getenv("OTEL_SPAN_ATTRIBUTE_VALUE_LENGTH_LIMIT"), getenv("OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT")))
	return s
}

// eachPair reads a list such as a=1,b=two%20words.
func eachPair(list string, visit func(key, value string)) {
	for pair := range strings.SplitSeq(list, ",") {
		if key, value, ok := strings.Cut(pair, "="); ok {
			decoded, _ := url.PathUnescape(value)
			visit(strings.TrimSpace(key), strings.TrimSpace(cmp.Or(decoded, value)))
		}
	}
}
