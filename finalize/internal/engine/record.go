package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/apistore"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/records"
)

// What goes into an object's record, and when.

// Record is an object's record, with the engine's own part picked out.
type Record = records.Record

// Family is what a member's record says of its parent and its shared keys. It is zero for an object with no family.
type Family struct {
	Parent annotation.Identity
	Keys   []string
	// Unlinked says that only the record names the parent.
	Unlinked bool
	// ParentRetained lets a parent's retain outlive both that parent and this process.
	ParentRetained bool
	// FirstHolds is for a parent that is about to get the finalizer.
	FirstHolds map[string]string
}

// RecordOf blocks if obj's record is corrupt, or another object's.
func (e *Engine) RecordOf(ctx context.Context, obj client.Object) (Record, blocker.List) {
	if e.Spec.KeepsNoRecord {
		return Record{}, nil
	}
	record, err := e.Records.Read(ctx, obj)
	if err != nil {
		return Record{}, blocker.Invalid(blocker.ReasonInvalidValue, err)
	}
	return record, nil
}

// IsCopy reports whether RecordOf has blocked for a copy.
func IsCopy(unusable blocker.List) bool { return asCopy(unusable) != nil }

// IdentityOf names one of the engine's objects.
func (e *Engine) IdentityOf(obj client.Object) annotation.Identity {
	return annotation.Identity{Kind: e.Spec.kindName, Namespace: obj.GetNamespace(), Name: obj.GetName(), UID: obj.GetUID()}
}

// mayHaveResources reports whether an object without the finalizer was provisioned under an earlier format.
func (e *Engine) mayHaveResources(ctx context.Context, obj client.Object) bool {
	record, _ := e.RecordOf(ctx, obj)
	return record.Own.Revision == 0 && len(record.Unlisted) > 0
}

// StoreFinalizer makes obj ready to be provisioned: it has the finalizer, and a record
// of all that is known by now. If obj shows that already, the write is only Before: obj.
func (e *Engine) StoreFinalizer(ctx context.Context, obj client.Object, family Family) (apistore.Write, blocker.List) {
	record, blockers := e.RecordOf(ctx, obj)
	if blockers != nil {
		return apistore.Write{}, blockers
	}
	// A unit test that gives its object the finalizer by hand expects the pass to go on.
	isFixture := obj.GetUID() == "" && !record.Found
	if e.Spec.Finalizer.UpToDateOn(obj) && (isFixture || e.Spec.KeepsNoRecord) {
		return apistore.Write{Before: obj}, nil
	}
	account, blockers := e.accountToRecord(ctx, obj, record)
	if blockers != nil {
		log.FromContext(ctx).Info("Not provisioning yet", "message", blockers.Message())
		return apistore.Write{}, blockers
	}
	found, done, err := e.findNewDependencies(ctx, obj, record)
	defer done()
	if err != nil {
		return apistore.Write{}, e.APIError("finding a dependency", err)
	}
	policies, _ := e.policiesOf(obj)
	known := facts{family: family, found: found, account: account, declared: e.declaredNames, instance: e.Spec.Instance, policies: policies}
	if e.Spec.Finalizer.UpToDateOn(obj) && known.areIn(record) && !e.isOrderedToOwn(obj) {
		return apistore.Write{Before: obj}, nil
	}
	write, err := e.addFinalizer(ctx, obj, known.addTo)
	if err != nil {
		return apistore.Write{}, e.APIErrorOrGone("adding the finalizer", err)
	}
	return write, nil
}

// facts are what a pass that is about to provision knows.
type facts struct {
	family Family
	// found has the dependencies that the record lacks.
	found map[string]string
	// account is empty unless the record needs it.
	account  string
	declared []string
	instance string
	policies annotation.Policies
}

func (f facts) areIn(record Record) bool {
	own := record.Own
	isStored := own.IsGuarded() && !record.Outdated && len(own.Progress) == 0
	hasParent := own.Parent == f.family.Parent && own.Unlinked == f.family.Unlinked && own.ParentRetained == f.family.ParentRetained
	hasFamily := hasParent && !own.StaleOwner && hasAll(own.Keys, f.family.Keys)
	hasOwners := f.account == "" && (f.instance == "" || own.Instance != "")
	return isStored && f.found == nil && hasFamily && hasOwners && own.Retained == f.policies.Noted(own.Retained) && hasAll(f.declared, own.Tracked)
}

func (f facts) addTo(record *Record) error {
	own := &record.Own
	if own.Parent != f.family.Parent && len(own.Keys) > 0 && own.Parent.Name != "" && !slices.Contains(own.FormerParents, own.Parent) {
		own.FormerParents = append(own.FormerParents, own.Parent) // Its members may use the keys too.
	}
	own.Parent, own.Unlinked, own.ParentRetained = f.family.Parent, f.family.Unlinked, f.family.ParentRetained
	own.Released, own.StaleOwner = false, false
	own.Instance, own.Retained = cmp.Or(own.Instance, f.instance), f.policies.Noted(own.Retained)
	if f.family.FirstHolds != nil {
		own.FirstHolds = f.family.FirstHolds
	}
	if own.Found == nil {
		own.Found = map[string]string{}
	}
	maps.Copy(own.Found, f.found)
	own.Progress = nil // It is that of an earlier cleanup.
	own.Tracked = slices.DeleteFunc(slices.Clone(own.Tracked), func(name string) bool { return !slices.Contains(f.declared, name) })
	for _, key := range f.family.Keys {
		if !slices.Contains(own.Keys, key) {
			own.Keys = append(own.Keys, key)
		}
	}
	SetAccount(record, f.account)
	return nil
}

func hasAll(have, want []string) bool {
	for _, item := range want {
		if !slices.Contains(have, item) {
			return false
		}
	}
	return true
}

// addFinalizer stores the finalizer and a change of the record in one write.
func (e *Engine) addFinalizer(ctx context.Context, obj client.Object, change records.Change) (apistore.Write, error) {
	write, err := e.Settings.Store.AddFinalizer(ctx, obj, e.Spec.Finalizer, e.Pauses.IsActive, func(obj client.Object) (map[string]string, error) {
		if e.Spec.KeepsNoRecord {
			return nil, nil
		}
		return e.Records.Annotations(ctx, obj, change)
	})
	if write.After != nil && !e.Spec.KeepsNoRecord {
		e.Records.Remember(ctx, write.After)
	}
	return write, err
}

// EditRecord changes the record of the live object, unless that is paused or has lost the finalizer.
func (e *Engine) EditRecord(ctx context.Context, view client.Object, change records.Change) (apistore.Write, error) {
	return e.Records.Edit(ctx, view, func(live client.Object) error {
		if !e.Pauses.IsActive(live) || e.HasFinalizer(view) && !e.HasFinalizer(live) { // A move replaces the annotations too.
			return apistore.ErrChanged
		}
		return nil
	}, change)
}

// releasedRecord is the Annotate of a release. It tells an object that stays from one whose finalizer was wiped.
func (e *Engine) releasedRecord(ctx context.Context, leavesResources bool) apistore.Annotate {
	return func(obj client.Object) (map[string]string, error) {
		record, unusable := e.RecordOf(ctx, obj)
		if obj.GetDeletionTimestamp() != nil || unusable != nil || !record.Found {
			return nil, nil
		}
		return e.Records.Annotations(ctx, obj, func(record *Record) error {
			own := record.Own
			record.Own = annotation.Part{Revision: own.Revision, Released: true, Retained: own.Retained, SharedRetained: own.SharedRetained, Entries: own.Entries}
			if leavesResources { // They are the object's again if it gets the finalizer back.
				record.Own.Account = own.Account
			}
			return nil
		})
	}
}

// ShareWrite keeps the caller's object current, if it was so and the caller saves by Update.
func (e *Engine) ShareWrite(write apistore.Write, with client.Object) {
	if !e.Settings.Store.UsesUpdate() || write.Before.GetResourceVersion() != with.GetResourceVersion() {
		return
	}
	with.SetResourceVersion(write.After.GetResourceVersion())
	with.SetAnnotations(annotation.WithoutStored(with.GetAnnotations()))
	annotation.Set(with, annotation.RecordKey, write.After.GetAnnotations()[annotation.RecordKey])
}

// ShareEdit is ShareWrite, and also lets the caller's own save store the backup of the record, which spares a write.
func (e *Engine) ShareEdit(ctx context.Context, write apistore.Write, with client.Object) {
	e.ShareWrite(write, with)
	// If this pass has written the status, a patch helper from before that would take another backup for a conflict.
	if e.HasFinalizer(with) {
		e.Conditions.SetBackup(ctx, write.After, with)
	}
}
