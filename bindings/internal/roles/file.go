package roles

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/baton/baton/runtime/effect"
)

const maxFileSize = 1 << 20

// load always sets the role's Path. It sets Name if the file is meant as a role, even a broken one.
func load(path string, size int64, rules effect.Rules) (Role, error) {
	role := Role{Path: path}
	if size > maxFileSize {
		return role, fmt.Errorf("%s is larger than the limit of %d MB for a role file", path, maxFileSize>>20)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return role, err
	}
	return parse(path, effect.Text(content), rules)
}

func parse(path, text string, rules effect.Rules) (Role, error) {
	role := Role{Path: path}
	settings, body, err := frontMatter(text)
	if errors.Is(err, errNoFrontMatter) {
		return role, fmt.Errorf("%s:%w", path, err)
	}
	role.System = strings.TrimSpace(body)
	given := map[string]bool{}
	for _, s := range settings {
		known, problem := role.set(s, rules)
		if known && given[s.name()] {
			problem = errors.New("is given twice: remove one")
		}
		if given[s.name()] = true; problem != nil && err == nil {
			err = fmt.Errorf("%d: %s %w", s.line, s.key, problem)
		}
	}
	role.Name = cmp.Or(role.Name, stem(path))
	if err != nil {
		return Role{Name: role.Name, Path: path}, fmt.Errorf("%s:%w", path, err)
	}
	return role, nil
}

func (r *Role) set(s setting, rules effect.Rules) (known bool, err error) {
	switch s.name() {
	case "name":
		r.Name, err = s.text()
	case "description":
		// People write anything here, so what is not a YAML string counts as it stands.
		if r.Description, err = s.text(); err != nil {
			r.Description, err = s.written, nil
		}
	case "model":
		if r.Model, err = s.text(); strings.EqualFold(r.Model, "inherit") {
			r.Model = ""
		}
	case "effort":
		r.Effort, err = s.text()
		r.Effort = strings.ToLower(r.Effort)
	case "isolation":
		r.Isolation, err = s.text()
		r.Isolation = strings.ToLower(r.Isolation)
	case "permissionmode":
		var mode string
		mode, err = s.text()
		r.OnlyReads = strings.EqualFold(mode, "plan")
	case "maxturns":
		r.MaxTurns, err = s.count()
	case "tools":
		r.Tools, err = s.grantedTools(rules)
	case "disallowedtools":
		r.DisallowedTools, err = s.disallowedTools(rules)
	case "instructions", "skills":
		if rules < effect.ProjectGuidance {
			return false, nil
		}
		err = r.setGuidance(s)
	default:
		return false, nil
	}
	return true, err
}

func (s setting) text() (string, error) {
	var text string
	if s.value.Kind != yaml.ScalarNode || s.value.Decode(&text) != nil {
		return "", errors.New("must be text: put it in quotes")
	}
	return strings.TrimSpace(text), nil
}

func (s setting) count() (int, error) {
	text, err := s.text()
	if err == nil && text == "" {
		return 0, nil
	}
	count, err := strconv.Atoi(text)
	if err != nil || count < 1 {
		return 0, errors.New("must be a whole number above 0")
	}
	return count, nil
}
