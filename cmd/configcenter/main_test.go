package main

import (
	"testing"

	"github.com/cfgnode/configcenter/internal/zktest"
)

func TestMain(m *testing.M) { zktest.Main(m) }
