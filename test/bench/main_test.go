// Package bench_test measures the library, and its peers, on a real API server.
package bench_test

import (
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/internal/testkind"
)

const finalizer = "example.com/ours"

var (
	server = testenv.Shared{Options: testkind.Install}
	scheme = testkind.Scheme("v1beta2")
)

func TestMain(m *testing.M) { testenv.Main(m, &server) }

// managed returns a running manager whose requests are logged.
func managed(k *testenv.Kube, requests *testenv.Requests) (mgr manager.Manager) {
	k.Config = requests.Wrap(k.Config)
	k.Manage(func(m manager.Manager) error { mgr = m; return nil })
	<-mgr.Elected()
	return mgr
}
