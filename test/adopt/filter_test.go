package adopt_test

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/internal/testkind"
)

const (
	instanceLabel = "cluster.x-k8s.io/watch-filter"
	holdFinalizer = "example.com/in-use"
)

// labelled accepts the objects of one instance.
func labelled(instance string) predicate.Predicate {
	return predicate.NewPredicateFuncs(func(obj client.Object) bool { return obj.GetLabels()[instanceLabel] == instance })
}

// metaFor is Meta for an object of one instance.
func (w *world) metaFor(instance, name string) metav1.ObjectMeta {
	objectMeta := w.Meta(name)
	objectMeta.Labels = map[string]string{instanceLabel: instance}
	return objectMeta
}

func TestFilterOfSources(t *testing.T) {
	t.Parallel()
	cluster := func(m metav1.ObjectMeta) client.Object { return &testkind.Cluster{ObjectMeta: m} }
	for name, tt := range map[string]struct {
		source sourceMaker
		// trigger is an object whose arrival wakes the widgets that name it.
		trigger func(metav1.ObjectMeta) client.Object
	}{
		"Checker.Watch":              {pauseSource, cluster},
		"Finalizer.Watch":            {finalizerSource, cluster},
		"Siblings.Watch of Clusters": {siblingsSource, cluster},
		"Siblings.Watch of parents":  {siblingsSource, func(m metav1.ObjectMeta) client.Object { return &parent{ObjectMeta: m} }},
	} {
		t.Run(name+"/watch-filter", func(t *testing.T) {
			f := newFamily(t)
			f.siblingsConfig.ParentOf = func(member *widget) client.ObjectKey { return client.ObjectKey{Name: member.Spec.ClusterName} }
			logs := map[string]*wakeLog{"blue": {}, "green": {}}
			for instance := range logs {
				for _, trigger := range []string{"first", "last"} {
					f.Add(&widget{ObjectMeta: f.metaFor(instance, instance+"-"+trigger), Spec: testkind.Spec{ClusterName: trigger}})
				}
			}
			for instance, log := range logs {
				f.config.Filter = labelled(instance)
				f.Manage(func(mgr manager.Manager) error {
					return builder.ControllerManagedBy(mgr).Named(instance).WatchesRawSource(tt.source(f, mgr)).Complete(log)
				})
			}

			// Once the last trigger has woken a widget, all that the first one woke has been served.
			for _, trigger := range []string{"first", "last"} {
				f.Add(tt.trigger(f.Meta(trigger)))
				for instance, log := range logs {
					testenv.Eventually(t, instance+" to wake", true, func() bool { return slices.Contains(log.woken(), instance+"-"+trigger) })
				}
			}
			for instance, log := range logs {
				testenv.Equal(t, "what woke in "+instance, []string{instance + "-first", instance + "-last"}, log.woken())
			}
		})
	}
}

func TestFilterOfTheTeardownController(t *testing.T) {
	t.Parallel()
	for name, tt := range map[string]struct {
		setFilter func(*family, predicate.Predicate)
	}{
		"of the members": {func(f *family, filter predicate.Predicate) { f.config.Filter = filter }},
		"of the parents": {func(f *family, filter predicate.Predicate) { f.siblingsConfig.Filter = filter }},
	} {
		t.Run(name+"/watch-filter", func(t *testing.T) {
			f := newFamily(t)
			run := func(instance string) (stop func()) {
				tt.setFilter(f, labelled(instance))
				return f.Manage(func(mgr manager.Manager) error {
					f.useManager(mgr)
					f.start()
					return f.siblings.SetupWithManager(mgr, controller.Options{})
				})
			}
			addDeletingParent := func(instance, name string) *parent {
				p := &parent{ObjectMeta: f.metaFor(instance, name)}
				p.Finalizers = []string{finalizer}
				f.Add(p)
				member := &widget{ObjectMeta: f.metaFor(instance, name+"-member")}
				member.OwnerReferences = f.OwnerRef(p)
				f.addProvisioned(member)
				f.Remove(p)
				return p
			}
			green := addDeletingParent("green", "green")

			// The second parent waits in the queue behind all that the start put there.
			stop := run("blue")
			for _, name := range []string{"first", "second"} {
				blue := addDeletingParent("blue", name)
				f.AwaitGone(blue)
			}
			stop()
			f.cloudHas("green-member")
			testenv.Equal(t, "the condition of the other's parent", "", condition(testenv.Live(f.Kube, green).Status.Conditions, "Deleting"))
			f.hasFinalizers(green, finalizer)

			run("green")
			f.AwaitGone(green)
			f.cloudHas()
		})
	}
}

func TestFilterOfTheHoldController(t *testing.T) {
	t.Parallel()
	t.Run("watch-filter", func(t *testing.T) {
		w := newWorld(t)
		run := func(instance string) (stop func()) {
			w.config.Filter = labelled(instance)
			return w.Manage(func(mgr manager.Manager) error {
				w.useManager(mgr)
				hold, err := finalize.NewHold(w.newFinalizer(), finalize.HoldConfig[*widget]{
					Name: holdFinalizer,
					Kind: &corev1.Secret{},
					Uses: func(user *widget) client.ObjectKey { return client.ObjectKey{Name: user.Name} },
				})
				if err != nil {
					return err
				}
				return hold.SetupWithManager(mgr, controller.Options{})
			})
		}
		addUsedSecret := func(instance, name string) *corev1.Secret {
			secret := &corev1.Secret{ObjectMeta: w.Meta(name)}
			w.Add(secret)
			w.addProvisioned(&widget{ObjectMeta: w.metaFor(instance, name)})
			return secret
		}
		awaitHeld := func(secret *corev1.Secret) {
			testenv.Eventually(t, "the finalizers of "+secret.Name, []string{holdFinalizer}, func() []string { return testenv.Live(w.Kube, secret).Finalizers })
		}
		green := addUsedSecret("green", "green")

		// The second Secret waits in the queue behind all that the start put there.
		stop := run("blue")
		awaitHeld(addUsedSecret("blue", "first"))
		awaitHeld(addUsedSecret("blue", "second"))
		stop()
		w.hasFinalizers(green)

		run("green")
		awaitHeld(green)
	})
}
