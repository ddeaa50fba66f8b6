package engine

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/apistore"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/internal/capi"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/pause"
)

// What a later deletion will depend on must not wait for a parent, a precondition, an account or a dependency.

// Attend puts back what a replace has wiped from an object that stays, and notes
// a retain and a pause of the Cluster. It ends the pass if it writes.
func (e *Engine) Attend(ctx context.Context, obj client.Object, state pause.State) blocker.List {
	record, unusable := e.RecordOf(ctx, obj)
	if unusable != nil {
		return nil
	}
	if blockers := e.noteClusterPause(ctx, obj, state, record); blockers != nil {
		return blockers
	}
	if !state.CanCleanUp() && !state.CanProvision() {
		return nil
	}
	policies, _ := e.policiesOf(obj)
	if policies.HasVanished(record.Own.Retained) {
		e.Reporter.Warn(ctx, obj, blocker.ReasonRetainVanished, retainHasVanished+", so a deletion would be held. To withdraw it, run: "+
			annotation.Command(e.IdentityOf(obj), annotation.DeletionPolicyKey, "delete"))
	}
	if e.isOwedFinalizer(ctx, obj, record) {
		return e.putBack(ctx, obj)
	}
	if e.HasFinalizer(obj) && (record.Restored || policies.Noted(record.Own.Retained) != record.Own.Retained) {
		return e.putBack(ctx, obj)
	}
	return nil
}

// isOwedFinalizer reports whether someone else has taken the finalizer off an object that stays.
func (e *Engine) isOwedFinalizer(ctx context.Context, obj client.Object, record Record) bool {
	return !e.HasFinalizer(obj) && !object.Deleting(obj) && (record.Own.IsGuarded() || e.Watches.sawStripped(ctx, obj))
}

// RecordIfWiped makes no request, and takes the cache's own objects. One that has been handed to another manager was meant to lose the finalizer.
func (e *Engine) RecordIfWiped(ctx context.Context, obj client.Object) (_ Record, isWiped bool) {
	if e.HasFinalizer(obj) || object.Deleting(obj) || e.Pauses.Annotated(obj) == pause.External {
		return Record{}, false
	}
	record, _ := e.RecordOf(ctx, object.Copy(obj)) // The author's Conditions may change it.
	return record, record.Own.IsGuarded()
}

// noteWasGuarded corrects a record that takes its object for a new or a released one. It has had the finalizer, so it may have resources.
func noteWasGuarded(own *annotation.Part) {
	if !own.IsGuarded() {
		own.Released, own.Tracked = false, nil
	}
}

// putBack stores the finalizer, and the record as its backups and the deletion policy have it.
func (e *Engine) putBack(ctx context.Context, view client.Object) blocker.List {
	// The object may only seem to lack them, because the cache is behind.
	live, err := e.Settings.Store.Reload(ctx, view)
	if err != nil {
		return e.APIErrorOrGone("reading the object", err)
	}
	if record, _ := e.RecordOf(ctx, live); e.HasFinalizer(live) != e.HasFinalizer(view) || record.Own.Released && !e.Watches.sawStripped(ctx, live) {
		return blocker.Again("the cache is behind")
	}
	policies, _ := e.policiesOf(live)
	write, err := e.addFinalizer(ctx, live, func(record *Record) error {
		noteWasGuarded(&record.Own)
		record.Own.Retained = policies.Noted(record.Own.Retained)
		return nil
	})
	if err != nil {
		return e.APIErrorOrGone("putting back the finalizer and the record", err)
	}
	if write.After == nil {
		return blocker.Again("the cache is behind")
	}
	e.Conditions.extendWithBackup(ctx, write)
	log.FromContext(ctx).Info("Brought the finalizer and the record up to date", "name", view.GetName())
	return blocker.Again("the record was written")
}

// noteClusterPause is the one write to the metadata that a pause allows. If the Cluster
// then vanishes, the note shows that a move has left the object behind. It brings back
// a record that a replace has wiped, since a move takes no backup along.
func (e *Engine) noteClusterPause(ctx context.Context, obj client.Object, state pause.State, record Record) blocker.List {
	isPaused, isKnown := e.isClusterPaused(ctx, obj, state, e.Pauses.Checker.Check)
	isNoted := isPaused == record.Own.ClusterPaused && (!isPaused || !record.Restored)
	needsNote := func(obj client.Object) bool {
		record, _ := e.RecordOf(ctx, obj)
		return e.HasFinalizer(obj) || isPaused && e.isOwedFinalizer(ctx, obj, record)
	}
	if !isKnown || isNoted || !needsNote(obj) {
		return nil
	}
	var confirmed bool
	write, err := e.Records.Edit(ctx, obj, func(live client.Object) error {
		state, err := e.Pauses.Checker.CheckLive(ctx, live)
		confirmed, isKnown = e.isClusterPaused(ctx, live, state, e.Pauses.Checker.CheckLive)
		// The cache's word is enough for a pause, after which the Cluster may be gone already.
		confirmed = confirmed || isPaused && state == pause.ClusterMissing
		if err == nil && (!isKnown && !confirmed || confirmed != isPaused || !needsNote(live)) {
			return apistore.ErrChanged
		}
		return err
	}, func(record *Record) error {
		noteWasGuarded(&record.Own)
		record.Own.ClusterPaused = confirmed
		return nil
	})
	if err != nil {
		return e.APIErrorOrGone("noting the Cluster's pause", err)
	}
	if isPaused { // The pass ends in any case, and says why.
		return nil
	}
	if object.Deleting(obj) {
		e.Conditions.extendWithBackup(ctx, write)
	}
	return blocker.Again("no longer paused")
}

// isClusterPaused looks past the object's own pause. Nothing is known of a Cluster that is missing.
func (e *Engine) isClusterPaused(ctx context.Context, obj client.Object, state pause.State, check func(context.Context, client.Object) (pause.State, error)) (isPaused, isKnown bool) {
	if state == pause.Paused {
		unpaused := object.Copy(obj)
		annotation.Set(unpaused, capi.PausedAnnotation, "")
		state, _ = check(ctx, unpaused)
	}
	return state == pause.ClusterPaused, state == pause.ClusterPaused || state == pause.Active || isByRule(state)
}

// noteRetain is for an object whose deletion is held. A failure is made good by the next pass.
func (e *Engine) noteRetain(ctx context.Context, view client.Object) {
	record, unusable := e.RecordOf(ctx, view)
	policies, _ := e.policiesOf(view)
	if unusable != nil || e.Spec.KeepsNoRecord || !e.HasFinalizer(view) || policies.Noted(record.Own.Retained) == record.Own.Retained {
		return
	}
	if e.Pauses.SeemsPaused(ctx, view) {
		return
	}
	_, err := e.Records.Edit(ctx, view, func(live client.Object) error {
		policies, _ = e.policiesOf(live)
		if !e.Pauses.IsActive(live) || !e.HasFinalizer(live) {
			return apistore.ErrChanged
		}
		return nil
	}, func(record *Record) error {
		record.Own.Retained = policies.Noted(record.Own.Retained)
		return nil
	})
	if err != nil {
		log.FromContext(ctx).Info("Cannot note the deletion policy in the record", "cause", err.Error())
	}
}
