package ippool_test

import (
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterctlv1 "sigs.k8s.io/cluster-api/cmd/clusterctl/api/v1alpha3"
	"sigs.k8s.io/cluster-api/cmd/clusterctl/client/cluster"
	"sigs.k8s.io/cluster-api/cmd/clusterctl/client/config"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/examples/internal/harness"
	"github.com/safedelete/safedelete/examples/memcloud"
	"github.com/safedelete/safedelete/internal/testenv"
)

// installForMove adds the CRD of clusterctl's inventory.
func installForMove() (testenv.Options, error) {
	opts, err := harness.Install()
	if err != nil {
		return opts, err
	}
	capi, err := harness.ModuleDir("sigs.k8s.io/cluster-api")
	opts.CRDPaths = append(opts.CRDPaths, filepath.Join(capi, "cmd/clusterctl/config/crd/bases/clusterctl.cluster.x-k8s.io_providers.yaml"))
	return opts, err
}

// clusterctl returns clusterctl's client for a server, whose CRDs it labels as clusterctl init does.
func clusterctl(t *testing.T, s *testenv.Server) cluster.Client {
	scheme := harness.Scheme()
	testenv.Must(t, apiextensionsv1.AddToScheme(scheme))
	k, crds := s.Kube(t, scheme), &apiextensionsv1.CustomResourceDefinitionList{}
	testenv.Must(t, k.List(t.Context(), crds))
	for _, crd := range crds.Items {
		k.Merge(&crd, `{"metadata":{"labels":{"`+clusterctlv1.ClusterctlLabel+`":""}}}`)
	}
	settings, err := config.New(t.Context(), "", config.InjectReader(config.NewMemoryReader()))
	testenv.Must(t, err)
	return cluster.New(cluster.Kubeconfig{Path: s.Kubeconfig}, settings)
}

func TestMove(t *testing.T) {
	for name, isProtected := range map[string]bool{"move-keeps-infrastructure": false, "protected-object-is-refused/but not in a move": true} {
		t.Run(name, func(t *testing.T) {
			from, claim := newWorld(t), harness.Claim("", "claim")
			claim.Namespace, claim.OwnerReferences = from.Namespace, from.OwnerRef(from.cluster)
			from.Add(claim)
			from.pool.OwnerReferences = from.OwnerRef(from.cluster)
			testenv.Must(t, from.Update(t.Context(), from.pool))
			from.MergeStatus(from.cluster, `{"initialization":{"infrastructureProvisioned":true},"conditions":[
			{"type":"ControlPlaneInitialized","status":"True","reason":"Up","message":"","lastTransitionTime":"2020-01-01T00:00:00Z"}]}`)

			// The source's cache never sees its Cluster paused, or gone.
			from.Manage(func(mgr ctrl.Manager) error {
				return from.reconciler().SetupWithManager(lagging{mgr, from.cluster})
			})
			from.awaitServed(claim)
			if isProtected {
				harness.InstallPolicies(t, server.Get(t))
				for _, obj := range []client.Object{from.cluster, from.pool, claim} {
					from.Merge(obj, `{"metadata":{"labels":{"deletion-protection":""}}}`)
				}
				testenv.ErrorContains(t, from.Delete(t.Context(), from.pool), "deletion-protection")
			}
			warnings := harness.PolicyWarnings(t, server.Get(t))

			to := &world{Kube: target.Get(t).Kube(t, harness.Scheme()), cloud: from.cloud, pool: from.pool}
			to.Namespace = from.Namespace
			to.Add(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: to.Namespace}})
			to.start()

			testenv.Must(t, clusterctl(t, server.Get(t)).ObjectMover().Move(t.Context(), from.Namespace, clusterctl(t, target.Get(t)), false))

			from.AwaitGone(from.cluster, from.pool, claim, from.addressOf(claim))
			testenv.Equal(t, "the warnings about finalizers", warnings, harness.PolicyWarnings(t, server.Get(t)))
			to.awaitServed(claim)
			to.has("ip 192.0.2.1")
			testenv.Equal(t, "creates, deletes", []int{1, 0}, []int{to.cloud.Count(memcloud.Create, "ip"), to.cloud.Count(memcloud.Delete, "ip")})

			to.Remove(claim, to.pool)
			to.AwaitGone(claim, to.pool)
			to.has()
		})
	}
}

// lagging is a manager whose client shows an old version of one object for ever.
type lagging struct {
	ctrl.Manager
	view client.Object
}

func (l lagging) GetClient() client.Client {
	return harness.Stale{Client: l.Manager.GetClient(), Views: []client.Object{l.view}}
}
