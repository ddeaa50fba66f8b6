package survive_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/internal/testkind"
)

// Ordinary work meets none of the holds for a deletion that nobody meant. The garbage
// collector and the namespace controller are real, and the controller runs in a manager.
func TestOrdinaryDeletionsMeetNoHold(t *testing.T) {
	t.Parallel()
	for name, tt := range map[string]struct {
		// storedBefore gives the objects their finalizers as an earlier release did, with no record.
		storedBefore bool
		deleted      func(f *family, cluster *testkind.Cluster, members []*widget) []client.Object
	}{
		"the objects": {deleted: func(f *family, _ *testkind.Cluster, members []*widget) []client.Object {
			return []client.Object{members[0], members[1], f.parent}
		}},
		"a parent": {deleted: func(f *family, _ *testkind.Cluster, _ []*widget) []client.Object { return []client.Object{f.parent} }},
		"a Cluster": {deleted: func(_ *family, cluster *testkind.Cluster, _ []*widget) []client.Object {
			return []client.Object{cluster}
		}},
		"a namespace": {deleted: func(f *family, _ *testkind.Cluster, _ []*widget) []client.Object {
			return []client.Object{&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: f.Namespace}}}
		}},
		"a Cluster, after an upgrade": {storedBefore: true, deleted: func(_ *family, cluster *testkind.Cluster, _ []*widget) []client.Object {
			return []client.Object{cluster}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server.Get(t).NeedControllers(t)
			f := newFamily(t)
			cluster := &testkind.Cluster{ObjectMeta: f.Meta("c")}
			f.Add(cluster)
			f.parent.OwnerReferences = f.OwnerRef(cluster)
			testenv.Must(t, f.Update(f.ctx, f.parent))
			members := []*widget{f.addMember("a"), f.addMember("b")}
			for _, member := range members {
				f.Merge(member, `{"spec":{"clusterName":"c"}}`)
			}
			if tt.storedBefore {
				for _, obj := range []client.Object{f.parent, members[0], members[1]} {
					f.Merge(obj, `{"metadata":{"finalizers":["`+finalizer+`"]}}`)
				}
			}
			f.runInAManager()
			testenv.Eventually(t, "the cloud", []string{"a", "b", "zone"}, f.cloud.Inventory)

			for _, obj := range tt.deleted(f, cluster, members) {
				testenv.Must(t, client.IgnoreNotFound(f.Delete(f.ctx, obj)))
			}
			f.AwaitGone(members[0], members[1], f.parent)
			f.cloudHas()
			testenv.Equal(t, "Warnings", nil, f.events.with("Warning"))
		})
	}
}

func (f *family) runInAManager() {
	f.T.Helper()
	f.manage(f.Config, cache.Options{}, func(mgr manager.Manager) error {
		f.memberConfig.Manager, f.memberConfig.Client = mgr, mgr.GetClient()
		f.start()
		if err := f.siblings.SetupWithManager(mgr, controller.Options{}); err != nil {
			return err
		}
		return builder.ControllerManagedBy(mgr).For(&widget{}).WithEventFilter(documentedFilter).
			WatchesRawSource(f.siblings.Watch(mgr.GetCache())).Complete(reconcile.AsReconciler(mgr.GetClient(), f))
	})
}
