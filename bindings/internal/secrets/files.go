package secrets

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/secret"
)

// loginFiles returns, as variables, the credentials in the files that baton signs in with.
func loginFiles(env []string) (variables []string) {
	for name, value := range ClaudeSettings(env).Get("env").ForEach {
		variables = append(variables, name.Str+"="+value.String())
	}
	google := readFile(cmp.Or(getenv(env, "GOOGLE_APPLICATION_CREDENTIALS"), inHome(env, ".config/gcloud/application_default_credentials.json")))
	for _, value := range secret.Fields([]byte(google)) {
		variables = append(variables, "GOOGLE_OAUTH_ACCESS_TOKEN="+value)
	}
	for line := range strings.Lines(readFile(cmp.Or(getenv(env, "AWS_SHARED_CREDENTIALS_FILE"), inHome(env, ".aws/credentials")))) {
		if name, value, isSetting := strings.Cut(line, "="); isSetting {
			variables = append(variables, strings.TrimSpace(name)+"="+value)
		}
	}
	return variables
}

// envExamples returns the text of the files in a folder that show how to fill in .env.
func envExamples(root string) (text string) {
	if root == "" {
		return ""
	}
	for _, name := range []string{".env.example", ".env.sample", ".env.template", ".env.dist"} {
		text += readFile(filepath.Join(root, name)) + "\n"
	}
	return text
}

// ClaudeSettings returns the user's settings.json for Claude Code, which is empty if there is none.
func ClaudeSettings(env []string) gjson.Result {
	folder := cmp.Or(getenv(env, "CLAUDE_CONFIG_DIR"), inHome(env, ".claude"))
	if folder == "" {
		return gjson.Result{}
	}
	return gjson.Parse(readFile(filepath.Join(folder, "settings.json")))
}

// inHome returns "" if there is no home folder.
func inHome(env []string, path string) string {
	home := cmp.Or(getenv(env, "HOME"), getenv(env, "USERPROFILE"))
	if home == "" {
		return ""
	}
	return filepath.Join(home, filepath.FromSlash(path))
}

// readFile leaves a pipe alone, since its content can be read only once.
func readFile(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	content, _ := os.ReadFile(path) // A file that baton cannot read signs nothing in.
	return effect.Text(content)
}
