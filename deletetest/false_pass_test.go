package deletetest_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/deletetest"
	"github.com/safedelete/safedelete/internal/testenv"
)

// trustsItsStatus deletes only a server whose ID it has saved.
func trustsItsStatus(ctx context.Context, p widgetPass) error {
	switch {
	case p.deleting() && p.widget.Status.ID == "":
		return p.release(ctx)
	case p.deleting():
		return keepServer(ctx, p)
	case p.widget.Status.ID != "":
		return nil
	}
	if err := keepServer(ctx, p); err != nil {
		return err
	}
	return p.saveID(ctx, "id")
}

func periodically(pass func(context.Context, widgetPass) error) passFunc {
	return func(ctx context.Context, p widgetPass) (reconcile.Result, error) {
		if err := pass(ctx, p); err != nil {
			return reconcile.Result{}, err
		}
		return reconcile.Result{RequeueAfter: 5 * time.Minute}, nil
	}
}

func TestADeleteBeforeTheRetryIsAlwaysTried(t *testing.T) {
	for name, pass := range map[string]passFunc{"no requeue": noRequeue(trustsItsStatus), "a periodic requeue": periodically(trustsItsStatus)} {
		t.Run(name, func(t *testing.T) {
			testenv.Contains(t, "the failures", fmt.Sprint(explore(t, byHand(pass)).Violations),
				"lose-reply at cloud: put server #1; delete at get Widget w #2",
				"crash-after at cloud: put server #1; delete at get Widget w #2",
				"fail at patch status of Widget w #1; delete at get Widget w #2")
		})
	}
}

func TestPassesThatRepeatGetNoFaults(t *testing.T) {
	beats := 0
	heartbeat := func(ctx context.Context, p widgetPass) error {
		if now := deletetest.Now(ctx).String(); p.widget.Status.ID != now && !p.deleting() {
			beats++
			return errors.Join(keepServer(ctx, p), p.saveID(ctx, now))
		}
		return keepServer(ctx, p)
	}
	plain := explore(t, byHand(noRequeue(keepServer))).Schedules
	testenv.Equal(t, "schedules with a periodic requeue are at most a third more", true,
		explore(t, byHand(periodically(keepServer))).Schedules <= plain*4/3)

	cfg := byHand(periodically(heartbeat))
	cfg.Combinations = -1
	schedules := explore(t, cfg).Schedules
	testenv.Equal(t, "a run has many heartbeats", true, beats/schedules > 10)
	testenv.Equal(t, fmt.Sprint(schedules, " schedules with a heartbeat are few"), true, schedules < 5*plain)
}

func TestAHarnessThatNeverFinishesProvisioningIsRefused(t *testing.T) {
	for name, failure := range map[string]error{
		"an error":         errors.New("the fake has no\nload balancers"),
		"a terminal error": reconcile.TerminalError(errors.New("the fake has no load balancers")),
	} {
		t.Run(name, func(t *testing.T) {
			cfg := byHand(noRequeue(func(ctx context.Context, p widgetPass) error {
				if err := keepServer(ctx, p); err != nil || p.deleting() {
					return err
				}
				return failure
			}))
			const cause = "provisioning fails: Widget"
			_, err := deletetest.Explore(t.Context(), cfg)
			testenv.ErrorContains(t, err, "never finished provisioning", "Widget kit/w", "the fake has no load balancers", cause)

			cfg.Accept = []string{cause}
			report := explore(t, cfg)
			testenv.Equal(t, "accepted", cfg.Accept, causes(report.Accepted))
			testenv.Equal(t, "faults were tried", true, report.Schedules > 1)
		})
	}
}

func TestEachPhaseOfAStateMachineGetsFaults(t *testing.T) {
	const phases = 6
	cfg := inDeletion(noRequeue(func(ctx context.Context, p widgetPass) error {
		phase := len(p.widget.Status.ID)
		if phase == phases {
			return keepServer(ctx, p)
		}
		err := p.saveID(ctx, p.widget.Status.ID+"x")
		if phase < phases-1 {
			return err
		}
		return nil
	}))
	cfg.Combinations = -1
	testenv.Equal(t, "problems", []deletetest.Problem{deletetest.Stuck}, problems(explore(t, cfg)))
}

func TestACloudCallWhoseNameChangesIsRefused(t *testing.T) {
	calls := 0
	_, err := deletetest.Explore(t.Context(), before(func(_ context.Context, p widgetPass) error {
		calls++
		return p.cloud.hook.Call(fmt.Sprint("read w-", calls), func() error { return nil })
	}))
	testenv.ErrorContains(t, err, `"cloud: read w-1"`, "the same from run to run")
}

func TestAGeneratedNameIsTheSameInEveryRun(t *testing.T) {
	cfg := before(func(ctx context.Context, p widgetPass) error {
		report := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "kit", GenerateName: "report-"}}
		if err := p.Client.Create(ctx, report); err != nil {
			return err
		}
		if err := p.APIReader.Get(ctx, client.ObjectKeyFromObject(report), report); err != nil && ctx.Err() == nil {
			panic("it was just made")
		}
		return nil
	})
	testenv.Contains(t, "the failures", fmt.Sprint(explore(t, cfg).Violations), "fail at get ConfigMap report-")
}

func TestTheCleanupOfAnOwnedObjectMeetsActorsToo(t *testing.T) {
	cfg := delegatesToAChild()
	cfg.Replay = "pause at get Parent child live #2"
	testenv.Equal(t, "problems", []deletetest.Problem{deletetest.DeletedWhilePaused}, problems(explore(t, cfg)))
}
