package waiting_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testcloud"
	"github.com/safedelete/safedelete/internal/testenv"
)

func TestThrottling(t *testing.T) {
	t.Parallel()
	for name, refused := range map[string]testcloud.Op{"by their account": anyCall, "by one service": testcloud.Delete} {
		t.Run(name+"/throttled-neighbours-do-not-starve", func(t *testing.T) {
			atMost(t, "minutes", 3, throttledNeighbours(refused)(t, library, 50)["minutes"])
		})
	}
	t.Run("throttled-fleet-is-linear", func(t *testing.T) {
		few, many := throttledFleet(10, 5)(t, library, 50), throttledFleet(10, 5)(t, library, 400)
		atMost(t, "the time of 50", 1.5, few["time/allowed"])
		atMost(t, "the time of 400", 1.5, many["time/allowed"])
		atMost(t, "requests for each of 400", 1.25*few["requests/object"], many["requests/object"])
	})
	for _, limit := range []struct{ burst, perSecond int }{{3, 1}, {5, 10}, {100, 20}} {
		t.Run(fmt.Sprintf("a burst of %d and %d a second", limit.burst, limit.perSecond), func(t *testing.T) {
			atMost(t, "the time", 1.5, throttledFleet(limit.burst, limit.perSecond)(t, library, 150)["time/allowed"])
		})
	}
	t.Run("one that waits its turn makes no request", func(t *testing.T) {
		w := worldOf(t, library)
		w.cloud.Intercept(func(context.Context, testcloud.Call) error { return testcloud.ErrThrottled })
		fleet := w.widgets("w", 50)
		storeDeleting(w, fleet...)
		w.runFor(10 * time.Second)
		w.reads, w.writes = 0, 0
		began := w.clock.Now()
		w.beat(fleet[0], 100*time.Millisecond, 10*time.Second)
		atMost(t, "requests, at a turn a second", w.clock.Now().Sub(began).Seconds()+1, float64(w.reads+w.writes))
	})
}

func TestLinearCost(t *testing.T) {
	t.Parallel()
	t.Run("hold-release-is-linear", func(t *testing.T) {
		atMost(t, "KB for 500", 15*heldSecrets(t, library, 50)["KB-read"], heldSecrets(t, library, 500)["KB-read"])
	})
	t.Run("last members", func(t *testing.T) {
		atMost(t, "KB for 250", 8*lastMembers(t, 50)["KB-read"], lastMembers(t, 250)["KB-read"])
	})
}

// familiesOfOne stores parents with a zone and one member each.
func (w *world) familiesOfOne(count int) (parents []*parent, members []*widget) {
	w.siblingsWith(finalize.SiblingsConfig[*parent, *widget]{Shared: func(_ context.Context, p *parent) ([]finalize.Step, error) {
		return []finalize.Step{w.cloud.Step("zone", p.Name)}, nil
	}})
	for _, blank := range w.widgets("p", count) {
		parents = append(parents, (*parent)(blank))
	}
	store(w, parents...)
	members = w.widgets("w", count)
	for i, member := range members {
		member.OwnerReferences = w.OwnerRef(parents[i])
	}
	store(w, members...)
	w.queue.ready = nil
	return parents, members
}

func lastMembers(t *testing.T, count int) figures {
	w := newWorld(t)
	_, members := w.familiesOfOne(count)
	return w.deleteOneByOne(count, func(i int) []client.Object { return []client.Object{members[i]} })
}

// In these the cache never shows the newcomer, and the list that others have just used is from before it came.
func TestASharedListMissesNoUser(t *testing.T) {
	t.Parallel()
	const moreThanAPage = 60
	t.Run("of a Secret that is deleted", func(t *testing.T) {
		w := newWorld(t)
		w.holdSecrets(w.guardWith(w.config()))
		widgets, secrets := w.storeWithSecrets(moreThanAPage)
		w.Remove(widgets[0])
		w.changed(widgets[0])
		w.runFor(100 * time.Millisecond)

		newcomer := w.widgets("restored", 1)[0]
		newcomer.Spec.Value = secrets[1].Name
		w.Add(newcomer)
		w.Remove(widgets[1], secrets[1])
		w.changed(widgets[1])
		w.changed(secrets[1])
		w.runFor(time.Minute)
		testenv.Equal(t, "the first user and the Secret exist", []bool{false, true}, []bool{w.has(widgets[1]), w.has(secrets[1])})
	})
	t.Run("of a Secret that another process has handed to a parent", func(t *testing.T) {
		w := newWorld(t)
		f := w.guardWith(w.config())
		_, err := finalize.NewSiblings(f, finalize.SiblingsConfig[*parent, *widget]{
			Shared: func(context.Context, *parent) ([]finalize.Step, error) { return nil, nil },
		})
		testenv.Must(t, err)
		w.holdSecrets(f)
		var parents []*parent
		for _, blank := range w.widgets("p", moreThanAPage) {
			parents = append(parents, (*parent)(blank))
		}
		store(w, parents...)
		secrets := []*corev1.Secret{{ObjectMeta: w.Meta("first")}, {ObjectMeta: w.Meta("second")}}
		for _, secret := range secrets {
			secret.Finalizers = []string{secretFinalizer}
			w.Add(secret)
			w.Remove(secret)
			w.changed(secret)
			w.runFor(time.Second)
			w.Annotate(parents[0], finalize.AnnotationRecord, "{a record that cannot be read may name any Secret")
		}
		w.runFor(time.Minute)
		testenv.Equal(t, "the Secrets exist", []bool{false, true}, []bool{w.Exists(secrets[0]), w.Exists(secrets[1])})
	})
	for name, provisions := range map[string]bool{"of a zone, that is restored before its sibling is deleted": false, "of a zone, that provisions later": true} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			parents, members := w.familiesOfOne(moreThanAPage)
			if provisions {
				w.Remove(members[1])
			}
			w.Remove(members[0])
			w.changed(members[0])
			w.runFor(100 * time.Millisecond)

			newcomer := w.widgets("new", 1)[0]
			newcomer.OwnerReferences = w.OwnerRef(parents[1])
			w.Add(newcomer)
			if provisions {
				w.changed(newcomer)
				w.runFor(time.Second)
				delete(w.cache.objects, item{"widgets", newcomer.Name})
			} else {
				w.Remove(members[1])
			}
			w.changed(members[1])
			w.runFor(time.Minute)
			presence, err := w.cloud.Observe(w.ctx, parents[1].Name)
			testenv.Must(t, err)
			testenv.Equal(t, "the member that left exists", false, w.has(members[1]))
			testenv.Equal(t, "the zone", finalize.Present, presence)
		})
	}
}
