// Package testenv runs a real control plane on loopback, for tests and the demo.
package testenv

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// Options says what to run.
type Options struct {
	CRDs     []*apiextensionsv1.CustomResourceDefinition
	CRDPaths []string
	// Controllers starts the garbage collector and the namespace controller,
	// if kube-controller-manager is among the binaries.
	Controllers bool
}

// Server is a running control plane.
type Server struct {
	Config *rest.Config
	// Kubeconfig is the path of an administrator's kubeconfig.
	Kubeconfig string

	env         *envtest.Environment
	controllers *exec.Cmd
}

// ErrNoBinaries says how to get the servers.
var ErrNoBinaries = errors.New("no API server: run `make test`, which gets one, or set KUBEBUILDER_ASSETS to a folder with etcd and kube-apiserver")

// Start runs the binaries in KUBEBUILDER_ASSETS. It never uses an existing cluster.
func Start(opts Options) (_ *Server, err error) {
	assets := os.Getenv("KUBEBUILDER_ASSETS")
	if assets == "" {
		return nil, ErrNoBinaries
	}
	dir, err := os.MkdirTemp("", "safedelete")
	if err != nil {
		return nil, err
	}
	s := &Server{Kubeconfig: filepath.Join(dir, "kubeconfig"), env: &envtest.Environment{
		CRDs: opts.CRDs, CRDDirectoryPaths: opts.CRDPaths, ErrorIfCRDPathMissing: true,
		UseExistingCluster: new(bool), ControlPlaneStartTimeout: 2 * time.Minute, ControlPlaneStopTimeout: time.Minute,
		CRDInstallOptions: envtest.CRDInstallOptions{MaxTime: time.Minute},
	}}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.Stop())
		}
	}()
	if s.Config, err = s.env.Start(); err != nil {
		return nil, fmt.Errorf("starting the servers in %s: %w", assets, err)
	}
	s.Config.QPS = -1
	s.Config.WarningHandler = rest.NoWarnings{}
	admin, err := s.env.AddUser(envtest.User{Name: "admin", Groups: []string{"system:masters"}}, nil)
	if err != nil {
		return nil, err
	}
	kubeconfig, err := admin.KubeConfig()
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(s.Kubeconfig, kubeconfig, 0o600); err != nil {
		return nil, err
	}
	if path, missing := exec.LookPath(filepath.Join(assets, "kube-controller-manager")); opts.Controllers && missing == nil {
		cmd := exec.Command(path, "--kubeconfig="+s.Kubeconfig, "--controllers=garbagecollector,namespace",
			"--leader-elect=false", "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=500")
		if err := cmd.Start(); err != nil {
			return nil, err
		}
		s.controllers = cmd
	}
	return s, nil
}

// HasControllers reports whether kube-controller-manager runs.
func (s *Server) HasControllers() bool { return s.controllers != nil }

// Stop ends every process and removes their files.
func (s *Server) Stop() error {
	if s.controllers != nil {
		_ = s.controllers.Process.Kill() // Ctrl-C may have ended it already.
		_ = s.controllers.Wait()
	}
	return errors.Join(s.env.Stop(), os.RemoveAll(filepath.Dir(s.Kubeconfig)))
}
