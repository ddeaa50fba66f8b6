package testenv

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// Shared is one control plane for the tests of a package. It starts when the
// first test asks for it.
type Shared struct {
	Options func() (Options, error)

	once   sync.Once
	server *Server
	err    error
}

// Main is the body of TestMain.
func Main(m *testing.M, servers ...*Shared) {
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	code := m.Run()
	for _, s := range servers {
		if s.server == nil {
			continue
		}
		if err := s.server.Stop(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			code = 1
		}
	}
	os.Exit(code)
}

// Get returns the server, or skips the test if there are no binaries.
func (s *Shared) Get(t testing.TB) *Server {
	t.Helper()
	s.once.Do(func() {
		var opts Options
		if opts, s.err = s.Options(); s.err == nil {
			s.server, s.err = Start(opts)
		}
	})
	if errors.Is(s.err, ErrNoBinaries) {
		skip(t, s.err.Error())
	}
	Must(t, s.err)
	return s.server
}

// NeedControllers skips the test if there is no kube-controller-manager.
func (s *Server) NeedControllers(t testing.TB) {
	t.Helper()
	if !s.HasControllers() {
		skip(t, "no kube-controller-manager in KUBEBUILDER_ASSETS: with micromamba on PATH, `make test` gets one")
	}
}

func skip(t testing.TB, why string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal("nothing may skip under CI=true: " + why)
	}
	t.Skip(why)
}
