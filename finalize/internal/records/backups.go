package records

import (
	"cmp"
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/apistore"
	"github.com/safedelete/safedelete/internal/clock"
)

// A replace of the whole object wipes its annotations, and with them the
// ownership token. So the engine keeps a copy in memory and, if it can, in a
// condition, since a replace leaves the status alone.

const (
	// copyLasts is long, since an event filter may keep every pass from an idle
	// object. It frees the copy of one that has gone unnoticed.
	copyLasts = 365 * 24 * time.Hour
	// maxConditionMessage is the API's limit.
	maxConditionMessage = 32768

	// A controller that rebuilds its conditions in each pass drops the copy each
	// time. After a few quick tries, writing it again only rarely avoids a hot loop.
	quickStatusWrites = 3
	statusWriteEvery  = 10 * time.Minute
)

// copyInMemory also counts the tries to put these records in the status.
type copyInMemory struct {
	records         annotation.Records
	statusWrites    int
	lastStatusWrite time.Time
}

// copies are those that are valid for one object. A zero value means none.
type copies struct {
	inStatus annotation.Records
	inMemory copyInMemory
}

func (c copies) best() annotation.Records { return cmp.Or(c.inStatus, c.inMemory.records) }

func (k *Keeper) copiesOf(ctx context.Context, obj client.Object) copies {
	inMemory, _ := k.copies.Renew(clock.Now(ctx), obj.GetUID())
	inStatus := annotation.DecodeRecords(k.copyCondition(obj).Message, obj.GetUID())
	return copies{inStatus: inStatus, inMemory: inMemory}
}

// CopyOf returns the best copy of obj's records.
func (k *Keeper) CopyOf(ctx context.Context, obj client.Object) annotation.Records {
	return k.copiesOf(ctx, obj).best()
}

func (k *Keeper) needsCopyInStatus(ctx context.Context, kept copies, records annotation.Records) bool {
	if k.conditions == nil || kept.inStatus == records {
		return false
	}
	tried := kept.inMemory
	return tried.records != records || tried.statusWrites < quickStatusWrites || clock.Now(ctx).Sub(tried.lastStatusWrite) > statusWriteEvery
}

// Remember is saveCopy with no write, for an object that may be paused.
func (k *Keeper) Remember(ctx context.Context, obj client.Object) {
	kept := k.CopyOf(ctx, obj)
	if records := kept.UpdatedFrom(obj); records != kept {
		k.copies.Put(clock.Now(ctx), obj.GetUID(), &copyInMemory{records: records})
	}
}

// saveCopy brings the copies up to date with obj. It returns the write to
// the status, if there was one. A failure is only logged: a later pass tries again.
func (k *Keeper) saveCopy(ctx context.Context, obj client.Object) apistore.Write {
	kept := k.copiesOf(ctx, obj)
	records := kept.best().UpdatedFrom(obj)
	if records == (annotation.Records{}) {
		return apistore.Write{}
	}
	writesStatus := k.needsCopyInStatus(ctx, kept, records)
	inMemory := kept.inMemory
	if inMemory.records != records {
		inMemory = copyInMemory{records: records}
	}
	if writesStatus {
		inMemory.statusWrites++
		inMemory.lastStatusWrite = clock.Now(ctx)
	}
	k.copies.Put(clock.Now(ctx), obj.GetUID(), &inMemory)
	if !writesStatus {
		return apistore.Write{}
	}

	write, err := k.store.EditStatus(ctx, obj, func(live client.Object) error {
		if !k.isActive(live) {
			return nil
		}
		return k.setCopyCondition(live, k.CopyOf(ctx, live).UpdatedFrom(live))
	})
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot copy the annotations to the status")
		return apistore.Write{}
	}
	return write
}

func (k *Keeper) setCopyCondition(obj client.Object, records annotation.Records) error {
	text := records.Encode(obj.GetUID())
	if len(text) > maxConditionMessage {
		return fmt.Errorf("they have %d bytes, and a condition holds %d", len(text), maxConditionMessage)
	}
	k.conditions.Set(obj, metav1.Condition{Type: annotation.CopyCondition, Status: metav1.ConditionTrue, Reason: "Copied", Message: text})
	return nil
}
