package promises

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/baton/baton/runtime/effect"
)

// anyLane stands for every lane, while no attempt is going.
const anyLane = "lane*"

// editSomething is one edit between attempts.
func (r *trial) editSomething() { r.editSomethingOf(anyLane) }

// editSomethingOf leaves alone the files of other lanes. They may be in the middle of a write, and no program can keep
// a save that falls between its last look at a file and its rename.
func (r *trial) editSomethingOf(lane string) {
	switch r.random.IntN(6) {
	case 0, 1:
		r.editScript()
	case 2:
		r.editInput()
	default:
		r.addMarker(lane)
	}
}

func (r *trial) save(name, text string) {
	r.given[name] = text
	r.Write(name, text)
}

func (r *trial) editScript() {
	lane := &r.script[r.random.IntN(len(r.script))]
	at := r.random.IntN(len(*lane))
	r.version++
	switch move := r.random.IntN(6); {
	case move == 0:
		*lane = slices.Insert(*lane, at, r.newStep())
		r.log("the person adds %s", (*lane)[at].name())
	case move == 1 && len(*lane) > 1:
		r.log("the person removes %s", (*lane)[at].name())
		*lane = slices.Delete(*lane, at, at+1)
	case move == 2 && at > 0:
		r.log("the person moves %s up", (*lane)[at].name())
		(*lane)[at-1], (*lane)[at] = (*lane)[at], (*lane)[at-1]
	default:
		r.log("the person rewords %s", (*lane)[at].name())
		(*lane)[at].wording = r.version
	}
	r.save(scriptFile, r.source())
}

func (r *trial) editInput() {
	name := pick(r, inputs)
	r.version++
	r.log("the person saves version %d of %s", r.version, name)
	r.save(name, fmt.Sprintf("~%s:%d~", name, r.version))
}

// addMarker adds a line to a file that the run has written, in the workspace or in a checkout, or puts a new file
// beside it.
func (r *trial) addMarker(lane string) {
	choice, isNewFile := r.random.Int(), r.oneIn(4)
	inWorkspace, _ := filepath.Glob(r.Path(lane + "/step*.txt"))
	inCheckouts, _ := filepath.Glob(filepath.Join(r.Home, ".cache/baton/worktrees/*/*", lane, "step*.txt"))
	paths := slices.Concat(inWorkspace, inCheckouts)
	if len(paths) == 0 {
		return
	}
	marker := fmt.Sprintf("marker-%03d", len(r.markers))
	path := paths[choice%len(paths)]
	if isNewFile {
		path = filepath.Join(filepath.Dir(path), fmt.Sprintf("note%d.txt", len(r.markers)))
	}
	r.log("the person adds %s to %s", marker, path)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	r.must(err)
	_, err = fmt.Fprintln(file, marker)
	r.must(errors.Join(err, file.Close()))
	r.markers = append(r.markers, marker)
}

// answer picks any option of each question.
func (r *trial) answer(outcome effect.Outcome) {
	for _, question := range outcome.Questions {
		if !question.Deadline.IsZero() {
			continue
		}
		answer := pick(r, question.Options)
		shown, err := json.Marshal(question)
		r.must(err)
		r.log("the person answers %s to %s", answer, shown)
		r.Run("answer", outcome.Run, question.ID, answer).Exits(0)
		r.answers[answer] = append(r.answers[answer], string(shown))
	}
}
