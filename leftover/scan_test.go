package leftover_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/capi"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/internal/testkind"
	"github.com/safedelete/safedelete/leftover"
)

// inEachScope runs a test with a parent, and without.
func inEachScope(t *testing.T, name string, test func(*world)) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		t.Run("of a parent", func(t *testing.T) { test(newWorld(t)) })
		t.Run("of an installation", func(t *testing.T) {
			w := newWorld(t)
			w.asInstallation()
			test(w)
		})
	})
}

func TestWhatIsFound(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		arrange func(w *world, web *widget)
		want    []string
	}{
		"stripped-finalizer-is-found": {arrange: func(w *world, web *widget) { w.strip(web) }, want: []string{"i-web"}},
		"etcd-restore-is-found": {want: []string{"i-later"}, arrange: func(w *world, backup *widget) {
			w.strip(w.provisioned("later"))
			w.strip(backup)
			w.restore(backup, "web")
		}},
		"a new object of the same name claims nothing": {want: []string{"i-web"}, arrange: func(w *world, web *widget) {
			w.strip(web)
			w.Add(&widget{ObjectMeta: w.Meta("web")})
		}},
		"a copy claims": {arrange: func(w *world, web *widget) {
			w.strip(web)
			w.restore(web, "copy")
		}},
		"the backup in the status claims": {arrange: func(w *world, web *widget) {
			w.strip(web)
			moved := w.restore(web, "web")
			w.reconcile(moved)
			w.Unannotate(moved, finalize.AnnotationRecord)
		}},
		"an ID in the record claims": {arrange: func(w *world, _ *widget) {
			w.cloud.remove("i-web")
			w.cloud.add(w.scope(), leftover.Resource{ID: "i-web", Token: "retagged"})
		}},
		"a token of format 1 claims": {arrange: func(w *world, _ *widget) {
			old := &widget{ObjectMeta: w.Meta("old")}
			old.Annotations = map[string]string{"safedelete/create": `{"version":1,"object":"old","token":"t1","resources":{"server":{"started":"2026-01-02T03:04:05Z"}}}`}
			w.Add(old)
			w.cloud.add(w.scope(), leftover.Resource{ID: "i-old", Token: "t1"})
		}},
		"old-fleet-is-claimed": {arrange: func(w *world, _ *widget) { w.cloud.add(w.scope(), leftover.Resource{ID: "i-old"}) }},
		"on request, what has no token and is in no status": {want: []string{"i-stray"}, arrange: func(w *world, web *widget) {
			w.config.ReportUntagged = true
			w.cloud.add(w.scope(), leftover.Resource{ID: "i-old"}, leftover.Resource{ID: "i-stray"}, leftover.Resource{ID: "i-stray"})
			w.MergeStatus(web, `{"id":"i-old"}`)
		}},
		"other-installation-is-not-ours": {arrange: func(w *world, _ *widget) {
			other := newWorld(w.T.(*testing.T))
			other.cloud = w.cloud
			other.provisioned("web")
			other.provisioned("db")
			other.finds()
		}},
	} {
		inEachScope(t, name, func(w *world) {
			c.arrange(w, w.provisioned("web"))
			before, _ := w.cloud.list(w.scope())
			w.finds(c.want...)
			after, _ := w.cloud.list(w.scope())
			testenv.Equal(w.T, "the cloud after the scan", before, after)
		})
	}
}

func TestObjectsThatComeAndGo(t *testing.T) {
	t.Parallel()
	t.Run("create-in-flight-is-not-leftover", func(t *testing.T) {
		w, lists := newWorld(t), 0
		// Each list shows a server whose object came just before it, and one whose object went just before it.
		w.config.Scope = leftover.InInstallation(func(context.Context) ([]leftover.Resource, error) {
			lists++
			w.provisioned(fmt.Sprint("new-", lists))
			gone := w.provisioned(fmt.Sprint("gone-", lists))
			lagging, err := w.cloud.list(w.scope())
			w.Remove(gone)
			w.reconcile(gone)
			w.AwaitGone(gone)
			return lagging, err
		})
		w.finds()
		testenv.Equal(t, "the looks", 2, lists)
	})
}

func TestVoidScans(t *testing.T) {
	t.Parallel()
	type cause struct {
		arrange  func(w *world, other *widget)
		isPaused bool
		says     string
	}
	annotated := func(key, value string) func(*world, *widget) {
		return func(w *world, other *widget) { w.Annotate(other, key, value) }
	}
	for scenario, causes := range map[string]map[string]cause{
		"failed-scan-reports-nothing": {
			"a page of the cloud's list fails": {says: "listing the cloud: 503", arrange: func(w *world, _ *widget) { w.cloud.fail(errOutage) }},
			"a record is corrupt":              {says: "other: the annotation safedelete/record", arrange: annotated(finalize.AnnotationRecord, "{")},
			"a resource has no ID":             {says: "no ID", arrange: func(w *world, _ *widget) { w.cloud.add(w.scope(), leftover.Resource{Token: "t"}) }},
		},
		"moving-scope-is-not-scanned": {
			"the Cluster is paused": {isPaused: true, says: "the Cluster is paused", arrange: func(w *world, _ *widget) {
				w.Merge(w.cluster, `{"spec":{"paused":true}}`)
			}},
			"an object is paused": {isPaused: true, says: capi.PausedAnnotation, arrange: annotated(capi.PausedAnnotation, "")},
			"an object is moving": {isPaused: true, says: "clusterctl move", arrange: annotated(capi.MoveAnnotation, "")},
		},
	} {
		t.Run(scenario, func(t *testing.T) {
			for name, c := range causes {
				for when, isLate := range map[string]bool{" from the start": false, " at the second look": true} {
					inEachScope(t, name+when, func(w *world) {
						w.strip(w.provisioned("web"))
						other := w.provisioned("other")
						between := func() { c.arrange(w, other) }
						if !isLate {
							between()
							between = nil
						}
						found, err := w.scan(between)
						testenv.ErrorContains(w.T, err, c.says)
						testenv.Equal(w.T, "the error is ErrPaused", c.isPaused, errors.Is(err, leftover.ErrPaused))
						testenv.Equal(w.T, "the findings", nil, found)
					})
				}
			}
		})
	}
}

func TestAWholeMoveBetweenTwoLooks(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.strip(w.provisioned("web"))
	found, err := w.scan(func() { w.strip(w.parent) })
	testenv.ErrorContains(t, err, "the parent has gone")
	testenv.Equal(t, "the findings", nil, found)
}

func TestOneVoidScopeSparesTheOthers(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.strip(w.provisioned("web"))
	w.Add(&parent{ObjectMeta: w.Meta("half-moved"), Spec: testkind.Spec{ClusterName: "missing"}}, &parent{ObjectMeta: w.Meta("unguarded")})
	w.Annotate(w.parent, capi.ManagedByAnnotation, "") // That voids nothing.
	found, err := w.scan(nil)
	testenv.ErrorContains(t, err, "half-moved", "the Cluster does not exist", "unguarded: the parent has no record")
	testenv.Equal(t, "the findings", []string{"i-web"}, found)
}

func TestListsThatFail(t *testing.T) {
	t.Parallel()
	unserved := &unstructured.Unstructured{}
	unserved.SetGroupVersionKind(testkind.GroupVersion.WithKind("Unserved"))
	for says, arrange := range map[string]func(*world){
		"Unserved": func(w *world) { w.config.Owners = append(w.config.Owners, leftover.Kind(unserved, nil)) },
		"panic: a bug": func(w *world) {
			w.config.Scope = leftover.InInstallation(func(context.Context) ([]leftover.Resource, error) { panic("a bug") })
		},
		"listing the objects: 503": func(w *world) {
			w.config.Client = withPages(w.Client, func(page int, list *widgets) error {
				list.Continue = "1"
				return map[int]error{1: errOutage}[page]
			})
		},
	} {
		t.Run("failed-scan-reports-nothing/"+says, func(t *testing.T) {
			w := newWorld(t)
			w.strip(w.provisioned("web"))
			arrange(w)
			found, err := w.scan(nil)
			testenv.ErrorContains(t, err, says)
			testenv.Equal(t, "the findings", nil, found)
		})
	}
}

// pagedClient has its lists of widgets from a function.
type pagedClient struct {
	client.Client
	fill func(page int, list *widgets) error
}

func withPages(c client.Client, fill func(page int, list *widgets) error) client.Client {
	return pagedClient{Client: c, fill: fill}
}

func (c pagedClient) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	page, isWidgets := list.(*widgets)
	if !isWidgets {
		return c.Client.List(ctx, list, opts...)
	}
	number, _ := strconv.Atoi((&client.ListOptions{}).ApplyOptions(opts).Continue)
	return c.fill(number, page)
}

// fleet is a Scanner of so many widgets with a server each, and one server more.
func fleet(t testing.TB, size int, requests *int) *leftover.Scanner {
	resources := []leftover.Resource{{ID: "stray", Token: "gone"}}
	for i := range size {
		resources = append(resources, leftover.Resource{ID: fmt.Sprint("i-", i), Token: fmt.Sprint("token-", i)})
	}
	const pageSize = 500
	scanner, err := leftover.New(leftover.Config{
		Name: "fleet", CreateWindow: time.Millisecond, Owners: []leftover.Owner{leftover.Kind(&widget{}, nil)},
		Scope: leftover.InInstallation(func(context.Context) ([]leftover.Resource, error) { return resources, nil }),
		Client: withPages(fake.NewClientBuilder().WithScheme(scheme).Build(), func(page int, list *widgets) error {
			*requests++
			for i := page * pageSize; i < (page+1)*pageSize; i++ {
				name := fmt.Sprint("widget-", i)
				record := fmt.Sprintf(`{"version":3,"object":{"kind":"Widget","name":%q},"token":"token-%d"}`, name, i)
				list.Items = append(list.Items, widget{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name), Annotations: map[string]string{finalize.AnnotationRecord: record}}})
			}
			if (page+1)*pageSize < size {
				list.Continue = strconv.Itoa(page + 1)
			}
			return nil
		}),
	})
	testenv.Must(t, err)
	return scanner
}

// TestScale is not parallel, since it counts the process's memory. BenchmarkScan has the time.
func TestScale(t *testing.T) {
	t.Run("scan-is-linear", func(t *testing.T) {
		allocated := map[int]uint64{}
		for _, size := range []int{1000, 10000} {
			var requests int
			var before, after runtime.MemStats
			scanner := fleet(t, size, &requests)
			runtime.ReadMemStats(&before)
			findings, err := scanner.Scan(t.Context())
			runtime.ReadMemStats(&after)
			testenv.Must(t, err)
			allocated[size] = after.TotalAlloc - before.TotalAlloc
			testenv.Equal(t, "the findings", []leftover.Finding{{Resource: leftover.Resource{ID: "stray", Token: "gone"}}}, findings)
			testenv.Equal(t, "the requests of two looks", 2*size/500, requests)
		}
		if allocated[10000] > 15*allocated[1000] {
			t.Errorf("the bytes allocated, by size, are %v: want at most 15 times as many", allocated)
		}
	})
}

func BenchmarkScan(b *testing.B) {
	for _, size := range []int{1000, 10000} {
		b.Run(strconv.Itoa(size), func(b *testing.B) {
			scanner := fleet(b, size, new(int))
			b.ReportAllocs()
			for b.Loop() {
				_, err := scanner.Scan(b.Context())
				testenv.Must(b, err)
			}
		})
	}
}

func TestBadConfiguration(t *testing.T) {
	list := func(context.Context) ([]leftover.Resource, error) { return nil, nil }
	for says, spoil := range map[string]func(*leftover.Config){
		"Name is required":    func(c *leftover.Config) { c.Name = " " },
		"Manager is required": func(c *leftover.Config) { c.Client = nil },
		"Scope is required":   func(c *leftover.Config) { c.Scope = leftover.InInstallation(nil) },
		"Owners is required":  func(c *leftover.Config) { c.Owners = nil },
		"an empty object":     func(c *leftover.Config) { c.Owners = []leftover.Owner{{}} },
		"cannot be listed":    func(c *leftover.Config) { c.Owners[0] = leftover.Kind(&unstructured.Unstructured{}, nil) },
		`"Prod " is not`:      func(c *leftover.Config) { c.Namespace = "Prod " },
		"need a unit":         func(c *leftover.Config) { c.Interval = 10 },
	} {
		t.Run(says, func(t *testing.T) {
			cfg := leftover.Config{
				Name: "servers", Client: fake.NewClientBuilder().WithScheme(scheme).Build(),
				Scope: leftover.InInstallation(list), Owners: []leftover.Owner{leftover.Kind(&corev1.Secret{}, nil)},
			}
			spoil(&cfg)
			_, err := leftover.New(cfg)
			testenv.ErrorContains(t, err, says)
		})
	}
}
