// Package notice tells a team of its runs' events, with a post to the address in [notify].
package notice

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/baton/baton/bindings"
	"github.com/baton/baton/cmd/internal/config"
	"github.com/baton/baton/cmd/internal/durable"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

const (
	// outboxFolder holds the posts that no receiver has taken yet, each named after its run and event.
	outboxFolder = "notices"
	// toldFolder, in a run's, has an empty file for each event that has been put in the outbox.
	toldFolder = "told"
	// giveUpAfter is the age at which a post is no longer news.
	giveUpAfter = 3 * 24 * time.Hour
)

// An Outbox keeps a project's notices on disk until they have been posted, so that neither a kill nor an outage of
// the receiver loses one. Any number of processes may use it.
type Outbox struct {
	Project *config.Project
	// Settings give the links.
	Settings config.Settings
}

// Add queues the notices for how an attempt stands: that of its status, and that of its open questions. Each event
// is queued once, however often it is added.
func (o Outbox) Add(outcome effect.Outcome, attempt int) error {
	var unheard []effect.Question
	var ids []string
	for _, question := range outcome.Questions {
		if outcome.Status != effect.Interrupted && !o.wasTold(outcome.Run, question.ID) {
			unheard = append(unheard, question)
			ids = append(ids, question.ID)
		}
	}
	var errs []error
	if len(unheard) > 0 {
		errs = append(errs, o.add(effect.Waiting, outcome, unheard, ids))
	}
	name := fmt.Sprint("attempt-", attempt)
	// Meeting a provider's limit again, with nothing gained since, is no news.
	if outcome.Status == effect.Stopped && !outcome.GoesOnAt().IsZero() {
		name = fmt.Sprint("limit-", outcome.Usage.InputTokens+outcome.Usage.OutputTokens)
	}
	if outcome.Status != effect.Waiting {
		errs = append(errs, o.add(outcome.Status, outcome, nil, []string{name}))
	}
	return errors.Join(errs...)
}

// AddFailure queues the notice of a run that nobody watches and that could not start or go on.
func (o Outbox) AddFailure(outcome effect.Outcome) error {
	return o.add(effect.Failed, outcome, nil, []string{"failure-" + runtime.NewID()})
}

func (o Outbox) toldFile(run, event string) string {
	return filepath.Join(o.Project.History().Dir(run), toldFolder, event)
}

func (o Outbox) wasTold(run, event string) bool {
	_, err := os.Stat(o.toldFile(run, event))
	return err == nil
}

func (o Outbox) add(event effect.Status, outcome effect.Outcome, asked []effect.Question, names []string) error {
	if !o.Project.File.Notify.Wants(event) || outcome.Run == "" || o.wasTold(outcome.Run, names[0]) {
		return nil
	}
	if _, err := o.Project.NoticeURL(); err != nil {
		return err
	}
	body, err := encode(event, outcome, asked, o.Settings.PageOf(outcome.Run))
	if err != nil {
		return err
	}
	dir, err := o.Project.History().MakeFolder(outboxFolder)
	if err != nil {
		return err
	}
	if err := durable.Write(filepath.Join(dir, outcome.Run+"-"+names[0]+".json"), body); err != nil {
		return err
	}
	// A run that never began has no folder, and no event that could come again.
	_ = os.Mkdir(o.toldFile(outcome.Run, ""), 0o700)
	for _, name := range names {
		_ = os.WriteFile(o.toldFile(outcome.Run, name), nil, 0o600)
	}
	return nil
}

// A Failure is a post that the receiver did not take.
type Failure struct {
	Reason string
	// Lasting says that the same post would fail again at once. RetryAfter is the wait that the receiver asked for, or 0.
	Lasting    bool
	RetryAfter time.Duration
}

func (f *Failure) Error() string { return f.Reason }

// Flush tries each post once, the oldest first. It stops at a [Failure] that would meet the next one too.
func (o Outbox) Flush(ctx context.Context) error {
	dir := filepath.Join(o.Project.Root, runtime.StateFolder, outboxFolder)
	address, _ := o.Project.NoticeURL() // Adding a notice reports it.
	if address == "" || len(pending(dir)) == 0 {
		return nil
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	client := bindings.HTTPClient(o.Project.Env)
	defer client.CloseIdleConnections()
	var refused error
	for _, file := range pending(dir) {
		path := filepath.Join(dir, file.Name())
		if time.Since(file.ModTime()) < giveUpAfter {
			failure := post(ctx, client, address, path)
			if failure != nil && failure.Lasting {
				refused = failure
				continue
			} else if failure != nil {
				return failure
			}
		}
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	return refused
}

// Deliver is [Outbox.Flush] with retries, for a process that is about to end and can spare a few seconds.
func (o Outbox) Deliver(ctx context.Context) error {
	const patience, tries = 20 * time.Second, 4
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for try := 1; ; try++ {
		err := o.Flush(ctx)
		failure, failed := errors.AsType[*Failure](err)
		if !failed || failure.Lasting || try == tries || failure.RetryAfter >= patience {
			return err
		}
		select {
		case <-time.After(max(failure.RetryAfter, time.Second/4<<try)):
		case <-ctx.Done():
			return err
		}
	}
}

func pending(dir string) (files []os.FileInfo) {
	entries, _ := os.ReadDir(dir) // There is no folder before the first notice.
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && filepath.Ext(entry.Name()) == ".json" {
			files = append(files, info)
		}
	}
	slices.SortStableFunc(files, func(a, b os.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	return files
}

// post never quotes the address, which is a secret.
func post(ctx context.Context, client *http.Client, address, path string) *Failure {
	body, err := os.ReadFile(path)
	if err != nil {
		return &Failure{Reason: err.Error(), Lasting: true}
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return &Failure{Reason: "notify.url is not an address", Lasting: true}
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Idempotency-Key", strings.TrimSuffix(filepath.Base(path), ".json"))
	response, err := client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	if err != nil {
		return &Failure{Reason: err.Error()}
	}
	defer response.Body.Close()
	status := response.StatusCode
	if status < http.StatusMultipleChoices {
		return nil
	}
	seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16) // Any other value asks for no wait.
	return &Failure{
		Reason: fmt.Sprint("the receiver answered HTTP ", status), RetryAfter: time.Duration(seconds) * time.Second,
		Lasting: status < http.StatusInternalServerError && status != http.StatusRequestTimeout && status != http.StatusTooManyRequests,
	}
}
