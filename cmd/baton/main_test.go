package main

import (
	"testing"

	"github.com/baton/baton/cmd/internal/clitest"
)

func TestMain(m *testing.M) { clitest.Main(m, ".") }
