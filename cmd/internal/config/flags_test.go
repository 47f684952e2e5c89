package config

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/spf13/cobra"
)

func parsed(t *testing.T, base Settings, words ...string) Settings {
	t.Helper()
	var flags Flags
	command := &cobra.Command{}
	flags.DefineAll(command)
	if err := command.ParseFlags(words); err != nil {
		t.Fatal(err)
	}
	return flags.Over(base)
}

// stored has every key, as the releases so far have written them.
const stored = `{"model":"a/b","envModel":"c/d","keyModel":"e/f","offline":true,"concurrency":3,
	"caps":{"calls":0,"tokens":20000000,"cost":1.5,"timeout":"1m30s"},"allow":["write","web"],"sandbox":true,"batch":true,
	"cache":"https://cache.test/a","cacheReadOnly":true,"noCache":true,"base":".","url":"https://baton.test","remote":{"temporal":"host:1"},"roleRules":2,"families":{"opus":"g"}}`

func TestARunKeepsEverySetting(t *testing.T) {
	var loaded, again Settings
	if err := json.Unmarshal([]byte(stored), &loaded); err != nil {
		t.Fatal(err)
	}
	for field, value := range reflect.ValueOf(loaded).Fields() {
		if value.IsZero() != (field.Name == "DryRun" || field.Name == "Workspace") {
			t.Errorf("%s is %v", field.Name, value)
		}
	}
	written, _ := json.Marshal(loaded)
	if err := json.Unmarshal(written, &again); err != nil || !reflect.DeepEqual(again, loaded) {
		t.Errorf("%s is read back as %+v: %v", written, again, err)
	}
}

func TestAChildProcessGetsEveryFlag(t *testing.T) {
	given := parsed(t, Settings{}, "--model=a/b", "--offline", "--concurrency=3", "--max-calls=0", "--max-tokens=2e7", "--max-cost=$1.50", "--timeout=90s",
		"--allow=write", "--allow=web shell", "--sandbox", "--batch", "--cache=https://u:p@cache.test/a", "--cache-read-only", "--no-cache")
	if got := parsed(t, Settings{}, given.AsFlags()...); !reflect.DeepEqual(got, given) || len(got.Allow) != 3 {
		t.Errorf("%q gives %+v", given.AsFlags(), got)
	}
	if got := parsed(t, given, Settings{}.AsFlags()...); got.Offline || got.Sandbox || len(got.Allow) > 0 {
		t.Errorf("a resumed child keeps %+v", got)
	}
}

func TestNamingACacheUndoesNoCache(t *testing.T) {
	if parsed(t, Settings{NoCache: true}, "--cache=https://cache.test").NoCache {
		t.Error("the cache is ignored")
	}
}
