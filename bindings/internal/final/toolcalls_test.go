package final_test

import (
	"testing"

	"github.com/baton/baton/bindings/internal/final"
)

func TestWrittenToolCall(t *testing.T) {
	for reply, want := range map[string]bool{
		"<tool_call><function=write><parameter=path>a</parameter></function></tool_call>":    true,
		"I will save it.<tool_call>\n{\"name\": \"write\", \"arguments\": {}}\n</tool_call>": true,
		"<tool_call>save_file\n<arg_key>path</arg_key>":                                      true,
		`<function=write>{"path":"a"}</function>`:                                            true,
		"<minimax:tool_call>\n<invoke name=\"write\">":                                       true,
		`<｜DSML｜invoke name="write">`:                                                        true,
		"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>write":                                       true,
		"<|tool_calls_section_begin|><|tool_call_begin|>functions.write:0":                   true,
		`[TOOL_CALLS] [{"name":"write"}]`:                                                    true,
		`<|python_tag|>{"name":"write"}`:                                                     true,
		`<|channel|>commentary to=functions.write <|message|>{}`:                             true,
		`{"name":"write","parameters":{"path":"a"}}`:                                         true,
		"Saving:\n{\"name\":\"write\",\"arguments\":{}}":                                     true,
		"```json\n[{\"function\":{\"name\":\"write\",\"arguments\":\"{}\"}}]\n```":           true,
		"Now:\n```tool_code\nwrite(path='a')\n```":                                           true,
		`[write(path="a")]`:                 true,
		"<write>\n<path>a</path>\n</write>": true,

		"Qwen emits:\n```xml\n<tool_call><function=write>\n```": false,
		"The parser looks for `<tool_call>write` and stops.":    false,
		"<tool_call> is the tag that Hermes models write.":      false,
		"> <tool_call>write":               false,
		`{"name":"Ada","arguments":["a"]}`: false,
		`{"name":"write"}`:                 false,
		"write(2) is a system call":        false,
		"":                                 false,
	} {
		if got := final.WrittenToolCall(reply, []string{"read", "write"}); got != want {
			t.Errorf("%q: got %v", reply, got)
		}
	}
}

func TestSplitThinking(t *testing.T) {
	const quoted = "It ends with:\n```\n</think>\n```\nThat is all."
	for reply, want := range map[string]string{
		"<think>a</think>b": "b", "a\n</think>\n\nb": "b", "[THINK]a[/THINK]b": "b", "<think>never closed": "",
		quoted: quoted, "<think>a</think>\n" + quoted: quoted, "~~~\n</think>\n~~~": "~~~\n</think>\n~~~",
	} {
		if _, got := final.SplitThinking(reply); got != want {
			t.Errorf("%q: got %q", reply, got)
		}
	}
}
