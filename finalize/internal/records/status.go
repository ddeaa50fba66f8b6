package records

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/internal/clock"
)

// The backup in the status.

// ConditionAccess reads and writes the conditions of one kind, in memory.
type ConditionAccess interface {
	// Get returns the zero value if there is no such condition.
	Get(obj client.Object, conditionType string) metav1.Condition
	Set(obj client.Object, condition metav1.Condition)
	// Differs reports whether Set would change obj.
	Differs(obj client.Object, condition metav1.Condition) bool
	// MaxMessage is the most bytes that a message may have.
	MaxMessage() int
}

// A controller that rebuilds its conditions in each pass drops the backup each
// time. After a few quick tries, writing it again only rarely avoids a hot loop.
const (
	quickStatusWrites = 3
	statusWriteEvery  = 10 * time.Minute
)

// statusBackup is the backup of one text of the record, and the tries to store it.
type statusBackup struct {
	of, message string
	isNeeded    bool
	writes      int
	lastWrite   time.Time
}

func (k *Keeper) backupIn(obj client.Object) metav1.Condition {
	if k.cfg.Conditions == nil {
		return metav1.Condition{}
	}
	return k.cfg.Conditions.Get(obj, annotation.BackupCondition)
}

// HasBackup reports whether obj's status has one.
func (k *Keeper) HasBackup(obj client.Object) bool { return k.backupIn(obj).Message != "" }

// Backup returns the condition that obj should have. There is none unless obj stores a whole and current record.
func (k *Keeper) Backup(ctx context.Context, obj client.Object) (metav1.Condition, bool) {
	if k.cfg.Conditions == nil {
		return metav1.Condition{}, false
	}
	record, err := k.Read(ctx, obj)
	if err != nil || !record.Found || record.Outdated {
		return metav1.Condition{}, false
	}
	message := record.Backup(k.cfg.Finalizer.Current, k.cfg.Conditions.MaxMessage())
	return metav1.Condition{Type: annotation.BackupCondition, Status: metav1.ConditionTrue, Reason: "Copied", Message: message}, true
}

// IsBackupDue reports whether the backup in obj's status is worth a write of its own, which it then counts. Call it after Read.
func (k *Keeper) IsBackupDue(ctx context.Context, obj client.Object) bool {
	now := clock.Now(ctx)
	last, _ := k.kept.Renew(now, obj.GetUID())
	if k.cfg.Conditions == nil || last.text == "" || last.text != obj.GetAnnotations()[annotation.RecordKey] {
		return false
	}
	status := last.status
	if status.of != last.text {
		message := last.record.Backup(k.cfg.Finalizer.Current, k.cfg.Conditions.MaxMessage())
		status = statusBackup{of: last.text, message: message, isNeeded: last.record.NeedsBackup()}
	}
	isLacking := last.inStatus != status.message && (status.isNeeded || last.inStatus != "")
	isDue := isLacking && (status.writes < quickStatusWrites || now.Sub(status.lastWrite) > statusWriteEvery)
	if isDue {
		status.writes, status.lastWrite = status.writes+1, now
	}
	if status != last.status {
		k.kept.Put(now, obj.GetUID(), &kept{record: last.record, text: last.text, inStatus: last.inStatus, status: status})
	}
	return isDue
}
