package world

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/test/sim/internal/cloud"
	"github.com/safedelete/safedelete/test/sim/internal/kube"
	"github.com/safedelete/safedelete/test/sim/internal/oracle"
	"github.com/safedelete/safedelete/test/sim/internal/stage"
	"github.com/safedelete/safedelete/test/sim/internal/trait"
)

// cloudFault returns an actor under which some calls, or all, meet a fault.
func (w *world) cloudFault(fault trait.Trait) func() {
	return func() {
		label := string(fault)
		w.awaitMoment(label)
		w.cloud.Odds[fault] = stage.Pick(w.Stage, label+" odds", 0.05, 0.2, 0.5, 1)
		w.Note(fmt.Sprintf("%s begin, in %.0f%% of the cloud's calls", label, 100*w.cloud.Odds[fault]))
		w.episode(label, 8*time.Minute, func() { delete(w.cloud.Odds, fault) })
	}
}

func (w *world) denyDeletes() {
	const label = "the lack of a permission"
	w.awaitMoment(label)
	w.Note("the credentials lose the permission to delete")
	w.cloud.Odds[trait.Denied] = 1
	w.episodeOrObstacle(label, oracle.Obstacle{Words: []string{cloud.Denied}}, func() { delete(w.cloud.Odds, trait.Denied) })
}

func (w *world) removeParameter() {
	const label = "the lack of a parameter"
	w.awaitMoment(label)
	w.Note("a parameter that each delete reads goes missing")
	w.cloud.Odds[trait.MissingParameter] = 1
	w.episodeOrObstacle(label, oracle.Obstacle{Words: []string{cloud.NoParameter}}, func() { delete(w.cloud.Odds, trait.MissingParameter) })
}

func (w *world) attach() {
	const label = "the attachment"
	m := w.pick(label, "Machine")
	group := kube.Content(m).Spec.CloudName
	w.cloud.Attached[group] = true
	w.Note("a stranger uses the VPC of " + group)
	w.awaitOrder()
	w.episodeOrObstacle(label, oracle.Obstacle{Words: []string{cloud.InUse}}, func() { delete(w.cloud.Attached, group) })
}

// bringBack makes a resource again, while its object is there to see it.
func (w *world) bringBack() {
	const label = "comes back"
	w.awaitOrder()
	for range 3 {
		w.awaitSoon(label)
		gone := slices.DeleteFunc(slices.Clone(w.cloud.Resources), func(r *cloud.Resource) bool {
			return r.ExistsAt(time.Now()) || !slices.ContainsFunc(w.site.List("Machine"), func(m client.Object) bool {
				return kube.Content(m).Spec.CloudName == r.Group && len(m.GetFinalizers()) > 0
			})
		})
		if len(gone) > 0 && w.Use(trait.ComesBack) {
			r := stage.Pick(w.Stage, label+" picks", gone...)
			w.Note("someone makes " + r.String() + " again")
			w.cloud.BringBack(r)
			return
		}
	}
}

// swapAccount gives the Secret the credentials of an account in which another
// installation has resources of the same names.
func (w *world) swapAccount() {
	const label = "the other account"
	w.awaitMoment(label)
	if w.site.Get(secretKey) == nil {
		return
	}
	w.Use(trait.OtherAccount)
	for _, r := range slices.Clone(w.cloud.Resources) {
		if r.Sort == cloud.Zone && r.ExistsAt(time.Now()) {
			w.cloud.AddStrangers(cloud.OtherAccount, r.Spec)
		}
	}
	setAccount := func(account string) {
		w.oracle.Account(account)
		w.site.Edit(secretKey, func(obj client.Object) { obj.(*corev1.Secret).Data[kube.AccountKey] = []byte(account) })
	}
	w.Note("the Secret now names another account")
	setAccount(cloud.OtherAccount)
	w.episodeOrObstacle(label, oracle.Obstacle{Words: []string{"account"}}, func() {
		setAccount(cloud.HomeAccount)
		w.obstructByFirstAccount()
	})
}

// obstructByFirstAccount is for the objects that have known no account but the
// other. Nothing proves to them that they have made nothing there.
func (w *world) obstructByFirstAccount() {
	for _, obj := range w.site.List("Network", "Machine") {
		hasResources := slices.ContainsFunc(w.cloud.Resources, func(r *cloud.Resource) bool {
			isFromEarlierLife := w.Has(trait.DestroysOrphan) && !r.ExistsAt(time.Now())
			return r.Maker != nil && r.Group == kube.Content(obj).Spec.CloudName && !isFromEarlierLife
		})
		if !hasResources {
			w.obstruct("the first account", oracle.Obstacle{On: obj, Words: []string{"account"}}, func() { w.annotate(obj, oracle.AbandonKey, "all") })
		}
	}
}
