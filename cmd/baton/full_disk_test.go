//go:build unix

package main

import (
	"strings"
	"testing"
)

func TestAnAgentsWriteToAFullDiskStopsTheRun(t *testing.T) {
	const size = 1 << 20
	p := withModel(t, stepsPrelude+"return steps([step('edit', { path: 'big.txt', old_string: 'start', new_string: 'edited' })])", followSteps)
	p.Write("big.txt", "start"+strings.Repeat("x", size))
	p.StartOnFullDisk(size, "run", "w", "--allow", "write").Wait().Exits(3).Says("big.txt", "make room")
	p.Run("resume", "last").Returns("Edited big.txt.")
	wantEqual(t, "turns", turnsSince(p, 0), "[1 2]")
}
