// Command vpcendpoint runs the vpcendpoint example against a kubeconfig.
// Install config/crd first.
package main

import (
	"errors"
	"flag"
	"fmt"
	"net/url"
	"os"

	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	infrav1 "github.com/safedelete/safedelete/examples/api/v1alpha1"
	"github.com/safedelete/safedelete/examples/vpcendpoint"
)

var (
	endpoint = flag.String("aws-endpoint", "", "URL of EC2 and Route 53 (default: AWS's own)")
	metrics  = flag.String("metrics-address", "0", "where to serve metrics, such as 127.0.0.1:8080; 0 for nowhere")
	election = flag.String("leader-election-namespace", "", "namespace of the leader's Lease (default: no election, so run one copy)")
)

func main() {
	flag.Parse() // controller-runtime adds -kubeconfig.
	ctrl.SetLogger(klog.Background())
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "vpcendpoint:", err)
		os.Exit(1)
	}
}

func run() error {
	if u, err := url.Parse(*endpoint); *endpoint != "" && (err != nil || u.Host == "") {
		return fmt.Errorf("-aws-endpoint %q is not a URL such as http://127.0.0.1:4566", *endpoint)
	}
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), infrav1.AddToScheme(scheme)); err != nil {
		return err
	}
	config, err := ctrl.GetConfig()
	if err != nil {
		return err
	}
	mgr, err := ctrl.NewManager(config, ctrl.Options{
		Scheme: scheme, Metrics: metricsserver.Options{BindAddress: *metrics},
		LeaderElection: *election != "", LeaderElectionNamespace: *election, LeaderElectionID: "vpcendpoint",
	})
	if err != nil {
		return err
	}
	if err := (&vpcendpoint.Reconciler{Endpoint: *endpoint}).SetupWithManager(mgr); err != nil {
		return err
	}
	return mgr.Start(ctrl.SetupSignalHandler())
}
