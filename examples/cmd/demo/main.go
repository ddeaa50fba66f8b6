// Command demo runs the machine example on a real control plane, through a
// pause, a cloud outage and a stripped finalizer. Run it with `make demo`.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/safedelete/safedelete/examples/internal/harness"
	"github.com/safedelete/safedelete/examples/machine"
	"github.com/safedelete/safedelete/examples/memcloud"
	"github.com/safedelete/safedelete/internal/testenv"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	ctrl.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	// The servers are in process groups of their own, so only Stop ends them.
	ctx, cancel := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer cancel()

	opts, err := harness.Install()
	if err != nil {
		return err
	}
	fmt.Println("Starting etcd, kube-apiserver and kube-controller-manager on loopback...")
	server, err := testenv.Start(opts)
	if err != nil {
		return err
	}
	defer func() {
		if ctx.Err() != nil {
			err = errors.New("interrupted")
		}
		err = errors.Join(err, server.Stop())
	}()
	if !server.HasControllers() {
		fmt.Println("There is no kube-controller-manager among the binaries. The demo does without it.")
	}

	mgr, err := testenv.NewManager(server.Config, harness.Scheme(), "")
	if err != nil {
		return err
	}
	cloud := &memcloud.Cloud{}
	if err := (&machine.Reconciler{Cloud: cloud, Poll: time.Second, CreateWindow: time.Second, ScanInterval: time.Second}).SetupWithManager(mgr); err != nil {
		return err
	}
	managing, stopManager := context.WithCancel(ctx)
	stopped := make(chan error)
	go func() { stopped <- mgr.Start(managing) }()
	err = tell(ctx, mgr.GetClient(), mgr.GetAPIReader(), cloud)
	if err == nil {
		err = strip(ctx, mgr.GetClient(), mgr.GetAPIReader(), cloud)
	}
	stopManager()
	return errors.Join(err, <-stopped)
}
