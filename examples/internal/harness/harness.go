// Package harness has what the examples' tests and the demo share.
package harness

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"

	infrav1 "github.com/safedelete/safedelete/examples/api/v1alpha1"
	"github.com/safedelete/safedelete/examples/memcloud"
	"github.com/safedelete/safedelete/internal/testenv"
)

// Scheme returns every kind that the examples use.
func Scheme() *runtime.Scheme {
	s := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(corev1.AddToScheme, eventsv1.AddToScheme, rbacv1.AddToScheme, clusterv1.AddToScheme, ipamv1.AddToScheme, infrav1.AddToScheme)
	utilruntime.Must(builder.AddToScheme(s))
	return s
}

// ModuleDir returns the folder of a module that the examples depend on.
func ModuleDir(module string) (string, error) {
	out, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", module).Output()
	if err != nil {
		return "", fmt.Errorf("finding %s (run this from the examples module): %w", module, err)
	}
	return strings.TrimSpace(string(out)), nil
}

// Install returns the options of a control plane with the examples' CRDs and
// Cluster API's own.
func Install() (testenv.Options, error) {
	examples, err := ModuleDir("github.com/safedelete/safedelete/examples")
	if err != nil {
		return testenv.Options{}, err
	}
	capi, err := ModuleDir("sigs.k8s.io/cluster-api")
	opts := testenv.Options{Controllers: true, CRDPaths: []string{filepath.Join(examples, "config", "crd")}}
	for _, name := range []string{
		"cluster.x-k8s.io_clusters", "cluster.x-k8s.io_machines", "ipam.cluster.x-k8s.io_ipaddressclaims", "ipam.cluster.x-k8s.io_ipaddresses",
	} {
		opts.CRDPaths = append(opts.CRDPaths, filepath.Join(capi, "core", "config", "crd", "bases", name+".yaml"))
	}
	return opts, err
}

// Condition gives a condition as "Status Reason: message", or "" if it is absent.
func Condition(conditions []metav1.Condition, conditionType string) string {
	c := meta.FindStatusCondition(conditions, conditionType)
	if c == nil {
		return ""
	}
	return strings.TrimSuffix(fmt.Sprintf("%s %s: %s", c.Status, c.Reason, c.Message), ": ")
}

// Kinds is the inventory of a cloud without the names.
func Kinds(cloud *memcloud.Cloud) (kinds []string) {
	for _, item := range cloud.Inventory() {
		kinds = append(kinds, strings.Fields(item)[0])
	}
	return kinds
}
