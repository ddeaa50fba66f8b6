// Package explore puts the six examples, and reconcilers with known bugs,
// through deletetest.
package explore

import (
	"net/http"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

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
	"github.com/safedelete/safedelete/finalize"
)

const namespace = "default"

type (
	objects     = []client.Object
	controllers = []deletetest.Controller
	sources     = []source.Source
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

func withAllFaults(cfg deletetest.Config[*memcloud.Cloud], late ...client.Object) deletetest.Config[*memcloud.Cloud] {
	cfg.AllFaults, cfg.Late = true, late
	return cfg
}

// Examples returns the cases that must show no problem, with all faults on. The first is the machine's.
func Examples() []Case {
	cluster := harness.Cluster(namespace)
	owner, m := harness.Machines(namespace, "web")
	parent, members := family()
	metal := &infrav1.MetalMachine{ObjectMeta: inCluster("metal"), Spec: infrav1.MetalMachineSpec{Image: "linux"}}
	infra := &infrav1.CloudCluster{ObjectMeta: inCluster("infra"), Spec: infrav1.CloudClusterSpec{CredentialsSecret: "credentials", NodeSubnets: []string{"nodes"}}}
	secret, vpcEndpoint := harness.VPCEndpoint(namespace, "a")
	pool := objects{harness.Pool(namespace), harness.Claim(namespace, "claim")}
	return []Case{
		{Name: "machine", Config: withAllFaults(config(objects{m, harness.Credentials(namespace)}, objects{cluster, owner}, machines))},
		{Name: "network", Config: withAllFaults(config(objects{infra}, objects{cluster, harness.Credentials(namespace)}, networks))},
		{Name: "privatelink, parent deleted", Config: withAllFaults(config(objects{parent}, members, privateLinks), endpoint("c"))},
		{Name: "privatelink, members deleted", Config: withAllFaults(config(members, objects{parent}, privateLinks), endpoint("c"))},
		{Name: "ippool", Config: withAllFaults(config(pool, objects{cluster}, pools), harness.Claim(namespace, "late"))},
		{Name: "baremetal", Config: withAllFaults(config(objects{metal}, objects{cluster}, metals))},
		{Name: "vpcendpoint", Config: withAllFaults(config(objects{vpcEndpoint}, objects{secret}, vpcEndpoints))},
	}
}

// holdController restates what Hold.SetupWithManager watches.
func holdController(hold *finalize.Hold, users client.Object) deletetest.Controller {
	return deletetest.Controller{
		For: &corev1.Secret{}, Reconciler: hold,
		Watches: []deletetest.Watch{{Kind: users, Filter: predicate.GenerationChangedPredicate{}}},
	}
}

func machines(env deletetest.Env, cloud *memcloud.Cloud) (controllers, error) {
	r := &machine.Reconciler{Client: env.Client, APIReader: env.APIReader, Cloud: cloud}
	if err := r.Init(); err != nil {
		return nil, err
	}
	return controllers{
		{For: &infrav1.CloudMachine{}, Reconciler: r, Sources: sources{r.Watch(env.Cache)}},
		holdController(r.Credentials, &infrav1.CloudMachine{}),
	}, nil
}

func networks(env deletetest.Env, cloud *memcloud.Cloud) (controllers, error) {
	r := &network.Reconciler{Client: env.Client, APIReader: env.APIReader, Cloud: cloud}
	if err := r.Init(); err != nil {
		return nil, err
	}
	return controllers{
		{For: &infrav1.CloudCluster{}, Reconciler: r, Sources: sources{r.Watch(env.Cache)}},
		holdController(r.Credentials, &infrav1.CloudCluster{}),
	}, nil
}

func privateLinks(env deletetest.Env, cloud *memcloud.Cloud) (controllers, error) {
	// One member at a time, so that a run can be replayed exactly.
	r := &privatelink.Reconciler{Client: env.Client, APIReader: env.APIReader, API: cloud.Project("p"), Parallelism: 1}
	if err := r.Init(); err != nil {
		return nil, err
	}
	notStatus := predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{})
	return controllers{
		{For: &infrav1.PrivateEndpoint{}, Reconciler: r, Sources: sources{r.Siblings.Watch(env.Cache)}},
		{For: &infrav1.HostedControlPlane{}, Reconciler: r.Siblings, Filter: notStatus, Watches: []deletetest.Watch{{Kind: &infrav1.PrivateEndpoint{}, Filter: notStatus}}},
	}, nil
}

func pools(env deletetest.Env, cloud *memcloud.Cloud) (controllers, error) {
	r := &ippool.Reconciler{Client: env.Client, APIReader: env.APIReader, API: cloud.Project("p")}
	if err := r.Init(); err != nil {
		return nil, err
	}
	return controllers{{For: &infrav1.FloatingIPPool{}, Reconciler: r, Filter: ippool.Filter, Sources: sources{r.Watch(env.Cache)}, Watches: []deletetest.Watch{
		{Kind: &ipamv1.IPAddressClaim{}, Map: ippool.ToPool, Filter: ippool.Filter},
		{Kind: &ipamv1.IPAddress{}, Map: ippool.ToPool, Filter: ippool.Filter},
	}}}, nil
}

func metals(env deletetest.Env, cloud *memcloud.Cloud) (controllers, error) {
	r := &baremetal.Reconciler{Client: env.Client, APIReader: env.APIReader, API: cloud.Project("p")}
	if err := r.Init(); err != nil {
		return nil, err
	}
	return controllers{{For: &infrav1.MetalMachine{}, Reconciler: r, Sources: sources{r.Watch(env.Cache)}}}, nil
}

func vpcEndpoints(env deletetest.Env, cloud *memcloud.Cloud) (controllers, error) {
	var noHook *deletetest.Hook // The memcloud behind the handler has the hook, and knows what is a delete.
	r := &vpcendpoint.Reconciler{
		Client: env.Client, APIReader: env.APIReader, Endpoint: "http://127.0.0.1",
		HTTPClient: &http.Client{Transport: noHook.Transport(fakeaws.Handler(cloud))},
	}
	if err := r.Init(); err != nil {
		return nil, err
	}
	filter := predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{})
	return controllers{
		{For: &infrav1.VPCEndpoint{}, Reconciler: r, Filter: filter, Sources: sources{r.Watch(env.Cache)}},
		holdController(r.Credentials, &infrav1.VPCEndpoint{}),
	}, nil
}
