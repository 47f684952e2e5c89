package eval

import (
	"encoding/xml"
	"fmt"

	"github.com/baton/baton/cmd/internal/plain"
)

type junitCounts struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
}

type junitSuite struct {
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Time    string        `xml:"time,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Output  string        `xml:"system-out"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// junitText keeps a text far below the 10 MB at which common parsers refuse one, and free of terminal escapes.
func junitText(text string) string { return plain.Text(fmt.Sprintf("%.20000s", text)) }

// JUnit returns a report in XML. It has a suite for each model, with a test for each trial. A trial without a verdict is an error.
func (r Report) JUnit() ([]byte, error) {
	document := struct {
		XMLName xml.Name `xml:"testsuites"`
		junitCounts
		Suites []junitSuite `xml:"testsuite"`
	}{junitCounts: junitCounts{Name: junitText(r.Workflow)}}
	grid := r.Grid()
	for m, model := range grid.Models {
		suite := junitSuite{junitCounts: junitCounts{Name: document.Name}}
		if model != "" {
			suite.Name += " on " + junitText(model)
		}
		for _, row := range grid.Rows {
			for _, result := range row[m] {
				suite.add(result)
			}
		}
		document.Tests, document.Failures, document.Errors = document.Tests+suite.Tests, document.Failures+suite.Failures, document.Errors+suite.Errors
		document.Suites = append(document.Suites, suite)
	}
	text, err := xml.MarshalIndent(document, "", "  ")
	return fmt.Appendf(nil, "%s%s\n", xml.Header, text), err
}

func (s *junitSuite) add(result Result) {
	test := junitCase{Name: fmt.Sprint(result.Number, " ", result.Title()), Class: s.Name, Time: fmt.Sprintf("%.3f", result.Seconds)}
	if result.Repeat > 0 {
		test.Name += fmt.Sprintf(" (repeat %d)", result.Repeat)
	}
	if test.Output = junitText(plain.Value(result.Result)); result.Run != "" {
		test.Output = "run " + result.Run + "\n" + test.Output
	}
	problem := &junitProblem{plain.Line(result.Reason, 300), junitText(result.Reason)}
	switch result.Verdict {
	case Failed:
		test.Failure, s.Failures = problem, s.Failures+1
	case Errored, Unfinished:
		test.Error, s.Errors = problem, s.Errors+1
	case Passed:
	}
	s.Tests, s.Cases = s.Tests+1, append(s.Cases, test)
}
