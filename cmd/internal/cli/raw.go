package cli

import (
	"fmt"
	"io"

	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/cmd/internal/progress"
	"github.com/baton/baton/cmd/internal/view"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

// printRaw serves show --raw.
func printRaw(out io.Writer, history runtime.History, run *view.Run, calls []*view.Call, asJSON bool) error {
	sent, err := view.ReadSent(history, run.Attempt.Run, calls)
	if err != nil {
		return err
	}
	if asJSON {
		type item struct {
			ID       int         `json:"id"`
			Label    string      `json:"label"`
			Requests []view.Sent `json:"requests"`
		}
		items := []item{}
		for _, call := range calls {
			items = append(items, item{call.ID, call.Label, append([]view.Sent{}, sent[call.ID]...)})
		}
		line, err := effect.JSON(items)
		fmt.Fprintf(out, "%s\n", line)
		return err
	}
	for _, call := range calls {
		fmt.Fprintf(out, "== #%d %s\n", call.ID, progress.CallName(run, call))
		if len(sent[call.ID]) == 0 {
			fmt.Fprintln(out, progress.WhyNoRequests(run, call))
		}
		for i, request := range sent[call.ID] {
			title := fmt.Sprintf("request %d of %d", i+1, len(sent[call.ID]))
			if request.Run != run.Attempt.Run {
				title += ", sent by run " + request.Run
			}
			section(out, title, request.Head+"\n\n"+plain.Value(request.Body))
		}
		fmt.Fprintln(out)
	}
	return nil
}
