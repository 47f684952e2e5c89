package checkout

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/baton/baton/bindings/git"
	"github.com/baton/baton/bindings/internal/process"
	"github.com/baton/baton/runtime/lazy"
)

// neutralSettings take the place of those that suit the user's own checkout, and that would change which files a
// worktree's commits hold, or their bytes. The repository's .gitignore and .gitattributes still apply.
var neutralSettings = func() []string {
	settings := []string{"core.autocrlf=false", "core.eol=native", "core.ignoreStat=false", "core.excludesFile=", "core.attributesFile="}
	if runtime.GOOS != "windows" {
		settings = append(settings, "core.fileMode=true", "core.symlinks=true")
	}
	if runtime.GOOS == "linux" {
		settings = append(settings, "core.ignoreCase=false")
	}
	return settings
}()

// Neutral returns a Git for the work in worktrees, which no personal setting changes.
func (r *Repository) Neutral() git.Git { return r.Set(neutralSettings...).With("GIT_ATTR_NOSYSTEM=1") }

// settingsFile, in git's record of a checkout, holds the neutral settings for the commands that run there.
const settingsFile = "baton-config"

func (c *Checkout) writeSettings() error {
	text := "[core]\n"
	for _, setting := range neutralSettings {
		text += strings.TrimPrefix(setting, "core.") + "\n"
	}
	return os.WriteFile(filepath.Join(c.gitDir, settingsFile), []byte(text), 0o600)
}

var wildcard = lazy.Regexp(`[*?[\\]`)

// Env returns the environment for a command in a folder of a worktree. Its git cannot mistake the worktree for the
// user's checkout, and sees the files as baton does. Other repositories, such as a test's, keep their settings.
func Env(env []string, dir string) []string {
	env = git.Env(env)
	record := filepath.ToSlash(recordOf(dir))
	if record == "" {
		return env
	}
	given, _ := process.Getenv(env, "GIT_CONFIG_COUNT")
	count, _ := strconv.Atoi(given)
	return append(env,
		fmt.Sprintf("GIT_CONFIG_KEY_%d=includeIf.gitdir:%s.path", count, wildcard().ReplaceAllString(record, `\$0`)),
		fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s/%s", count, record, settingsFile),
		fmt.Sprintf("GIT_CONFIG_COUNT=%d", count+1))
}

// recordOf returns the folder of git's record of the worktree that a folder is in, or "".
func recordOf(dir string) string {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		link, _ := os.ReadFile(filepath.Join(dir, ".git"))
		if record, ok := strings.CutPrefix(strings.TrimSpace(string(link)), "gitdir: "); ok {
			return record
		}
	}
	return ""
}
