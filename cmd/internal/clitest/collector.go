//go:build unix

package clitest

import (
	"fmt"
	"path/filepath"
	"testing"
)

// StartCollector starts the OpenTelemetry Collector that .ci/collector builds. It takes OTLP over HTTP, and writes
// each request to a file as a line of JSON.
func StartCollector(t testing.TB) (s *Server, file string) {
	program := Tool(t, "otelcol")
	s = newServer(t, freePorts(t, 1)[0])
	file = filepath.Join(s.home, "traces.jsonl")
	s.argv = []string{program, "--config", "file:" + s.write("config.yaml", fmt.Sprintf(`
receivers: {otlp: {protocols: {http: {endpoint: "127.0.0.1:%s"}}}}
exporters: {file: {path: %q, flush_interval: 10ms}}
service: {pipelines: {traces: {receivers: [otlp], exporters: [file]}}}
`, s.port, file))}
	s.portIsEnough = true
	return s.Start(), file
}
