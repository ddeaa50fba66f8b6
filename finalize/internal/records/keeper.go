package records

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/apistore"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/memory"
	"github.com/safedelete/safedelete/internal/clock"
)

// keptFor is long, since an event filter may keep every pass from an idle object.
const keptFor = 365 * 24 * time.Hour

// Config says whose records a Keeper keeps.
type Config struct {
	Store *apistore.Store
	// Kind has the group too.
	Kind      string
	Finalizer apistore.FinalizerNames
	// Instance is empty if the controller has no name.
	Instance string
	// Conditions is nil if the library keeps none.
	Conditions ConditionAccess
	// Window is how long the absence of a new resource is not believed.
	Window time.Duration
	// Names returns those of the declared resources.
	Names func() []string
}

// Keeper keeps one finalizer's part of the records of one kind.
type Keeper struct {
	cfg     Config
	kept    *memory.Table[kept]
	windows *memory.Table[Windows]
}

// kept is the backup in memory. It also spares a steady pass the parsing.
type kept struct {
	record annotation.Record
	// text and inStatus are the annotation and the backup that give just this record, if any do.
	text, inStatus string
	status         statusBackup
}

// NewKeeper returns a Keeper that remembers nothing yet.
func NewKeeper(cfg Config) *Keeper {
	return &Keeper{cfg: cfg, kept: memory.NewTable[kept](keptFor), windows: memory.NewTable[Windows](keptFor)}
}

// Forget frees what is kept of an object that is gone.
func (k *Keeper) Forget(uid types.UID) {
	k.kept.Forget(uid)
	k.windows.Forget(uid)
}

// Idle returns the namespace of each object whose record is kept, and has not been read for the given time.
func (k *Keeper) Idle(now time.Time, atLeast time.Duration) map[types.UID]string {
	namespaces := map[types.UID]string{}
	for uid, idle := range k.kept.Idle(now, atLeast) {
		namespaces[uid] = idle.record.Object.Namespace
	}
	return namespaces
}

// Record is an object's record, with the keeper's own part picked out.
type Record struct {
	annotation.Reading
	Own annotation.Part
}

// Read returns obj's record, merged with its backups. It makes no request. It
// returns an error, fit to publish, if the record is corrupt or another object's.
func (k *Keeper) Read(ctx context.Context, obj client.Object) (Record, error) {
	text, inStatus := obj.GetAnnotations()[annotation.RecordKey], k.backupIn(obj).Message
	last, remembered := k.kept.Renew(clock.Now(ctx), obj.GetUID())
	if text != "" && text == last.text && inStatus == last.inStatus && !annotation.HasCorrections(obj) {
		return k.withOwn(annotation.Reading{Record: last.record, Found: true}), nil
	}

	reading, err := annotation.Read(obj, k.cfg.Kind, inStatus)
	if err != nil {
		return Record{}, err
	}
	names := k.cfg.Finalizer
	reading.Rename(names.Current, names.Former)
	isBehindMemory := remembered && reading.Merge(last.record, names.Current)
	if backup, valid := annotation.ParseBackup(inStatus, obj.GetUID()); valid {
		backup.Rename(names.Current, names.Former)
		if reading.Merge(backup, names.Current) && len(k.cfg.Names()) > 0 { // The status may lack the last create.
			reading.AddUnlisted(annotation.AnyName, clock.Now(ctx).Truncate(time.Second))
		}
	}
	if reading.Found && !isBehindMemory { // A stale view must not bring back what has been dropped since.
		next := kept{record: reading.Record, status: last.status}
		if !reading.Outdated {
			next.text, next.inStatus = text, inStatus
		}
		k.kept.Put(clock.Now(ctx), obj.GetUID(), &next)
	}
	k.CheckUnlisted(ctx, clock.Now(ctx), k.withOwn(reading)) // Their windows begin when they are first seen.
	return k.withOwn(reading), nil
}

// ReadMetadata is Read with no backups, for an object that may have only its metadata.
func (k *Keeper) ReadMetadata(obj client.Object) (Record, error) {
	reading, err := annotation.Read(obj, k.cfg.Kind, "")
	reading.Rename(k.cfg.Finalizer.Current, k.cfg.Finalizer.Former)
	return k.withOwn(reading), err
}

func (k *Keeper) withOwn(reading annotation.Reading) Record {
	return Record{Reading: reading, Own: reading.Finalizers[k.cfg.Finalizer.Current]}
}

// Newest is Read for a caller whose object does not show the writes of its own pass.
func (k *Keeper) Newest(ctx context.Context, view client.Object) (Record, error) {
	record, err := k.Read(ctx, view)
	if err != nil {
		return Record{}, err
	}
	if last, remembered := k.kept.Renew(clock.Now(ctx), view.GetUID()); remembered && record.Restored {
		return k.withOwn(annotation.Reading{Record: last.record, Found: true}), nil
	}
	return record, nil
}

// Change alters a record of which it has a copy of its own.
type Change func(record *Record) error

// Annotations returns those that store the change on obj, or nil if obj stores that already.
func (k *Keeper) Annotations(ctx context.Context, obj client.Object, change Change) (map[string]string, error) {
	stored, err := k.Read(ctx, obj)
	if err != nil {
		return nil, blocker.Invalid(blocker.ReasonInvalidValue, err).ErrWithMessage()
	}
	record := stored
	record.Record = stored.Clone()
	record.Own = stored.Own.Clone()
	if !stored.Restored && stored.Own.Revision == 0 {
		k.begin(obj, &record)
	}
	if err := change(&record); err != nil {
		return nil, err
	}
	finalizer := k.cfg.Finalizer.Current
	record.SetPart(finalizer, record.Own)
	isOrdered := k.cfg.Instance != "" && annotation.Normalize(obj.GetAnnotations()[annotation.InstanceKey]) == k.cfg.Instance
	if isOrdered && !record.Own.Released {
		record.Own.Instance = k.cfg.Instance
		record.SetPart(finalizer, record.Own)
	}
	if stored.Own.Revision > 0 && !stored.Outdated && !isOrdered && record.Encode() == stored.Encode() {
		return nil, nil
	}
	record.Own.Revision++
	record.SetPart(finalizer, record.Own)
	if record.Token == "" { // The fake client sets no UID.
		record.Token = string(uuid.NewUUID())
	}
	changes := record.ChangesTo(obj)
	if isOrdered {
		changes[annotation.InstanceKey] = ""
	}
	return changes, nil
}

// begin fills in a part that is stored for the first time. Only a new object is known to have no resources.
func (k *Keeper) begin(obj client.Object, record *Record) {
	isNew := !k.cfg.Finalizer.PresentOn(obj) && !record.Outdated
	if isNew {
		record.Own.Tracked = k.cfg.Names()
	}
	record.Late = record.Late || !isNew && !record.Found
}

// Edit stores a change of the live object's record, if mayWrite returns nil for that object.
func (k *Keeper) Edit(ctx context.Context, view client.Object, mayWrite func(live client.Object) error, change Change) (apistore.Write, error) {
	write, err := k.cfg.Store.Edit(ctx, view, func(live client.Object) error {
		if err := mayWrite(live); err != nil {
			return err
		}
		annotations, err := k.Annotations(ctx, live, change)
		for key, value := range annotations {
			annotation.Set(live, key, value)
		}
		return err
	})
	if err == nil {
		k.Remember(ctx, write.After)
	}
	return write, err
}

// Remember brings the backup in memory up to date with obj. A record that cannot be used leaves it as it is.
func (k *Keeper) Remember(ctx context.Context, obj client.Object) { _, _ = k.Read(ctx, obj) }
