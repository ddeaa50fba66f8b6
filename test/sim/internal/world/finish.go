package world

import (
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/test/sim/internal/cloud"
	"github.com/safedelete/safedelete/test/sim/internal/kube"
	"github.com/safedelete/safedelete/test/sim/internal/oracle"
	"github.com/safedelete/safedelete/test/sim/internal/trait"
)

// patience is how long a deletion may take once the faults have stopped. It has room
// for the longest hang, and for the stock rate limiter's longest delay, twice.
const patience = time.Hour

// obstacle is a fault that lasts until an operator ends it.
type obstacle struct {
	oracle.Obstacle
	label  string
	remove func()
}

func (w *world) obstruct(label string, cause oracle.Obstacle, remove func()) {
	w.obstacles = append(w.obstacles, obstacle{Obstacle: cause, label: label, remove: remove})
}

// finish sees the deletions through, and then deletes all that is left.
func (w *world) finish() {
	w.settleAndClearTheWay()
	for _, kind := range []string{"Machine", "Network"} {
		for _, obj := range w.site.List(kind) {
			w.deleteOnPurpose(obj)
		}
		w.settleAndClearTheWay()
		w.awaitReports()
	}
	w.Sleep(time.Minute) // For a cache to show the last removal.
}

// awaitReports gives the scans the time to report what is left over.
func (w *world) awaitReports() {
	for began := time.Now(); !w.oracle.CheckReported(time.Since(began) > patience); {
		w.Sleep(time.Minute)
	}
}

// settleAndClearTheWay returns when no deletion is held by anything but the objects that stay.
func (w *world) settleAndClearTheWay() {
	for began := time.Now(); ; {
		obstacles := w.settle()
		if len(obstacles) == 0 {
			return
		}
		if time.Since(began) > 6*patience { // The ways out lead nowhere.
			w.oracle.CheckSettled(nil)
		}
		w.obstacles = nil
		for _, o := range obstacles {
			w.Note("an operator deals with " + o.label)
			o.remove()
		}
	}
}

// settle waits until each deletion has ended or names an obstacle, and returns the obstacles.
func (w *world) settle() []obstacle {
	w.oracle.Listen()
	for began := time.Now(); ; {
		w.Sleep(15 * time.Second)
		obstacles := slices.Concat(w.sideEffects(), w.obstacles) // An order for one object overrules those for all that say something.
		var causes []oracle.Obstacle
		for _, o := range obstacles {
			causes = append(causes, o.Obstacle)
		}
		if len(causes) > 0 && w.Has(trait.Dependencies) { // What holds one resource keeps others in use.
			causes = append(causes, oracle.Obstacle{Words: []string{cloud.InUse}})
		}
		if w.oracle.IsSettled(causes) {
			return obstacles
		}
		if time.Since(began) > patience {
			w.oracle.CheckSettled(causes)
		}
	}
}

// sideEffects are the obstacles that follow from what people have done.
func (w *world) sideEffects() []obstacle {
	var obstacles []obstacle
	if len(w.oracle.Held(w.site.Server)) == 0 {
		return nil
	}
	byHand := func(label string, resources []*cloud.Resource, words ...string) {
		if len(resources) > 0 {
			obstacles = append(obstacles, obstacle{Obstacle: oracle.Obstacle{Words: words}, label: label, remove: func() {
				for _, r := range resources {
					w.cloud.Remove(r)
				}
			}})
		}
	}
	if w.Has(trait.Dependencies) {
		byHand("the servers that were left", w.oracle.Unguarded(), cloud.InUse)
	}
	byHand("what the plan leaves out", w.oracle.Unplanned(), "is still there")
	byHand("what may be a stranger's", w.oracle.Doubtful(), "nothing shows whether")
	byOrder := func(label, words, policy string) {
		obstacles = append(obstacles, obstacle{Obstacle: oracle.Obstacle{Words: []string{words}}, label: label, remove: func() {
			for _, obj := range w.toldToAnnotate(words) {
				if isOldNews := policy == "delete" && obj.GetAnnotations()[oracle.PolicyKey] == "retain"; !isOldNews {
					w.annotate(obj, oracle.PolicyKey, policy)
				}
			}
		}})
	}
	isSaid := func(words string) bool { return len(w.oracle.Saying(w.site.Server, words)) > 0 }
	if words := "last member"; isSaid(words) && w.site.Get(parentKey) == nil && !w.Has(trait.OrphanPlan) {
		byOrder("the missing parent", words, "retain")
	}
	if words := "vanished while it was paused"; isSaid(words) && w.site.Get(clusterKey) == nil && (w.Has(trait.ClusterPause) || w.Has(trait.Move)) {
		byOrder("the Cluster that went while it was paused, or just after", words, "destroy")
	}
	if words := "was to be retained, and has gone"; isSaid(words) && w.site.Get(parentKey) == nil && w.Has(trait.Retain) {
		byOrder("the retained parent that was removed by force", words, "retain")
	}
	if words := "cascade=orphan"; isSaid(words) && (w.Has(trait.ReplaceOwners) || w.Has(trait.NoOwners)) {
		byOrder("the owner reference that went just before the parent", words, "destroy")
	}
	if words := "retain has been removed"; isSaid(words) && w.Has(trait.Replace) && w.Has(trait.Retain) {
		byOrder("the withdrawal that a replace wiped before it was seen", words, "delete")
	}
	isUninstallOpen := slices.ContainsFunc(w.obstacles, func(o obstacle) bool { return o.label == theUninstall })
	if words := "CRDDeleted"; isSaid(words) && w.Has(trait.DeleteCRD) && w.Has(trait.Retain) && !isUninstallOpen {
		byOrder("the uninstall, whose order another has overwritten", words, "retain")
	}
	if words := "WrongAccount"; isSaid(words) && w.Has(trait.OtherAccount) && w.oracle.HasLostARecord() {
		byOrder("the account that a lost record was made anew under", words, "retain")
	}
	// The library has no say in either side's calls, and the loop needs most of the burst at once.
	if w.Has(trait.ExistingMethod) && w.Has(trait.CreatesByHand) && w.cloud.IsOverrun() {
		obstacles = append(obstacles, obstacle{Obstacle: oracle.Obstacle{Words: []string{cloud.Throttled}}, label: "the quota that creates by hand use up", remove: w.cloud.LiftRateLimit})
	}
	// Only its record makes a parent with no guarded members a user of the Secret, or a machine that looks it up.
	hasMembers := slices.ContainsFunc(w.site.List("Machine"), func(m client.Object) bool { return slices.Contains(m.GetFinalizers(), kube.Finalizer) })
	lostItsUser := w.oracle.HasLostARecord() && (w.Has(trait.Siblings) && !hasMembers || w.Has(trait.HoldFinds))
	if w.site.Get(secretKey) == nil && (!w.Has(trait.Hold) || lostItsUser || w.secretWentUnheld) {
		obstacles = append(obstacles, obstacle{Obstacle: oracle.Obstacle{Words: []string{"secret"}}, label: "the missing Secret", remove: func() {
			w.createSecret(cloud.HomeAccount)
		}})
	}
	return obstacles
}

// toldToAnnotate returns the held objects that say the words, and the relatives that their commands name.
func (w *world) toldToAnnotate(words string) []client.Object {
	saying := w.oracle.Saying(w.site.Server, words)
	return slices.DeleteFunc(w.site.List("Network", "Machine"), func(obj client.Object) bool {
		naming := w.oracle.Saying(w.site.Server, "/"+obj.GetName()+" "+oracle.PolicyKey)
		return !slices.ContainsFunc(saying, func(held client.Object) bool {
			namesIt := held.GetNamespace() == obj.GetNamespace() && slices.Contains(naming, held)
			return namesIt || held.GetUID() == obj.GetUID()
		})
	})
}
