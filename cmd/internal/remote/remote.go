// Package remote extends baton's command line with workers that Temporal hands agent calls to. Only
// baton-temporal imports it, so that the plain program does not link Temporal.
package remote

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton/bindings"
	"github.com/baton/baton/cmd/internal/config"
	"github.com/baton/baton/cmd/internal/remote/dispatch"
)

const defaultWorkerWait = time.Minute

// An Extension adds Temporal's flags and the worker command.
type Extension struct{ given flagValues }

// New returns the extension.
func New() *Extension { return &Extension{given: flagValues{}} }

// AddRunFlags adds --temporal and the flags that go with it.
func (e *Extension) AddRunFlags(command *cobra.Command) { e.given.addRunFlags(command.Flags()) }

// Globals returns the standard globals, whose agents go to workers if the run has --temporal.
func (e *Extension) Globals(project *config.Project, settings *config.Settings, config bindings.Config) (*bindings.Standard, func(), error) {
	flags, err := e.flagsOver(settings.Remote)
	if err != nil {
		return nil, nil, err
	}
	settings.Remote = flags
	if flags == nil || config.Offline || config.DryRun {
		globals, err := bindings.New(config)
		return globals, globals.Close, err
	}

	connection, err := newConnection(project, flags)
	if err != nil {
		return nil, nil, err
	}
	// A resume must look for the run's calls where they are, whatever its environment says.
	flags[flagNamespace], flags[flagTaskQueue] = connection.options.Namespace, connection.taskQueue
	wait, err := time.ParseDuration(flags[flagWorkerWait])
	if err != nil {
		wait = defaultWorkerWait
	}
	config.Remote = true
	config.Credentials = append(config.Credentials, connection.apiKey)
	globals, err := bindings.New(config)
	if err != nil {
		return nil, nil, err
	}
	dispatcher := dispatch.Install(dispatch.Config{
		Project: project, Globals: globals, Dial: connection.dial, Address: flags[flagAddress], TaskQueue: connection.taskQueue,
		WorkerWait: wait, SendUncommitted: flags[flagSendUncommitted] == "true",
	})
	return globals, func() {
		dispatcher.Close()
		globals.Close()
	}, nil
}

// flagsOver returns a run's stored flags with those given now, or nil if its agents are to run here.
func (e *Extension) flagsOver(stored map[string]string) (flagValues, error) {
	flags := flagValues{}
	maps.Copy(flags, stored)
	maps.Copy(flags, e.given)
	switch {
	case len(flags) == 0 || flags[flagAddress] == off:
		return nil, nil
	case flags[flagAddress] == "":
		return nil, fmt.Errorf("--%s needs --temporal HOST:PORT", slices.Sorted(maps.Keys(flags))[0])
	}
	return flags, nil
}
