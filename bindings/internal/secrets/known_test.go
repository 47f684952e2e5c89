package secrets

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const madeUp = "Zq7Lm2Xv9Kt4Rb8Nw3Hd"

func names(env []string) string {
	var all []string
	for _, entry := range env {
		name, _, _ := strings.Cut(entry, "=")
		all = append(all, name)
	}
	return strings.Join(all, " ")
}

func TestWhichVariablesAreBlankedAndWithheld(t *testing.T) {
	for entry, withheld := range map[string]bool{
		"MODEL_KEY=%":                                   true,
		"BATON_TOKEN=%":                                 true,
		"BATON_CACHE=https://ci:%@cache.test/a":         true,
		"OPENAI_BASE_URL=https://llm.test/v1?code=%":    true,
		"ANTHROPIC_BASE_URL=https://%@llm.test":         true,
		"OPENAI_CUSTOM_HEADERS=A: b\nX-Key: Bearer %":   true,
		"OTEL_EXPORTER_OTLP_HEADERS=a=b,x-some-team=%":  true,
		"TEMPORAL_GRPC_META_AUTHORIZATION=Bearer %":     true,
		"HTTPS_PROXY=http://me:%@proxy.test":            false,
		"AWS_SECRET_ACCESS_KEY=%":                       false,
		"GH_TOKEN=%":                                    false,
		"PGPASSWORD=%":                                  false,
		"DATABASE_URL=postgres://app:%@db.test/app":     false,
		"CHAT_WEBHOOK_URL=https://chat.test/hooks/T1/%": false,
		`ACCOUNT={"private_key": "%"}`:                  false,
	} {
		k := Collect(Sources{Env: []string{strings.Replace(entry, "%", madeUp, 1)}, ModelKeys: []string{"MODEL_KEY"}})
		if !slices.Equal(k.Values, []string{madeUp}) || (len(k.Env(Command)) == 0) != withheld {
			t.Errorf("%s: blanks %q, and commands get %q", entry, k.Values, k.Env(Command))
		}
	}
}

func TestOrdinaryValuesAreLeft(t *testing.T) {
	env := []string{
		"POSTGRES_PASSWORD=postgres", "DATABASE_URL=postgres://postgres:postgres@db/app", "GIT_AUTHOR_EMAIL=someone1@example.invalid",
		"PWD=/home/someone/project-2", "SSH_AUTH_SOCK=/tmp/ssh-1234/agent.1", "KEY_FILE=keys/production-1.pem", "MAX_TOKENS=1234567890",
		"STRIPE_PUBLISHABLE_KEY=" + madeUp, "AWS_ACCESS_KEY_ID=" + madeUp, "OPENAI_BASE_URL=https://llm.test/v1?api-version=2024-10-21-preview",
		"GOOGLE_APPLICATION_CREDENTIALS=" + t.TempDir(), "COMMIT=" + madeUp, "JWT_SECRET=for-development-only",
	}
	root := t.TempDir()
	if err := os.WriteFile(filepath.Join(root, ".env.example"), []byte("JWT_SECRET=for-development-only\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if k := Collect(Sources{Env: env, Root: root}); len(k.Values) > 0 || !slices.Equal(k.Env(Command), env) {
		t.Fatalf("blanks %q, and commands get %q", k.Values, k.Env(Command))
	}
}

func TestCredentialsInSettingsAndLoginFiles(t *testing.T) {
	home := t.TempDir()
	for name, text := range map[string]string{
		".claude/settings.json": `{"env": {"MODEL_KEY": "from-claude", "ANTHROPIC_MODEL": "claude-sonnet-5"}}`,
		".aws/credentials":      "[default]\r\naws_access_key_id = the-id-of-it\r\naws_secret_access_key = from-aws-file\r\n",
		"google.json":           `{"type": "service_account", "private_key": "from-google"}`,
	} {
		path := filepath.Join(home, name)
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(text), 0o600) != nil {
			t.Fatal("cannot write", path)
		}
	}
	k := Collect(Sources{
		Env:       []string{"HOME=" + home, "GOOGLE_APPLICATION_CREDENTIALS=" + filepath.Join(home, "google.json"), "TRACKER=from-header", "TEAM=red"},
		ModelKeys: []string{"MODEL_KEY"},
		Headers:   []map[string]string{{"Authorization": "Bearer $TRACKER", "X-Team": "$TEAM", "Anthropic-Beta": "context-1m-2025-08-07"}},
		Variables: []map[string]string{{"API_KEY": "from-variable-1", "LOG_LEVEL": "error"}},
		Arguments: []string{"server", "--token", "from-argument-1", "--port=8080"},
		Addresses: []string{"https://ci:weak@cache.test", "https://ci:from%2Faddress@cache.test"},
	})
	want := "ci:weak@ from-argument-1 from-aws-file from-claude from-google from-header from-variable-1 from/address"
	if got := strings.Join(k.Values, " "); got != want {
		t.Errorf("blanks %s", got)
	}
	if got := names(k.Env(Command)); got != "HOME GOOGLE_APPLICATION_CREDENTIALS TEAM" {
		t.Errorf("commands get %s", got)
	}
}

func TestWhatEachChildGets(t *testing.T) {
	var env []string
	for name := range strings.FieldsSeq("PATH https_proxy GOFLAGS NODE_AUTH_TOKEN OTHER APP_MODE LISTED MODEL_KEY AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY") {
		env = append(env, name+"=value")
	}
	k := Collect(Sources{Env: env, Listed: []string{"LISTED"}, ModelKeys: []string{"MODEL_KEY"}, Clouds: []string{"bedrock"}, Pass: []string{"APP_*", "MODEL_KEY", "LISTED"}})
	for child, want := range map[Child]string{
		Providers:      "PATH https_proxy GOFLAGS NODE_AUTH_TOKEN OTHER APP_MODE MODEL_KEY AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY",
		ServerSettings: "PATH https_proxy GOFLAGS NODE_AUTH_TOKEN OTHER APP_MODE LISTED AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY",
		Command:        "PATH https_proxy GOFLAGS NODE_AUTH_TOKEN OTHER APP_MODE",
		Confined:       "PATH https_proxy GOFLAGS APP_MODE",
		Server:         "PATH https_proxy",
	} {
		if got := names(k.Env(child)); got != want {
			t.Errorf("child %d gets %s", child, got)
		}
	}
}
