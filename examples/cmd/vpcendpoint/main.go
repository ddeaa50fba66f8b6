// Command vpcendpoint runs the vpcendpoint example against a kubeconfig.
// Install config/crd first.
package main

import (
	"errors"
	"flag"
	"fmt"
	"net/url"
	"os"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	infrav1 "github.com/safedelete/safedelete/examples/api/v1alpha1"
	"github.com/safedelete/safedelete/examples/vpcendpoint"
	"github.com/safedelete/safedelete/leftover"
)

var (
	endpoint     = flag.String("aws-endpoint", "", "URL of EC2 and Route 53 (default: AWS's own)")
	metrics      = flag.String("metrics-address", "0", "where to serve metrics, such as 127.0.0.1:8080; 0 for nowhere")
	election     = flag.String("leader-election-namespace", "", "namespace of the leader's Lease (default: no election, so run one copy)")
	installation = flag.String("installation", "", "name of this installation, with which its endpoints are tagged")
	scanWith     = flag.String("scan-with", "", "NAMESPACE/NAME of the Secret whose account is scanned for leftover endpoints (default: no scan)")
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
	namespace, name, _ := strings.Cut(*scanWith, "/")
	if *scanWith != "" && (name == "" || *installation == "") {
		return errors.New("-scan-with needs the form NAMESPACE/NAME, and -installation")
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
	r := &vpcendpoint.Reconciler{Endpoint: *endpoint, Installation: *installation}
	if err := r.SetupWithManager(mgr); err != nil {
		return err
	}
	if *scanWith != "" {
		scanner, err := leftover.New(r.Leftovers(client.ObjectKey{Namespace: namespace, Name: name}))
		if err != nil {
			return err
		}
		if err := mgr.Add(scanner); err != nil {
			return err
		}
	}
	return mgr.Start(ctrl.SetupSignalHandler())
}
