// Command embed runs a workflow from Go, with a global of its own: stock(item).
//
//	go run ./examples/embed
package main

import (
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"log"
	"os"

	"github.com/baton/baton/bindings"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

//go:embed restock.js
var scripts embed.FS

var shelves = map[string]int{"bolts": 120, "hinges": 3}

// A call to stock is journalled and replayed like any other.
var stock = effect.Binding{
	Prelude: []string{`globalThis.stock = item => host.call('stock', item)`},
	Handlers: map[string]effect.Handler{"stock": {
		Perform: func(_ context.Context, host effect.Host, request effect.Request) (any, error) {
			host.Unchecked() // The shelves can change without the journal knowing.
			var item string
			err := json.Unmarshal(request.Fields["input"], &item)
			return shelves[item], err
		},
	}},
}

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	offline := os.Getenv("BATON_MODEL") == ""
	standard, err := bindings.New(bindings.Config{Workspace: ".", Model: os.Getenv("BATON_MODEL"), Offline: offline})
	if err != nil {
		return err
	}
	defer standard.Close()
	engine, err := runtime.New(runtime.Config{
		Bundled: scripts, Bindings: []effect.Binding{standard.Binding, stock}, Secrets: standard.Secrets, Offline: offline,
	})
	if err != nil {
		return err
	}
	outcome, err := engine.Run(context.Background(), "restock", map[string]any{"items": []string{"bolts", "hinges"}})
	if err != nil {
		return err
	}
	if outcome.Status != effect.Done {
		return fmt.Errorf("the run is %s: %w", outcome.Status, outcome.Error)
	}
	fmt.Printf("%s\n", outcome.Result)
	return nil
}
