package machine_test

import (
	"context"
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/patch"

	infrav1 "github.com/safedelete/safedelete/examples/api/v1alpha1"
	"github.com/safedelete/safedelete/examples/machine"
	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/retry"
)

// helperWithConditions takes a machine through its life, while both Guard and
// the patch helper write its status. There is a subtest for each way to end it.
func helperWithConditions(t *testing.T, helperFirst, samePass bool) {
	run := func(name string, test func(*testing.T, *patchingCaller)) {
		t.Run(fmt.Sprintf("helperFirst=%t samePass=%t %s", helperFirst, samePass, name), func(t *testing.T) {
			test(t, newPatchingCaller(t, helperFirst, samePass))
		})
	}
	run("skips its save after the release", func(t *testing.T, c *patchingCaller) {
		c.skipsAfterRelease = true
		c.liveUntilHeld()
		c.release()
		testenv.Equal(t, "exists", false, c.Exists(c.m))
	})
	run("has nothing to save after the release", func(t *testing.T, c *patchingCaller) {
		c.liveUntilHeld()
		c.stamps = false
		c.release()
		testenv.Equal(t, "exists", false, c.Exists(c.m))
	})
	run("saves an object that outlives the release", func(t *testing.T, c *patchingCaller) {
		c.Merge(c.m, `{"metadata":{"finalizers":["example.com/other"]}}`)
		c.liveUntilHeld()
		c.release()
		testenv.Equal(t, "finalizers", []string{"example.com/other"}, c.live().Finalizers)
		c.says("False NotPaused", "True DeletionCompleted: the cleanup is complete")
	})
}

// patchingCaller is a reconciler that saves with Cluster API's patch helper.
type patchingCaller struct {
	*world
	machines    *finalize.Finalizer[*infrav1.CloudMachine]
	helperFirst bool
	// stamps makes every pass change the status, as setting observedGeneration
	// may. The kind has no such field, so the stamp goes in the server ID.
	stamps            bool
	skipsAfterRelease bool
	serverGone        bool
	passCount         int
}

func newPatchingCaller(t *testing.T, helperFirst, samePass bool) *patchingCaller {
	c := &patchingCaller{world: newWorld(t), helperFirst: helperFirst, stamps: true}
	var err error
	c.machines, err = finalize.New(finalize.Config[*infrav1.CloudMachine]{
		Name: machine.Finalizer, Client: c.Client, APIReader: c.Client, SamePass: samePass,
		Conditions: func(m *infrav1.CloudMachine) *[]metav1.Condition { return &m.Status.Conditions },
		Plan: func(context.Context, *infrav1.CloudMachine) ([]finalize.Step, error) {
			return []finalize.Step{{Name: "server", Immediate: true, Delete: c.deleteServer}}, nil
		},
	})
	testenv.Must(t, err)
	return c
}

func (c *patchingCaller) deleteServer(context.Context) error {
	if c.serverGone {
		return nil
	}
	return retry.Wait(0, "it is shutting down")
}

// liveUntilHeld provisions the machine and deletes it, with a pause before and
// during the deletion.
func (c *patchingCaller) liveUntilHeld() {
	const (
		paused  = "the cluster.x-k8s.io/paused annotation is set"
		waiting = `True Waiting: step "server": it is shutting down`
	)
	c.passUntil("proceeds", finalize.Outcome.Proceed)
	testenv.Equal(c.T, "providerID", "id", c.live().Spec.ProviderID)
	c.says("False NotPaused", "")

	c.Annotate(c.m, clusterv1.PausedAnnotation, "")
	c.pass()
	c.says("True Paused: "+paused, "")

	c.Unannotate(c.m, clusterv1.PausedAnnotation)
	c.passUntil("proceeds", finalize.Outcome.Proceed)
	c.says("False NotPaused", "")

	c.Remove(c.m)
	c.pass()
	c.says("False NotPaused", waiting)

	c.Annotate(c.m, clusterv1.PausedAnnotation, "")
	c.pass()
	c.says("True Paused: deletion is held: "+paused, "True Paused: "+paused)

	c.Unannotate(c.m, clusterv1.PausedAnnotation)
	c.pass()
	c.says("False NotPaused", waiting)
}

func (c *patchingCaller) release() {
	c.serverGone = true
	c.passUntil("releases", finalize.Outcome.Released)
}

// says checks Guard's conditions, and that the caller's own is still beside them.
func (c *patchingCaller) says(paused, deleting string) {
	c.T.Helper()
	got := []string{c.condition("Ready"), c.condition("Paused"), c.condition("Deleting")}
	testenv.Equal(c.T, "Ready, Paused, Deleting", []string{"True Ready", paused, deleting}, got)
}

func (c *patchingCaller) passUntil(what string, reached func(finalize.Outcome) bool) {
	c.T.Helper()
	for range 3 {
		out := c.pass()
		if reached(out) {
			return
		}
	}
	c.T.Fatalf("none of three passes %s", what)
}

// pass is one Reconcile. Neither Guard nor the save may fail, and the save must be stored.
func (c *patchingCaller) pass() finalize.Outcome {
	c.T.Helper()
	c.passCount++
	stamp := fmt.Sprint("pass ", c.passCount)
	m := c.live()

	var out finalize.Outcome
	if !c.helperFirst {
		out = c.machines.Guard(c.T.Context(), m)
	}
	helper, err := patch.NewHelper(m, c.Client)
	testenv.Must(c.T, err)
	if c.stamps {
		m.Status.ServerID = stamp
	}
	if c.helperFirst {
		out = c.machines.Guard(c.T.Context(), m)
	}
	_, err = out.Result()
	testenv.Must(c.T, err)

	if out.Proceed() {
		m.Spec.ProviderID = "id"
		meta.SetStatusCondition(&m.Status.Conditions, metav1.Condition{Type: "Ready", Status: metav1.ConditionTrue, Reason: "Ready"})
	}
	if out.Released() && c.skipsAfterRelease {
		return out
	}
	if !out.Released() {
		// Another writer gets in, so a save that names a resourceVersion conflicts.
		c.Annotate(c.m, "example.com/seen", stamp)
	}
	err = helper.Patch(c.T.Context(), m)
	testenv.Must(c.T, err)
	if c.stamps {
		testenv.Equal(c.T, "the stored stamp", stamp, c.live().Status.ServerID)
	}
	return out
}
