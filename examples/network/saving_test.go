package network_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"

	"sigs.k8s.io/cluster-api/util/deprecated/v1beta1/patch" //nolint:staticcheck // It goes with the legacy conditions.
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	infrav1 "github.com/safedelete/safedelete/examples/api/v1alpha1"
	"github.com/safedelete/safedelete/examples/internal/harness"
	"github.com/safedelete/safedelete/examples/memcloud"
	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testenv"
)

// closing is a function whose deferred save always has something to store.
type closing struct {
	w *world
	// annotation is the key that it saves, which the API server may refuse.
	annotation string
	// saves has the outcome of each.
	saves []error
}

func (c *closing) reconcile(ctx context.Context, cluster *infrav1.CloudCluster, pass *finalize.Pass) (_ reconcile.Result, err error) {
	helper, err := patch.NewHelper(cluster, c.w.Client)
	if err != nil {
		return reconcile.Result{}, err
	}
	defer func() {
		cluster.Annotations = map[string]string{c.annotation: strconv.Itoa(len(c.saves))}
		saveErr := helper.Patch(ctx, cluster)
		c.saves = append(c.saves, saveErr)
		err = errors.Join(err, saveErr)
	}()
	return pass.CleanUp(ctx, finalize.Each("ips", cluster.Status.PublicIPs, c.w.deleteIP))
}

func TestDeferredClose(t *testing.T) {
	harness.Run(t, poolWorld, map[string]func(*testing.T, *world){
		"it succeeds/scope-closes-before-release": func(t *testing.T, w *world) {
			c := &closing{w: w, annotation: "example.com/pass"}
			w.around(c.reconcile)
			w.finishesInOnePass()
			// After the release it would have got a NotFound.
			testenv.Equal(t, "the saves", []error{nil}, c.saves)
		},
		"it fails/scope-closes-before-release": func(t *testing.T, w *world) {
			c := &closing{w: w, annotation: "not a key"}
			w.around(c.reconcile)
			_, err := w.pass()
			testenv.ErrorContains(t, err, "not a key")
			w.has()
			w.isHeld("after the steps")

			c.annotation = "example.com/pass"
			w.finishes()
		},
	})
}

// saver applies a change to the status and stores it.
type saver func(ctx context.Context, c client.Client, cluster *infrav1.CloudCluster, change func()) error

func saveByHelper(ctx context.Context, c client.Client, cluster *infrav1.CloudCluster, change func()) error {
	helper, err := patch.NewHelper(cluster, c)
	if err != nil {
		return err
	}
	change()
	return helper.Patch(ctx, cluster)
}

func saveByPatch(ctx context.Context, c client.Client, cluster *infrav1.CloudCluster, change func()) error {
	before := cluster.DeepCopy()
	change()
	return c.Status().Patch(ctx, cluster, client.MergeFrom(before))
}

func TestOwnWrites(t *testing.T) {
	for name, tc := range map[string]struct {
		save        saver
		otherWriter bool
		wantRuns    int
		wantDeletes int
	}{
		"helper":                     {save: saveByHelper, wantRuns: 1, wantDeletes: 4},
		"direct patch":               {save: saveByPatch, wantRuns: 1, wantDeletes: 4},
		"helper, other writer":       {save: saveByHelper, otherWriter: true, wantRuns: 2, wantDeletes: 5},
		"direct patch, other writer": {save: saveByPatch, otherWriter: true, wantRuns: 2, wantDeletes: 5},
	} {
		t.Run(name+"/own-writes-pass-the-fence", func(t *testing.T) {
			t.Parallel()
			w := poolWorld(t)
			addResource := func(key string) {
				w.MergeStatus(w.cluster, fmt.Sprintf(`{"resources":{%q:%q}}`, key, w.newIP(key)))
			}
			addResource("known")
			w.cloud.Intercept(func(call memcloud.Call, do func() error) error {
				// This is after the steps were listed, and before saves whose replies have the new ID.
				if tc.otherWriter && call.Op == memcloud.Delete && call.Name == "a" {
					addResource("late")
				}
				return do()
			})

			runs := 0
			w.around(func(ctx context.Context, cluster *infrav1.CloudCluster, pass *finalize.Pass) (reconcile.Result, error) {
				runs++
				status := &cluster.Status
				deleteAndSave := func(ctx context.Context, id string) error {
					if err := w.deleteIP(ctx, id); err != nil {
						return err
					}
					return tc.save(ctx, w.Client, cluster, func() {
						status.PublicIPs = slices.DeleteFunc(status.PublicIPs, func(other string) bool { return other == id })
						maps.DeleteFunc(status.Resources, func(_, other string) bool { return other == id })
					})
				}
				return pass.CleanUp(ctx,
					finalize.Each("resources", slices.Sorted(maps.Values(status.Resources)), deleteAndSave),
					finalize.Each("pool", status.PublicIPs, deleteAndSave),
				)
			})
			w.finishes()
			testenv.Equal(t, "the runs of the steps", tc.wantRuns, runs)
			testenv.Equal(t, "the deletes, of which the second finds nothing", 2*tc.wantDeletes, w.cloud.Count(memcloud.Delete, "ip"))
		})
	}
}
