package agent_test

import "github.com/baton/baton/runtime/effect"

func (r *rig) Unsuccessful()                         {}
func (r *rig) Knows(string, string) effect.Knowledge { return effect.Known }
