package baremetal

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/errclass/cloud"
	infrav1 "github.com/safedelete/safedelete/examples/api/v1alpha1"
	"github.com/safedelete/safedelete/examples/memcloud"
	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/retry"
	"github.com/safedelete/safedelete/terminal"
)

func (r *Reconciler) provision(ctx context.Context, m *infrav1.MetalMachine) error {
	if m.Status.FailedGeneration == m.Generation {
		return terminal.Because("DeployFailed", fmt.Sprintf("MAAS refused to deploy %q", m.Spec.Image))
	}
	machine, err := r.ensure(ctx, m, "machine", &m.Status.SystemID)
	if err != nil {
		return err
	}
	if _, err := r.ensure(ctx, m, "ip", &m.Status.IPID); err != nil {
		return err
	}
	if machine.Tag != m.Spec.Image {
		err = r.maas.deploy(ctx, machine, m.Spec.Image)
	}
	if classifier.Of(err) == errclass.Invalid && machine.Tag == "" {
		// The next pass rolls back, once this and the IDs are stored.
		m.Status.FailedGeneration = m.Generation
		return errors.Join(err, retry.Wait(0, "rolling back"))
	}
	if err == nil {
		meta.SetStatusCondition(&m.Status.Conditions, metav1.Condition{Type: terminal.ConditionReady, Status: metav1.ConditionTrue, Reason: "Deployed"})
	}
	return err
}

// ensure acquires a machine or an IP unless there is one, and notes its ID.
func (r *Reconciler) ensure(ctx context.Context, m *infrav1.MetalMachine, kind string, id *string) (memcloud.Resource, error) {
	found, err := r.maas.get(ctx, kind, *id, owner(m))
	create, err := r.terminal.NeedsCreate(*id, gone(err))
	if create {
		found, err = r.maas.acquire(ctx, kind, owner(m))
	}
	if err == nil {
		*id = found.ID
	}
	return found, err
}

func (r *Reconciler) plan(_ context.Context, m *infrav1.MetalMachine) ([]finalize.Step, error) {
	var steps []finalize.Step
	if m.DeletionTimestamp != nil { // A rollback has nothing to evacuate.
		steps = append(steps, finalize.AwaitFinalizer("evacuation", EvacuationFinalizer))
	}
	// The IP goes second: while the machine may be running, nobody else may get it.
	return append(steps, r.release(m, "machine", m.Status.SystemID), r.release(m, "ip", m.Status.IPID)), nil
}

func (r *Reconciler) release(m *infrav1.MetalMachine, kind, id string) finalize.Step {
	return finalize.Step{Name: kind, Delete: func(ctx context.Context) error {
		found, err := r.maas.get(ctx, kind, id, owner(m))
		if id != "" && errclass.IsNotFound(gone(err)) { // A pass with a stale view may have acquired another.
			found, err = r.maas.get(ctx, kind, "", owner(m))
		}
		if err != nil {
			return gone(err)
		}
		return retry.Do(ctx, r.Retry, func(ctx context.Context) error { return gone(r.maas.release(ctx, found)) })
	}}
}

// gone is for calls about one resource. Elsewhere, MAAS's 404 has other meanings.
func gone(err error) error { return cloud.GoneIf(cloud.MAAS, err, "404") }

func owner(m *infrav1.MetalMachine) string { return m.Namespace + "/" + m.Name }
