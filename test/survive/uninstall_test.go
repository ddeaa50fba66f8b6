package survive_test

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/internal/testcloud"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/internal/testkind"
)

// installed is a network whose widgets and parents are of an API group of their own, so that a test can delete their CRDs.
type installed struct {
	*network
	group string
	// requests are the controller's. It has no RBAC on CRDs.
	requests testenv.Requests
}

var groups atomic.Int32

func newInstalled(t *testing.T) *installed {
	version := schema.GroupVersion{Group: fmt.Sprintf("chart%d.example.com", groups.Add(1)), Version: "v1"}
	own := runtime.NewScheme()
	testenv.Must(t, errors.Join(clientgoscheme.AddToScheme(own), apiextensionsv1.AddToScheme(own)))
	own.AddKnownTypes(version, &widget{}, &parent{})
	own.AddKnownTypeWithName(version.WithKind("WidgetList"), &testkind.List[widget]{})
	metav1.AddToGroupVersion(own, version)

	w := newWorld(t)
	w.Kube = server.Get(t).Kube(t, own)
	i := &installed{network: newNetworkIn(w), group: version.Group}
	i.install("Widget")
	i.install("Parent")
	restricted := i.requests.Wrap(i.asUserOf("widgets", "widgets/status"))
	mgr, err := testenv.NewManager(restricted, own, i.Namespace)
	testenv.Must(t, err)
	direct, err := client.New(restricted, client.Options{Scheme: own})
	testenv.Must(t, err)
	i.config.Manager, i.config.Client, i.config.APIReader = mgr, direct, direct
	i.start()
	return i
}

func (i *installed) crd(kind string) *apiextensionsv1.CustomResourceDefinition {
	return testkind.CRD(i.group, kind, apiextensionsv1.NamespaceScoped, "v1")
}

func (i *installed) install(kind string) {
	i.T.Helper()
	_, err := envtest.InstallCRDs(i.Config, envtest.CRDInstallOptions{CRDs: []*apiextensionsv1.CustomResourceDefinition{i.crd(kind)}})
	testenv.Must(i.T, err)
}

// uninstall deletes a CRD, and waits until the API server has deleted the given objects for that.
func (i *installed) uninstall(kind string, deleted ...*widget) {
	i.T.Helper()
	i.Remove(i.crd(kind))
	for _, w := range deleted {
		testenv.Eventually(i.T, "the deletion of "+w.Name, true, func() bool { return object.Deleting(testenv.Live(i.Kube, w)) })
	}
}

func (i *installed) takeLooks() int {
	return len(slices.DeleteFunc(i.requests.Take(), func(r testenv.Request) bool { return r.Path != "/apis/"+i.group+"/v1" }))
}

func TestUninstall(t *testing.T) {
	run(t, newInstalled, map[string]func(*testing.T, *installed){
		"their own, crd-deletion-holds": func(t *testing.T, i *installed) {
			a, b, c := i.provisioned("a", "east/a"), i.provisioned("b", "east/b"), i.provisioned("c", "east/c")
			i.Annotate(c, finalize.AnnotationDeletionPolicy, "delete")
			i.uninstall("Widget", a, b, c)
			for _, w := range []*widget{a, b, c} {
				mustHold(t, i.reconcile(w), finalize.ReasonCRDDeleted, "Widget."+i.group, "kubectl annotate", "=retain", "destroy")
				testenv.Equal(t, "the condition", finalize.ReasonCRDDeleted, i.condition(w, finalize.ConditionDeleting).Reason)
			}
			i.has("east/a", "east/b", "east/c")

			i.Annotate(a, finalize.AnnotationDeletionPolicy, "destroy")
			i.Annotate(b, finalize.AnnotationDeletionPolicy, "retain")
			i.Annotate(c, finalize.AnnotationAbandon, "all")
			for _, w := range []*widget{a, b, c} {
				mustRelease(t, i.reconcile(w))
			}
			i.has("east/b", "east/c")
		},
		"their owner's, crd-deletion-holds": func(t *testing.T, i *installed) {
			owner := &parent{ObjectMeta: i.Meta("owner")}
			i.Add(owner)
			w := &widget{ObjectMeta: i.Meta("w"), Spec: testkind.Spec{Value: "east/a"}}
			w.OwnerReferences = i.OwnerRef(owner)
			i.Add(w)
			i.passAtOnce(w)
			i.uninstall("Parent")
			i.AwaitGone(i.crd("Parent"))
			i.Remove(w) // As the garbage collector does, if it knows the kind by then.
			mustHold(t, i.reconcile(w), finalize.ReasonCRDDeleted, "Parent."+i.group)

			i.install("Parent")
			i.start()
			mustHold(t, i.reconcile(w), finalize.ReasonCRDDeleted, "Parent."+i.group)
			i.has("east/a")
			i.Annotate(w, finalize.AnnotationDeletionPolicy, "destroy")
			mustRelease(t, i.reconcile(w))
			i.has()
		},
		"with no Manager, the CRD is read, crd-deletion-holds": func(t *testing.T, i *installed) {
			w := i.provisioned("w", "east/a")
			i.config.Manager = nil
			i.start()
			i.uninstall("Widget", w)
			mustHold(t, i.reconcile(w), finalize.ReasonAPIError, "Config.Manager", "get on customresourcedefinitions")
			i.config.APIReader = i.Client
			i.start()
			mustHold(t, i.reconcile(w), finalize.ReasonCRDDeleted)
			i.has("east/a")
		},
		"the objects and then the CRD meet no hold": func(t *testing.T, i *installed) {
			w := i.provisioned("w", "east/a")
			i.failure = testcloud.ErrOutage
			i.Remove(w)
			mustHold(t, i.reconcile(w), finalize.ReasonStepFailed)
			i.uninstall("Widget")
			i.start()
			i.failure = nil
			mustRelease(t, i.reconcile(w))
			i.has()
			i.AwaitGone(i.crd("Widget"))
		},
		"an owner reference of a version that is no longer served meets no hold": func(_ *testing.T, i *installed) {
			owner := &parent{ObjectMeta: i.Meta("owner")}
			i.Add(owner)
			w := i.provisioned("w", "east/a")
			i.Merge(w, fmt.Sprintf(`{"metadata":{"ownerReferences":[{"apiVersion":"test.example.com/v1alpha1","kind":"Parent","name":"p","uid":%q}]}}`, owner.UID))
			i.deletes(w)
		},
		"one look for a deletion, and few for many": func(t *testing.T, i *installed) {
			const many = 60
			var widgets []*widget
			for n := range many + 1 {
				widgets = append(widgets, i.addWidget(fmt.Sprint("w", n), "", finalizer))
				i.Remove(widgets[n])
			}
			i.passAtOnce(i.addWidget("first", ""))
			i.takeLooks()
			mustRelease(t, i.pass(widgets[many]))
			testenv.Equal(t, "looks for one", 1, i.takeLooks())

			for waiting := widgets[:many]; len(waiting) > 0; i.clock.Sleep(time.Second) {
				waiting = slices.DeleteFunc(waiting, func(w *widget) bool { return i.pass(w).Released() })
			}
			testenv.Equal(t, "looks for many", 10, i.takeLooks())
		},
	})
}
