package repeats

import "testing"

func TestFirst(t *testing.T) {
	for _, c := range []struct {
		earlier, now string
		repeats      bool
	}{
		{"The intro is too long.", "the INTRO is too long!!", true},
		{"The intro is too long", "Intro is still far too long", true},
		{"Missing error handling in parse()", "Error handling is missing in parse", true},
		{"The claim lacks a source", "Claims lack sources", true},
		{"The summary does not mention the budget overrun in March", "The summary does not cover the budget overrun in March", true},
		{"결론에 근거가 부족합니다.", "여전히 결론의 근거가 부족함", true},
		{"출처가 누락 되었습니다", "출처가 누락되었습니다!", true},
		{"結論の根拠が不足しています。", "結論の根拠がまだ不足しています", true},
		{"Не хватает источников", "не хватает источника", true},
		{"No tests for the parser", "No docs for the parser", false},
		{"Typo on line 10 of the quarterly report summary", "Typo on line 42 of the quarterly report summary", false},
		{"Section B lacks a source", "Section C lacks a source", false},
		{"issue 1", "issue 2", false},
		{"결론에 근거가 부족합니다", "서론에 근거가 부족합니다", false},
		{"제목이 너무 깁니다", "출처가 없습니다", false},
		{"标题太长", "缺少来源", false},
		{"Too long", "The long table of prices has no units or dates", false},
	} {
		if _, repeats := First([]string{c.now}, []string{"unrelated", c.earlier}); repeats != c.repeats {
			t.Errorf("%q after %q: repeats = %v", c.now, c.earlier, repeats)
		}
	}
}
