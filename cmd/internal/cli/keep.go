package cli

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/baton/baton/cmd/internal/config"
	"github.com/baton/baton/cmd/internal/queue"
	"github.com/baton/baton/runtime"
)

// sweptFile was last written when keep was last applied.
const sweptFile = "swept"

// applyKeep deletes the ended runs that are older than baton.toml's keep, and returns how many. Listing the runs is
// slow, so unless forced it does nothing if some process has done so lately.
func applyKeep(ctx context.Context, project *config.Project, forced bool, notice func(string)) (deleted int, err error) {
	age, _ := project.File.KeepFor() // Loading has checked it.
	if age == 0 {
		return 0, nil
	}
	path := filepath.Join(project.Root, runtime.StateFolder, sweptFile)
	if last, err := os.Stat(path); err == nil && !forced && time.Since(last.ModTime()).Abs() < min(age/2, time.Hour) {
		return 0, nil
	}
	lock := flock.New(path + ".lock")
	if alone, _ := lock.TryLock(); !alone {
		return 0, nil
	}
	defer lock.Close()
	if err := os.WriteFile(path, []byte("\n"), 0o600); err != nil {
		return 0, err
	}
	history := project.History()
	runs, err := history.List()
	if err != nil {
		return 0, err
	}
	ids := withoutNeeded(history, runs, cleanFlags{keep: 1, olderThan: age}.unwanted(history, runs, func(string) {}))
	// A damaged run is for a person to look at.
	ids = slices.DeleteFunc(ids, func(id string) bool { return history.Summary(id).Damage != "" })
	queue.ForgetKeys(history, age)
	err = deleteRuns(ctx, history, ids, false, func(string) { deleted++ }, notice)
	return deleted, err
}
