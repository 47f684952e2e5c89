package dispatch

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"google.golang.org/grpc/codes"

	"github.com/baton/baton/cmd/internal/remote/protocol"
	"github.com/baton/baton/runtime/effect"
)

const (
	// mostLosses keeps a call that kills its worker from killing them all.
	mostLosses = 3
	// longestQueued ends the calls of a run that was killed and forgotten, before some later worker pays for them.
	longestQueued = 24 * time.Hour
	// longestCall is only there because Temporal requires one. A call's own timeout is kept by its worker.
	longestCall = 30 * 24 * time.Hour
	rpcTimeout  = 30 * time.Second
)

// errSendAgain says that an activity ended without an answer that can be used.
var errSendAgain = errors.New("the call must be sent again")

// A runHost is the Host of a live call.
type runHost interface {
	effect.RemoteHost
	effect.DurableHost
}

// A call is one agent call, over however many activities it takes.
type call struct {
	*Dispatcher
	host    runHost
	request effect.Request
	id      string
	losses  int
	// entries counts those that the run has of the call. carried is the bytes of all that it was last sent with.
	entries int
	carried int64
}

func (c *call) perform(ctx context.Context) (any, error) {
	for try := c.rejoin; ; try = c.send {
		task, err := c.conversation()
		if err != nil {
			return nil, err
		}
		if kind := c.whyLocal(task); kind != "" {
			c.host.Notice(kind + " is held on this machine, with its keys and files; other agents run on workers")
			return c.local.Perform(ctx, c.host, c.request)
		}
		if c.dialing.Do(func() { c.client, c.dialErr = c.config.Dial() }); c.dialErr != nil {
			return nil, c.dialErr
		}
		if value, err := try(ctx, task); !errors.Is(err, errSendAgain) {
			return value, err
		}
	}
}

// rejoin picks up the activity that an earlier attempt started, if there is one.
func (c *call) rejoin(ctx context.Context, _ protocol.Task) (any, error) {
	asking, cancel := context.WithTimeout(ctx, rpcTimeout)
	defer cancel()
	found, err := c.client.GetActivityHandle(client.GetActivityHandleOptions{ActivityID: c.id}).Describe(asking, client.DescribeActivityOptions{})
	if _, missing := errors.AsType[*serviceerror.NotFound](err); missing {
		return nil, errSendAgain
	} else if err != nil {
		return nil, c.serverError(err)
	}
	c.host.Rejoin()
	handle := c.client.GetActivityHandle(client.GetActivityHandleOptions{ActivityID: c.id, RunID: found.ActivityRunID})
	// What went wrong for an earlier attempt may have been put right since.
	leftOver := found.Status != enums.ACTIVITY_EXECUTION_STATUS_RUNNING || found.RunState == enums.PENDING_ACTIVITY_STATE_CANCEL_REQUESTED
	renewal := found.ActivityType == protocol.RenewActivity
	// This stands in for the allowance that the earlier attempt gave it.
	_, endAllowance := c.host.Allow()
	defer endAllowance()
	return (&activity{call: c, handle: handle, rejoined: true, leftOver: leftOver, renewal: renewal}).await(ctx, nil)
}

// send starts a new activity, once the caps allow it.
func (c *call) send(ctx context.Context, task protocol.Task) (any, error) {
	task.Attempt, task.Request, task.Prices = c.attempt, c.request, c.pricesFor(c.request)
	if protocol.NeedsFiles(c.request) {
		snapshot, err := c.files.snapshot(ctx, c.host, protocol.Isolated(c.request))
		if err != nil {
			return nil, err
		}
		task.Files = &snapshot
	}
	release, err := c.reserve(ctx)
	if err != nil {
		return nil, err
	}
	allowance, endAllowance := c.host.Allow()
	defer endAllowance()
	task.Allowance = allowance
	handle, err := c.start(ctx, task)
	if err != nil {
		release()
		return nil, err
	}
	return (&activity{call: c, handle: handle}).await(ctx, release)
}

// most returns the greatest usage that the call's next request can have.
func (c *call) most() effect.Usage {
	c.mu.Lock()
	largest := c.largest[c.request.Model]
	c.mu.Unlock()
	return c.config.Globals.MostAfter(c.request, c.carried, largest)
}

// reserve holds room under the caps for one request. The bound can change during the wait, and then it asks again.
func (c *call) reserve(ctx context.Context) (release func(), err error) {
	for {
		asked := c.most()
		settle, err := c.host.Reserve(ctx, asked)
		if err != nil {
			return nil, err
		}
		release = func() { settle(effect.Usage{}) }
		if c.most() == asked {
			return release, nil
		}
		release()
	}
}

func (c *call) start(ctx context.Context, task protocol.Task) (handle client.ActivityHandle, err error) {
	if task.Spent, task.Room, err = c.host.Checkpoint(); err != nil {
		return nil, err
	}
	packed, err := protocol.Pack(task, c.files.secrets)
	if err != nil {
		return nil, effect.Failf(effect.KindRequest, "this call is too large to send to a worker: %v; commit the data to a file for the agent to read, or split the call", err)
	}
	return c.execute(ctx, c.config.TaskQueue, longestQueued, protocol.Activity, packed)
}

// execute starts an activity with the call's ID, which times out if no worker has taken it after a wait.
func (c *call) execute(ctx context.Context, queue string, wait time.Duration, name string, input ...any) (client.ActivityHandle, error) {
	// Broken off, the request might start an activity that nobody cancels.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), rpcTimeout)
	defer cancel()
	handle, err := c.client.ExecuteActivity(ctx, client.StartActivityOptions{
		ID: c.id, TaskQueue: queue,
		ScheduleToStartTimeout: wait, StartToCloseTimeout: longestCall, HeartbeatTimeout: protocol.BeatTimeout,
		ActivityIDConflictPolicy: enums.ACTIVITY_ID_CONFLICT_POLICY_USE_EXISTING,
		ActivityIDReusePolicy:    enums.ACTIVITY_ID_REUSE_POLICY_ALLOW_DUPLICATE,
		// Another try is paid for, so it goes through the caps like the first.
		RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 1},
	}, name, input...)
	if err != nil {
		return nil, c.serverError(err)
	}
	return handle, nil
}

// lost deals with a worker that fell silent.
func (c *call) lost(worker string) error {
	if c.losses++; c.losses == mostLosses {
		return effect.Failf(effect.KindUnavailable, "%d workers in a row died on this call, the last being %s; see whether it runs them out of memory", mostLosses, worker)
	}
	text := fmt.Sprintf("worker %s fell silent, so its calls are sent again; a request that it had in flight may be billed, but cannot be counted", worker)
	c.host.Notice(text)
	c.host.Record(effect.Step{Kind: "retry", Text: text})
	return errSendAgain
}

func (c *call) serverError(err error) error {
	switch serviceerror.ToStatus(err).Code() {
	case codes.Unimplemented:
		return effect.Stopf(effect.KindConfig, "Temporal at %s has no standalone activities (%v); use server 1.31 or later, with activity.enableStandalone set", c.config.Address, err)
	case codes.PermissionDenied, codes.Unauthenticated:
		return effect.Stopf(effect.KindAuth, "Temporal at %s refused this machine (%v); check TEMPORAL_API_KEY and --namespace", c.config.Address, err)
	case codes.NotFound, codes.InvalidArgument:
		return effect.Stopf(effect.KindConfig, "Temporal at %s refused the call (%v); check --namespace, --task-queue and the server's limits", c.config.Address, err)
	default:
		return effect.Stopf(effect.KindUnavailable, "Temporal at %s does not answer (%v); resume when it is back", c.config.Address, err)
	}
}
