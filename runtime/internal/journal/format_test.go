package journal

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/baton/baton/runtime/effect"
)

var (
	oddTexts  = []string{"", "a", "한글 😀", "<&>\u2028", "\x00\b\f\n\x7f\"\\", "cut \xe2\x82", strings.Repeat("long ", 40)}
	oddValues = []string{`null`, `"\ud83d"`, `1873456789012345681`, `{"a":[1,{}],"b":"\n"}`, `"<한글>"`}
)

// fill gives a value and all that it holds random content, and leaves some parts zero.
func fill(random *rand.Rand, value reflect.Value) {
	if !value.CanSet() || random.IntN(4) == 0 {
		return
	}
	filled := func(kind reflect.Type) reflect.Value {
		part := reflect.New(kind).Elem()
		fill(random, part)
		return part
	}
	switch kind := value.Kind(); {
	case value.Type() == reflect.TypeFor[json.RawMessage]():
		value.SetBytes([]byte(oddValues[random.IntN(len(oddValues))]))
	case kind == reflect.String:
		value.SetString(oddTexts[random.IntN(len(oddTexts))])
	case kind == reflect.Bool:
		value.SetBool(true)
	case value.CanInt():
		value.SetInt(random.Int64N(1<<50) - 1<<20)
	case value.CanFloat():
		value.SetFloat(random.ExpFloat64() / float64(random.IntN(1e9)+1))
	case kind == reflect.Pointer:
		value.Set(filled(value.Type().Elem()).Addr())
	case kind == reflect.Slice:
		value.Set(reflect.Append(value, filled(value.Type().Elem())))
	case kind == reflect.Map:
		value.Set(reflect.MakeMap(value.Type()))
		value.SetMapIndex(filled(value.Type().Key()), filled(value.Type().Elem()))
	case kind == reflect.Struct:
		for _, field := range value.Fields() {
			fill(random, field)
		}
	}
}

// Earlier releases and other programs read and write journals with other codecs.
func TestEveryFieldIsCodedAsEncodingJSONCodesIt(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		var made, want, written, read Entry
		fill(random, reflect.ValueOf(&made).Elem())
		standard, err := json.Marshal(&made)
		check(t, err)
		check(t, json.Unmarshal(standard, &want))
		check(t, read.decode(standard))

		var line bytes.Buffer
		check(t, (&storedEntry{Entry: made}).appendTo(&line))
		var loose any
		check(t, json.Unmarshal(line.Bytes(), &written))
		check(t, json.Unmarshal(line.Bytes(), &loose))
		again, err := json.Marshal(&written)
		check(t, err)
		wantAgain, err := json.Marshal(&want)
		check(t, err)
		if !reflect.DeepEqual(read, want) || string(again) != string(wantAgain) {
			t.Fatalf("encoding/json wrote\n%s\nwhich was read as\n%+v\nand the journal wrote\n%s", standard, read, line.Bytes())
		}
		if _, hasSite := loose.(map[string]any)["site"]; hasSite != (made.Site != effect.Position{}) {
			t.Fatalf("the site %+v was written as %s", made.Site, line.Bytes())
		}
	}
}

func TestARawValueOfSeveralLinesTakesOne(t *testing.T) {
	content, offsets := write(t, effect.Event{Type: effect.EventQueued, Request: effect.Fields{"input": json.RawMessage("[\n1,\n2]\n")}})
	reader, err := OpenReader(folderWith(t, content))
	check(t, err)
	defer func() { check(t, reader.Close()) }()
	event, err := reader.At(offsets[0])
	check(t, err)
	if got := string(event.Request["input"]); got != "[1,2]" {
		t.Errorf("the value came back as %q", got)
	}
}
