package finalize_test

import (
	"context"
	"testing"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/retry"
)

func TestPrecondition(t *testing.T) {
	noOwner := retry.Wait(0, "no Machine owns this yet")
	for name, tt := range map[string]struct {
		err error
		// had and has say whether the object had the finalizer once, and has it before the pass.
		had, has bool
		want     []string
		reason   string
	}{
		"it holds":                           {want: []string{ours}, reason: finalize.ReasonRequeued},
		"it waits":                           {err: noOwner, reason: finalize.ReasonWaiting},
		"it fails":                           {err: errOutage, reason: finalize.ReasonPlanFailed},
		"it is not asked again":              {err: noOwner, had: true, has: true, want: []string{ours}},
		"nor before a finalizer is put back": {err: noOwner, had: true, want: []string{ours}, reason: finalize.ReasonRequeued},
	} {
		onBoth(t, name, func(t *testing.T, k *testenv.Kube) {
			f := build(k, config{Precondition: func(context.Context, *widget) error { return tt.err }})
			w := newWidget(k, "w")
			if tt.had {
				build(k, config{}).Guard(t.Context(), w)
			}
			if !tt.has {
				k.Merge(w, `{"metadata":{"finalizers":null}}`)
			}
			out := f.Guard(t.Context(), testenv.Live(k, w))
			result, err := out.Result()
			testenv.Equal(t, "the reason", tt.reason, out.Reason())
			testenv.Equal(t, "it comes back", !tt.has, err != nil || result.RequeueAfter > 0)
			testenv.Equal(t, "the finalizers", tt.want, testenv.Live(k, w).Finalizers)
		})
	}
}
