package survive_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testenv"
)

const managedBy = "cluster.x-k8s.io/managed-by"

func TestCascade(t *testing.T) {
	t.Parallel()
	for name, tt := range map[string]struct {
		policy metav1.DeletionPropagation
		stays  bool
	}{
		"cascade-orphan-spares-dependents": {metav1.DeletePropagationOrphan, true},
		"background":                       {metav1.DeletePropagationBackground, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server.Get(t).NeedControllers(t)
			p := newProvider(t)
			p.startWith(finalize.Dependents[*corev1.ConfigMap]{}.Delete("config"))
			w := &widget{ObjectMeta: p.Meta("w")}
			w.Finalizers = []string{finalizer}
			p.Add(w)
			owned := &corev1.ConfigMap{ObjectMeta: p.Meta("owned")}
			owned.OwnerReferences = p.OwnerRef(w)
			p.Add(owned)

			testenv.Must(t, p.Delete(p.ctx, w, client.PropagationPolicy(tt.policy)))
			testenv.Eventually(t, "the release", true, func() bool { return p.reconcile(w).Released() })
			p.AwaitGone(w)
			testenv.Equal(t, "the dependent exists", tt.stays, p.Exists(owned))
		})
	}
}

func TestExternallyManaged(t *testing.T) {
	t.Parallel()
	for name, external := range map[string]func(*family, *widget) client.Object{
		"a member": func(_ *family, member *widget) client.Object { return member },
		"a parent": func(f *family, _ *widget) client.Object { return f.parent },
	} {
		t.Run(name+", external-member-gets-no-write", func(t *testing.T) {
			t.Parallel()
			f := newFamily(t)
			member := f.provisioned("a")
			obj := external(f, member)
			f.Annotate(obj, managedBy, "terraform")
			f.Remove(f.parent, member)
			version := testenv.Live(f.Kube, obj).GetResourceVersion()

			mustHold(t, f.reconcile(member), finalize.ReasonWaitingForParent)
			mustHold(t, f.tearDown(), finalize.ReasonPaused, managedBy)
			testenv.Equal(t, "its resourceVersion", version, testenv.Live(f.Kube, obj).GetResourceVersion())
			testenv.Equal(t, "its events", nil, f.events.with(obj.GetName()+": Normal"))
			f.cloudHas("a", "zone")
		})
	}
}
