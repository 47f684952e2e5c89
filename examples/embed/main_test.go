package main

import (
	"os"
	"strings"
	"testing"
)

func TestRun(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("BATON_MODEL", "")
	t.Setenv("HOME", t.TempDir())
	out, err := os.Create("stdout")
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	defer func(stdout *os.File) { os.Stdout = stdout }(os.Stdout)
	os.Stdout = out
	if err := run(); err != nil {
		t.Fatal(err)
	}
	if printed, _ := os.ReadFile("stdout"); !strings.HasPrefix(string(printed), `{"low":["hinges"],"order":"`) {
		t.Fatalf("printed %s", printed)
	}
}
