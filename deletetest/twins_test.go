package deletetest_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/deletetest"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/internal/testkind"
)

// Each of these returns a reconciler with a bug, or its sound twin.

func sweepsTheAccount(buggy bool) config {
	cfg := inDeletion(noRequeue(func(ctx context.Context, p widgetPass) error {
		for _, name := range slices.Sorted(maps.Keys(p.cloud.servers)) {
			if buggy || name == p.widget.Name {
				if err := p.cloud.DeleteServer(name); err != nil {
					return err
				}
			}
		}
		return p.release(ctx)
	}))
	cfg.NewCloud = func(hook *deletetest.Hook) *fakeCloud {
		return &fakeCloud{hook: hook, servers: map[string]bool{"a stranger's": true}}
	}
	return cfg
}

func forgetsAnOldFleet(buggy bool) config {
	cfg := inDeletion(noRequeue(func(ctx context.Context, p widgetPass) error {
		if !buggy {
			if err := p.cloud.DeleteServer("old disk"); err != nil {
				return err
			}
		}
		return keepServer(ctx, p)
	}))
	guarded := widget("w")
	guarded.Finalizers = []string{finalizer}
	cfg.Objects, cfg.Existing = []client.Object{guarded}, func(cloud *fakeCloud) { cloud.servers["old disk"] = true }
	return cfg
}

// stopsAtAMissingServer has two mistakes that a vanish shows: the one at the server leaks more than the one at the disk.
func stopsAtAMissingServer(buggy bool) config {
	cfg := byHand(noRequeue(func(ctx context.Context, p widgetPass) error {
		if !p.deleting() {
			if err := p.protect(ctx); err != nil || p.widget.Status.ID != "" {
				return err
			}
			if err := errors.Join(p.cloud.PutServer("server"), p.cloud.PutServer("disk"), p.cloud.PutServer("ip")); err != nil {
				return err
			}
			return p.saveID(ctx, "id")
		}
		if buggy && !p.cloud.servers["server"] && p.widget.Status.ID != "" {
			return p.release(ctx)
		}
		if err := p.cloud.DeleteServer("disk"); err != nil {
			return err
		}
		if !buggy || p.cloud.servers["server"] {
			if err := p.cloud.DeleteServer("ip"); err != nil {
				return err
			}
		}
		if err := p.cloud.DeleteServer("server"); err != nil {
			return err
		}
		return p.release(ctx)
	}))
	cfg.Vanish = func(cloud *fakeCloud, name string) { delete(cloud.servers, name) }
	return cfg
}

func cleansUpByItsSpec(buggy bool) config {
	cfg := byHand(noRequeue(func(ctx context.Context, p widgetPass) error {
		if !p.deleting() {
			if err := p.protect(ctx); err != nil {
				return err
			}
			return p.cloud.PutServer("w " + p.widget.Spec.Value)
		}
		for _, name := range slices.Sorted(maps.Keys(p.cloud.servers)) {
			if !buggy || name == "w "+p.widget.Spec.Value {
				if err := p.cloud.DeleteServer(name); err != nil {
					return err
				}
			}
		}
		return p.release(ctx)
	}))
	original, edited := widget("w"), widget("w")
	original.Spec.Value, edited.Spec.Value = "east", "west"
	cfg.Objects, cfg.Edited = []client.Object{original}, []client.Object{edited}
	return cfg
}

func takesAnUninstallForAnOrder(buggy bool) config {
	return alsoTrying(inDeletion(noRequeue(func(ctx context.Context, p widgetPass) error {
		crd := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition"}}
		err := p.APIReader.Get(ctx, client.ObjectKey{Name: "widgets." + p.widget.GroupVersionKind().Group}, crd)
		if err != nil || !buggy && crd.DeletionTimestamp != nil {
			return err
		}
		return keepServer(ctx, p)
	})), deletetest.DeleteCRD)
}

func namesItsServerWithoutTheNamespace(buggy bool) config {
	return alsoTrying(byHand(noRequeue(func(ctx context.Context, p widgetPass) error {
		name := client.ObjectKeyFromObject(p.widget).String()
		if buggy {
			name = p.widget.Name
		}
		if p.deleting() {
			if err := p.cloud.DeleteServer(name); err != nil {
				return err
			}
			return p.release(ctx)
		}
		if err := p.protect(ctx); err != nil {
			return err
		}
		return p.cloud.PutServer(name)
	})), deletetest.Copy)
}

// forcesAFailedDelete makes a call that only a fault reaches.
func forcesAFailedDelete(buggy bool) config {
	return inDeletion(noRequeue(func(ctx context.Context, p widgetPass) error {
		if p.cloud.DeleteServer("w") == nil {
			return p.release(ctx)
		}
		err := p.cloud.hook.Delete("force", func() error { delete(p.cloud.servers, "w"); return nil })
		if err != nil && !buggy {
			return err
		}
		return p.release(ctx)
	}))
}

// replacesAServerInDoubt makes a spare when a check fails, and then takes the first away.
func replacesAServerInDoubt(buggy bool) config {
	return byHand(func(ctx context.Context, p widgetPass) (reconcile.Result, error) {
		switch hasFirst, hasSpare := p.cloud.servers["w"], p.cloud.servers["spare"]; {
		case p.deleting():
			if err := p.cloud.DeleteServer("spare"); err != nil {
				return reconcile.Result{}, err
			}
		case hasSpare && hasFirst && !buggy:
			return reconcile.Result{}, p.cloud.DeleteServer("w")
		case hasSpare:
			return reconcile.Result{}, nil
		case hasFirst && p.cloud.hook.Call("check", func() error { return nil }) != nil:
			return reconcile.Result{RequeueAfter: time.Second}, p.cloud.PutServer("spare")
		}
		return reconcile.Result{}, keepServer(ctx, p)
	})
}

// besideAGivenWidget keeps a server for one that is never deleted.
func besideAGivenWidget(buggy bool) config {
	cfg := inDeletion(noRequeue(func(ctx context.Context, p widgetPass) error {
		if buggy {
			return p.release(ctx)
		}
		return keepServer(ctx, p)
	}))
	cfg.Given = []client.Object{widget("given")}
	return cfg
}

// makesANetworkForItsParent does so with the first member, and leaves it to the parent's deletion.
func makesANetworkForItsParent(buggy bool) config {
	cfg := byHand(noRequeue(func(ctx context.Context, p widgetPass) error {
		switch isParent := p.widget.Name == "parent"; {
		case isParent && !p.deleting():
			return p.protect(ctx)
		case isParent && !buggy:
			return errors.Join(p.cloud.DeleteServer("network"), p.release(ctx))
		case isParent || p.deleting():
			return keepServer(ctx, p)
		}
		if err := keepServer(ctx, p); err != nil {
			return err
		}
		return p.cloud.PutServer("network")
	}))
	cfg.Given = []client.Object{&testkind.Widget{ObjectMeta: widget("parent").ObjectMeta}}
	return cfg
}

func TestABugIsFoundAndItsTwinPasses(t *testing.T) {
	for name, tt := range map[string]struct {
		config func(buggy bool) config
		want   []string
	}{
		"it deletes what was there before": {sweepsTheAccount, []string{"deleted too much of what was there before: a stranger's"}},
		"it leaks what an old fleet has":   {forgetsAnOldFleet, []string{"leak: old disk"}},
		"it leaks after a vanish":          {stopsAtAMissingServer, []string{"leak: disk, ip; after vanish server", "leak: ip; after vanish server in the deletion"}},
		"it leaks after an edit":           {cleansUpByItsSpec, []string{"leak: w east; after edit Widget"}},
		"it destroys in an uninstall":      {takesAnUninstallForAnOrder, []string{"deleted too much in an uninstall: w; after delete-crd Widget"}},
		"a copy takes the original's":      {namesItsServerWithoutTheNamespace, []string{"deleted too much for a copy: w; after copy"}},
		"a call comes only after a fault":  {forcesAFailedDelete, []string{"leak: w; after failed cloud: delete server in the deletion and failed cloud: force in the deletion"}},
		"a resource is replaced":           {replacesAServerInDoubt, []string{"created twice: spare; after failed cloud: check"}},
		"a Given has a resource":           {besideAGivenWidget, []string{"leak: *"}},
		"a Given is left a resource":       {makesANetworkForItsParent, []string{"leak: network"}},
	} {
		t.Run(name, func(t *testing.T) {
			found := causes(explore(t, tt.config(true)).Violations)
			for _, want := range tt.want {
				testenv.Equal(t, want+" is among\n"+strings.Join(found, "\n"), true, slices.Contains(found, want))
			}
			testenv.Equal(t, "the failures of the twin", "[]", fmt.Sprint(explore(t, tt.config(false)).Violations))
		})
	}
}
