package deletetest_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/deletetest"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/internal/testkind"
)

// inDeletion is right until the Widget is deleted, and then runs pass.
func inDeletion(pass passFunc) config {
	return byHand(func(ctx context.Context, p widgetPass) (reconcile.Result, error) {
		if p.deleting() {
			return pass(ctx, p)
		}
		return reconcile.Result{}, keepServer(ctx, p)
	})
}

func manyCalls(p widgetPass, name string) error {
	var errs []error
	for i := range 100 {
		errs = append(errs, p.cloud.hook.Call(fmt.Sprint(name, " ", i), func() error { return nil }))
	}
	return errors.Join(errs...)
}

func waitsForItsCluster(ctx context.Context, p widgetPass) error {
	return p.Client.Get(ctx, client.ObjectKey{Namespace: "kit", Name: "c"}, &testkind.Cluster{})
}

func TestWhatAFailureSays(t *testing.T) {
	requests := 0
	watching := withCluster(inDeletion(noRequeue(waitsForItsCluster)))
	unwatched := watching.Controllers
	watching.Controllers = func(env deletetest.Env, cloud *fakeCloud) ([]deletetest.Controller, error) {
		controllers, err := unwatched(env, cloud)
		controllers[0].Watches = []deletetest.Watch{{Kind: &testkind.Cluster{}}}
		return controllers, err
	}
	for name, tt := range map[string]struct {
		cfg        config
		has, lacks []string
	}{
		"the reconciler's line, and not the fake's": {
			cfg: inDeletion(noRequeue(func(ctx context.Context, p widgetPass) error { return p.release(ctx) })),
			has: []string{"update Widget kit/w  (fixture_test.go:", "cloud: put server  (fixture_test.go:"},
		},
		"repeats are folded, whatever their IDs, and an error has one line": {
			cfg: inDeletion(noRequeue(func(context.Context, widgetPass) error {
				requests++
				return fmt.Errorf("refused\n\trequest %d", requests)
			})),
			has:   []string{"returns an error: refused request ", "\n  (that reconcile, 4"},
			lacks: []string{"refused\n"},
		},
		"only what precedes the deletion is cut": {
			cfg: byHand(noRequeue(func(ctx context.Context, p widgetPass) error {
				switch {
				case p.deleting():
					return errors.Join(manyCalls(p, "clean up"), p.release(ctx))
				case len(p.widget.Finalizers) == 0:
					return errors.Join(manyCalls(p, "provision"), keepServer(ctx, p))
				}
				return nil
			})),
			has:   []string{"more lines)", "the user deletes", "clean up 0 ", "clean up 50 ", "clean up 99 "},
			lacks: []string{"provision 50 "},
		},
		"a loop names its field": {
			cfg: before(func(ctx context.Context, p widgetPass) error {
				p.widget.Status.ID = "steady"
				p.widget.Status.Conditions = []metav1.Condition{{Type: "Ready", Message: p.widget.ResourceVersion, LastTransitionTime: metav1.NewTime(time.Unix(1, 0))}}
				return p.Client.Status().Update(ctx, p.widget)
			}),
			has:   []string{"keep changing status.conditions.Ready.message of Widget\n", "(that reconcile, 9"},
			lacks: []string{"status.id", "resourceVersion"},
		},
		"stuck names what is read and not watched": {
			cfg: withCluster(inDeletion(noRequeue(waitsForItsCluster))),
			has: []string{"The last pass of Widget kit/w read Cluster, which its controller does not watch"},
		},
		"and nothing that is watched": {cfg: watching, has: []string{"stuck"}, lacks: []string{"does not watch"}},
	} {
		t.Run(name, func(t *testing.T) {
			requests = 0
			tt.cfg.Replay = "clean"
			failure := fmt.Sprint(explore(t, tt.cfg).Violations)
			for _, part := range tt.lacks {
				testenv.Equal(t, failure+" has "+part, false, strings.Contains(failure, part))
			}
			testenv.Contains(t, "the failure", failure, tt.has...)
		})
	}
}
