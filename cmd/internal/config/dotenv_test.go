package config

import (
	"slices"
	"strings"
	"testing"
)

func testEnvironment(name string) (string, bool) {
	value, set := map[string]string{"HOME": "/home/me", "EMPTY": ""}[name]
	return value, set
}

func TestDotEnvValues(t *testing.T) {
	for text, want := range map[string]string{
		`X=ab$9Zcd`: `ab$9Zcd`, `X=pa$word`: `pa$word`, `X=pa$$HOME`: `pa$$HOME`, `X=$2b$10$abc$`: `$2b$10$abc$`, `X=${`: `${`, `X=$(date)`: `$(date)`,
		`X=${HOME}/cache`: `/home/me/cache`, `X="$HOME/a b"`: `/home/me/a b`, `X='$HOME'`: `$HOME`, `X=\$HOME`: `$HOME`, `X=a${UNSET}b`: `ab`,
		"a=1\nX=$a${a}": `11`, "HOME=other\nX=$HOME": `/home/me`, `X=${UNSET:?set it}`: ``,
		`X=${UNSET:-${HOME}/x}`: `/home/me/x`, `X=${EMPTY:-a}${EMPTY-b}${HOME:+c}${UNSET+d}`: `ac`,
		`X=  # optional`: ``, `X=# optional`: ``, "X=\t#optional": ``, `X="" # optional`: ``, "X=\n": ``,
		`X=a # b # c`: `a`, `X=a#b`: `a#b`, `X=#fff`: `#fff`, `X="a # b" # "c"`: `a # b`,
		`export X = a b `: `a b`, `X: a`: `a`, `X=a=b:c`: `a=b:c`, "X=first\rX=한글\r": `한글`, "my-name.a[0]=1\nBARE\n  # comment\n\nX=1": `1`,
		"X=\"a\nb\"": "a\nb", "X='a\nY=b'": "a\nY=b", "X=`it's \"a\"\nb`": "it's \"a\"\nb", `X="a\nb\"\\"`: "a\nb\"\\", `X='it\'s'`: `it's`,
		`X=C:\new\dir`: `C:\new\dir`, `X="C:\Users\me\"`: `C:\Users\me\`, `X={"a": "b"}`: `{"a": "b"}`, `X=it's`: `it's`,
	} {
		env, warnings := parseDotEnv(text, testEnvironment)
		if len(env) == 0 || env[len(env)-1] != "X="+want || warnings != nil {
			t.Errorf("%q gave %q and %q, want X=%s", text, env, warnings, want)
		}
	}
}

func TestABadLineOfDotEnvSpoilsNoOther(t *testing.T) {
	env, warnings := parseDotEnv("A='1\n2'\n// private\nB=\"private\nC=\"3\"\nD=\x00\nsource private", testEnvironment)
	if want := []string{"A=1\n2", `B="private`, "C=3"}; !slices.Equal(env, want) {
		t.Errorf("got %q, want %q", env, want)
	}
	var places []string
	for _, warning := range warnings {
		places = append(places, strings.Fields(warning)[0])
	}
	if !slices.Equal(places, []string{".env:3", ".env:4", ".env:6", ".env:7"}) || strings.Contains(strings.Join(warnings, ""), "private") {
		t.Errorf("got the warnings %q", warnings)
	}
}

func TestDotEnvValuesCannotGrowWithoutBound(t *testing.T) {
	env, warnings := parseDotEnv("A=x\n"+strings.Repeat("A=$A$A$A$A\n", 40), testEnvironment)
	if len(env) != 11 || len(warnings) != 30 {
		t.Errorf("got %d values and %d warnings", len(env), len(warnings))
	}
}
