package graph

import (
	"github.com/baton/baton/cmd/internal/view"
	"github.com/baton/baton/runtime"
)

// Read returns the graph of a stored run's latest attempt, as far as it has come.
func Read(history runtime.History, id string) (*Graph, error) {
	var order Order
	follower := view.Follower{History: history, ID: id, OnEvent: order.Apply}
	if _, err := follower.Poll(); err != nil {
		return nil, err
	}
	return Build(&follower.Run, &order), nil
}
