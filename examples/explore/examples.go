// Package explore puts the six examples, and reconcilers with known bugs,
// through deletetest.
package explore

import (
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/safedelete/safedelete/deletetest"
	infrav1 "github.com/safedelete/safedelete/examples/api/v1alpha1"
	"github.com/safedelete/safedelete/examples/baremetal"
	"github.com/safedelete/safedelete/examples/internal/harness"
	"github.com/safedelete/safedelete/examples/ippool"
	"github.com/safedelete/safedelete/examples/machine"
	"github.com/safedelete/safedelete/examples/memcloud"
	"github.com/safedelete/safedelete/examples/network"
	"github.com/safedelete/safedelete/examples/privatelink"
	"github.com/safedelete/safedelete/examples/vpcendpoint"
	"github.com/safedelete/safedelete/examples/vpcendpoint/fakeaws"
)

const namespace = "default"

type (
	objects     = []client.Object
	controllers = []deletetest.Controller
	builder     = func(deletetest.Env, *memcloud.Cloud) (controllers, error)
)

func config(deleted, given objects, build builder) deletetest.Config[*memcloud.Cloud] {
	return deletetest.Config[*memcloud.Cloud]{
		Scheme: harness.Scheme(), Objects: deleted, Given: given,
		NewCloud: newCloud, Inventory: (*memcloud.Cloud).Inventory, Controllers: build,
		Vanish: (*memcloud.Cloud).VanishEntry,
	}
}

func newCloud(hook *deletetest.Hook) *memcloud.Cloud {
	cloud := &memcloud.Cloud{}
	cloud.Linger("server", 2)
	cloud.Linger("endpoint", 1)
	cloud.Linger("load-balancer", 1)
	cloud.Intercept(func(call memcloud.Call, do func() error) error {
		name := string(call.Op) + " " + call.Kind + " " + call.Name
		if call.Op == memcloud.Delete {
			return hook.Delete(name, do)
		}
		return hook.Call(name, do)
	})
	return cloud
}

func inCluster(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{clusterv1.ClusterNameLabel: "cluster"}}
}

func endpoint(name string) *infrav1.PrivateEndpoint {
	e := &infrav1.PrivateEndpoint{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	e.OwnerReferences = []metav1.OwnerReference{{APIVersion: infrav1.GroupVersion.String(), Kind: "HostedControlPlane", Name: "hcp"}}
	return e
}

// family returns a control plane and its two endpoints.
func family() (parent client.Object, members objects) {
	return &infrav1.HostedControlPlane{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "hcp"}}, objects{endpoint("a"), endpoint("b")}
}

// withEveryFault adds those that are off by default.
func withEveryFault(cfg deletetest.Config[*memcloud.Cloud], late ...client.Object) deletetest.Config[*memcloud.Cloud] {
	cfg.Also, cfg.Late = []deletetest.Fault{deletetest.DeleteGiven, deletetest.StaleMove, deletetest.PauseOne}, late
	return cfg
}

// example describes controllers by their own SetupWithManager.
func example(name string, deleted, given objects, setup func(manager.Manager, *memcloud.Cloud) error, late ...client.Object) Case {
	cfg := withEveryFault(config(deleted, given, nil), late...)
	cfg.Setup = setup
	return Case{Name: name, Config: cfg}
}

// Examples returns the cases that must show no problem, with every fault on. The first is the machine's.
func Examples() []Case {
	cluster, credentials := harness.Cluster(namespace), harness.Credentials(namespace)
	m := &infrav1.CloudMachine{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "web"}, Spec: infrav1.CloudMachineSpec{CredentialsSecret: "credentials"}}
	ofMachine := example("machine", objects{m, credentials}, nil, machines)
	ofMachine.Config.ClusterAPI.InfraMachines = objects{m}

	infra := &infrav1.CloudCluster{ObjectMeta: inCluster("infra"), Spec: infrav1.CloudClusterSpec{CredentialsSecret: "credentials", NodeSubnets: []string{"nodes"}}}
	renamed := infra.DeepCopy()
	renamed.Spec.NodeSubnets = []string{"workers"}
	ofNetwork := example("network", objects{infra}, objects{cluster, credentials}, networks)
	ofNetwork.Config.Edited = objects{renamed}

	parent, members := family()
	metal := &infrav1.MetalMachine{ObjectMeta: inCluster("metal"), Spec: infrav1.MetalMachineSpec{Image: "linux"}}
	secret, vpcEndpoint := harness.VPCEndpoint(namespace, "a")
	pool := objects{harness.Pool(namespace), harness.Claim(namespace, "claim")}
	return []Case{
		ofMachine,
		ofNetwork,
		example("privatelink, parent deleted", objects{parent}, members, privateLinks, endpoint("c")),
		example("privatelink, members deleted", members, objects{parent}, privateLinks, endpoint("c")),
		example("ippool", pool, objects{cluster}, pools, harness.Claim(namespace, "late")),
		example("baremetal", objects{metal}, objects{cluster}, metals),
		example("vpcendpoint", objects{vpcEndpoint}, objects{secret}, vpcEndpoints),
	}
}

func machines(mgr manager.Manager, cloud *memcloud.Cloud) error {
	return (&machine.Reconciler{Cloud: cloud}).SetupWithManager(mgr)
}

func networks(mgr manager.Manager, cloud *memcloud.Cloud) error {
	return (&network.Reconciler{Cloud: cloud}).SetupWithManager(mgr)
}

// privateLinks cleans up one member at a time, so that a run can be replayed exactly.
func privateLinks(mgr manager.Manager, cloud *memcloud.Cloud) error {
	return (&privatelink.Reconciler{API: cloud.Project("p"), Parallelism: 1}).SetupWithManager(mgr)
}

func pools(mgr manager.Manager, cloud *memcloud.Cloud) error {
	return (&ippool.Reconciler{API: cloud.Project("p")}).SetupWithManager(mgr)
}

func metals(mgr manager.Manager, cloud *memcloud.Cloud) error {
	return (&baremetal.Reconciler{API: cloud.Project("p")}).SetupWithManager(mgr)
}

func vpcEndpoints(mgr manager.Manager, cloud *memcloud.Cloud) error {
	var noHook *deletetest.Hook // The memcloud behind the handler has the hook, and knows what is a delete.
	r := &vpcendpoint.Reconciler{Endpoint: "http://127.0.0.1", HTTPClient: &http.Client{Transport: noHook.Transport(fakeaws.Handler(cloud))}}
	return r.SetupWithManager(mgr)
}
