// Package bench_test measures the library, and its peers, on a real API server.
package bench_test

import (
	"testing"

	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/internal/testkind"
)

const finalizer = "example.com/ours"

var (
	server = testenv.Shared{Options: testkind.Install}
	scheme = testkind.Scheme("v1beta2")
)

func TestMain(m *testing.M) { testenv.Main(m, &server) }
