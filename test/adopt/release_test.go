package adopt_test

import (
	"testing"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/internal/testkind"
	"github.com/safedelete/safedelete/pause"
)

func TestReleaseOfALiveObject(t *testing.T) {
	t.Parallel()
	const theirs = "example.com/theirs"
	// leftScope returns a provisioned object whose type has changed.
	leftScope := func(w *world) *widget {
		obj := w.addProvisioned(&widget{ObjectMeta: w.Meta("w"), Spec: testkind.Spec{Value: "LoadBalancer"}})
		w.config.Instance = "ours"
		w.newFinalizer().Guard(w.ctx, obj)
		w.Merge(obj, `{"metadata":{"finalizers":["`+finalizer+`","`+theirs+`"]},"spec":{"value":"ClusterIP"}}`)
		return w.stored(obj)
	}

	t.Run("in one call/leaves-scope", func(t *testing.T) {
		w := newWorld(t)
		obj := leftScope(w)
		f := w.newFinalizer()

		w.mustRelease(f.Release(w.ctx, obj))
		w.cloudHas()
		w.hasFinalizers(obj, theirs)
		obj = w.stored(obj)
		testenv.Equal(t, "is deleting", false, obj.DeletionTimestamp != nil)
		testenv.Equal(t, "the Deleting condition", "", condition(obj.Status.Conditions, "Deleting"))

		w.requests.Take()
		w.cloud.TakeCalls()
		w.mustRelease(f.Release(w.ctx, obj))
		testenv.Equal(t, "the requests of a later pass", nil, w.requests.Take())
		testenv.Equal(t, "its calls of the cloud", nil, w.cloud.TakeCalls())
	})

	for name, tt := range map[string]struct {
		meanwhile func(*world, *widget)
		// stale gives Release the version from before that.
		stale  bool
		reason string
	}{
		"the cloud fails": {
			meanwhile: func(w *world, obj *widget) { w.failDeletesOf(obj.Name) },
			reason:    finalize.ReasonStepFailed,
		},
		"it is paused": {
			meanwhile: func(w *world, obj *widget) { w.Annotate(obj, pause.AnnotationPaused, "") },
			reason:    finalize.ReasonPaused,
		},
		"it is ours again": {
			meanwhile: func(w *world, obj *widget) { w.Merge(obj, `{"spec":{"value":"LoadBalancer"}}`) },
			stale:     true,
			reason:    finalize.ReasonRequeued,
		},
	} {
		t.Run("not if "+name+"/leaves-scope", func(t *testing.T) {
			w := newWorld(t)
			view := leftScope(w)
			tt.meanwhile(w, view)
			if !tt.stale {
				view = w.stored(view)
			}

			w.mustHold(w.newFinalizer().Release(w.ctx, view), tt.reason)
			w.cloudHas("w")
			w.hasFinalizers(view, finalizer, theirs)
		})
	}
}
