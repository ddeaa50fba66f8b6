package oracle

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/test/sim/internal/cloud"
	"github.com/safedelete/safedelete/test/sim/internal/kube"
	"github.com/safedelete/safedelete/test/sim/internal/trait"
)

// What the world tells the oracle, since no object shows it.

// Meant notes that someone means to delete obj, and its resources.
func (o *Oracle) Meant(obj client.Object) {
	if w := o.instances[obj.GetUID()].owner; w != nil {
		w.meant = true
	}
}

// Forcing notes that someone is about to remove the finalizer of a deleting object by hand.
func (o *Oracle) Forcing(obj client.Object) { o.instances[obj.GetUID()].owner.forced = time.Now() }

// Replacing notes that obj is about to lose its finalizers and annotations.
func (o *Oracle) Replacing(obj client.Object) {
	w := o.instances[obj.GetUID()].owner
	w.recordWiped = w.recordWiped || hasRecord(obj)
	// A process that has only just started, or got the object, has no copy in its memory yet.
	isUnseen := o.downtimes.overlaps(time.Now().Add(-time.Second), time.Now())
	isBehindTheCache := o.stage.Has(trait.StaleCache) && time.Since(w.current.created) < time.Minute
	isUnseen = isUnseen || isBehindTheCache && (o.stage.Has(trait.NoWatch) || w.members != nil && o.stage.Has(trait.TeardownFirst))
	w.forgotten = w.forgotten || hasRecord(obj) && isUnseen && backupOn(obj) == nil
	if !hasOurFinalizer(obj) {
		return
	}
	w.wiped = time.Now()
	w.stripped = w.stripped || slices.ContainsFunc(w.andParent(), func(w *owner) bool { return !w.deleted.IsZero() })
}

// Account notes the account that the Secret names from now on.
func (o *Oracle) Account(account string) { o.otherAccount.set(account != cloud.HomeAccount) }

// HasLostARecord reports whether a replace has wiped one of which no copy was left.
func (o *Oracle) HasLostARecord() bool {
	return slices.ContainsFunc(o.inOrder, func(i *instance) bool { return i.owner != nil && i.owner.forgotten })
}

// Trouble notes that something may keep the controller from its work, until ended is called.
func (o *Oracle) Trouble() (ended func()) {
	o.troubles++
	return func() {
		o.troubles--
		o.quietSince = time.Now()
	}
}

// Down notes that the process's memory is lost, and that none runs until up is called.
// The statuses are lost too, unless the next process has the same server.
func (o *Oracle) Down(sameServer bool) (up func()) {
	statusHasCopy := sameServer && !o.stage.Has(trait.NoConditions) && !o.stage.Has(trait.RebuiltConditions)
	forgetWiped := func() {
		for _, w := range o.owners {
			w.forgotten = w.forgotten || w.recordWiped && (!statusHasCopy || backupOn(w.current.last) == nil)
			if w.recordWiped {
				o.noteWhatTheBackupLacks(w)
			}
		}
	}
	forgetWiped()
	o.rates = rates{} // A new process has a burst of its own.
	n, ended := len(o.downtimes), o.Trouble()
	o.downtimes = append(o.downtimes, span{since: time.Now()})
	return func() {
		forgetWiped()
		o.downtimes[n].until = time.Now()
		ended()
	}
}

func backupOn(obj client.Object) *metav1.Condition {
	return meta.FindStatusCondition(kube.Content(obj).Status.Conditions, "RecordsCopied")
}

func (o *Oracle) noteWhatTheBackupLacks(w *owner) {
	backup := backupOn(w.current.last)
	for _, r := range o.cloud.Resources {
		if (o.ownerOf(r) == w || slices.Contains(o.users[r], w)) && (backup == nil || !strings.Contains(backup.Message, `"`+r.Name+`"`)) {
			o.unrecorded[r] = true
		}
	}
}

// MustHaveSeen reports whether the controller must have noticed a Cluster's pause that began at t. Only Watch tells it of one.
func (o *Oracle) MustHaveSeen(t time.Time) bool {
	return o.hasAttendedSince(t) && !o.stage.Has(trait.NoWatch)
}

// Lost notes that a server no longer exists.
func (o *Oracle) Lost(server *kube.Server) {
	for _, i := range o.inOrder {
		i.isGone = i.isGone || i.server == server
	}
}
