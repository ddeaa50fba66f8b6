package waiting_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testcloud"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/internal/testkind"
	"github.com/safedelete/safedelete/retry"
	"github.com/safedelete/safedelete/terminal"
)

func TestAWaitBeforeTheFinalizer(t *testing.T) {
	t.Parallel()
	t.Run("a precondition/wait-before-finalizer-shows", func(t *testing.T) {
		testenv.Equal(t, "figures", figures{"events-and-conditions": 2, "writes": 1}, waitBeforeFinalizer(t, library, 60))
	})
	for name, saves := range map[string]bool{"a Secret that is deleting": false, "to a caller who saves by Update": true} {
		t.Run(name+"/wait-before-finalizer-shows", func(t *testing.T) {
			w := newWorld(t)
			f := w.guardWith(w.config())
			w.holdSecrets(f)
			if saves {
				w.control(func(obj *widget) (reconcile.Result, error) {
					out := f.Guard(w.ctx, obj)
					if out.Reason() == finalize.ReasonWaiting {
						testenv.Must(t, w.live.Status().Update(w.ctx, obj))
					}
					return out.Result()
				})
			}
			secret, obj := &corev1.Secret{ObjectMeta: w.Meta("credentials")}, &widget{ObjectMeta: w.Meta("new")}
			secret.Finalizers, obj.Spec.Value = []string{"example.com/theirs"}, secret.Name
			storeDeleting(w, secret)
			store(w, obj)
			w.runFor(time.Minute)
			const why = "holding a dependency: Secret credentials is being deleted"
			testenv.Equal(t, "events", []string{"Normal Waiting " + why}, w.takeEvents())
			testenv.Equal(t, "the message", why, w.conditionOf(obj, finalize.ConditionFinalizerAdded).Message)

			w.Merge(secret, `{"metadata":{"finalizers":null}}`)
			store(w, &corev1.Secret{ObjectMeta: w.Meta("credentials")})
			w.runFor(time.Minute)
			testenv.Equal(t, "the status afterwards", metav1.ConditionTrue, w.conditionOf(obj, finalize.ConditionFinalizerAdded).Status)
		})
	}
	t.Run("whose message changes in each pass", func(t *testing.T) {
		w, passes := newWorld(t), 0
		cfg := w.config()
		cfg.Precondition = func(context.Context, *widget) error {
			passes++
			return retry.Wait(0, fmt.Sprint("try ", passes))
		}
		w.guardWith(cfg)
		store(w, &widget{ObjectMeta: w.Meta("new")})
		w.runFor(time.Minute)
		atMost(t, "passes", 15, float64(passes))
	})
}

func TestOnlySafeTextIsPublished(t *testing.T) {
	t.Parallel()
	unmarked := errors.New("refused: token=hunter2")
	inUse := errclass.Verdict{Class: errclass.InUse, Code: "DependencyViolation"}.Mark(unmarked)
	for name, tt := range map[string]struct {
		err  error
		want string
	}{
		"marked":                {errclass.Explain(inUse, "eni-123 is attached"), "eni-123 is attached: InUse (DependencyViolation)"},
		"marked, then wrapped":  {fmt.Errorf("hunter2: %w", errclass.Explain(unmarked, "eni-123\nis attached")), "eni-123 is attached"},
		"marked, and too long":  {errclass.Explain(unmarked, strings.Repeat("x", 5000)), strings.Repeat("x", 253) + "..."},
		"unmarked":              {fmt.Errorf("hunter2: %w", inUse), "InUse (DependencyViolation)"},
		"unmarked, of no class": {unmarked, "it failed; the controller's log has the error"},
	} {
		t.Run(name+"/blocker-is-named", func(t *testing.T) {
			w := worldOf(t, library)
			w.cloud.Intercept(func(context.Context, testcloud.Call) error { return tt.err })
			obj := w.widgets("w", 1)[0]
			storeDeleting(w, obj)
			w.runFor(time.Second)
			testenv.Equal(t, "the Deleting condition", `step "server": `+tt.want, w.conditionOf(obj, "Deleting").Message)

			handler, err := terminal.New(terminal.Config{Recorder: w.events})
			testenv.Must(t, err)
			var conditions []metav1.Condition
			_, err = handler.Handle(&widget{}, &conditions, terminal.Error("Failed", tt.err))
			testenv.Must(t, err)
			testenv.Equal(t, "the Terminal condition", tt.want, conditions[0].Message)
			events := w.takeEvents()
			testenv.Equal(t, "events", 2, len(events))
			testenv.Equal(t, "an event has the secret", false, strings.Contains(strings.Join(events, ""), "hunter2"))
		})
	}
}

func TestEvents(t *testing.T) {
	t.Parallel()
	t.Run("warning-survives-spam-filter", func(t *testing.T) {
		w := newWorld(t)
		core, err := typedcorev1.NewForConfig(w.Config)
		testenv.Must(t, err)
		broadcaster := record.NewBroadcaster(record.WithContext(t.Context()))
		broadcaster.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: core.Events("")})
		cfg := w.config()
		cfg.Recorder = broadcaster.NewRecorder(scheme, corev1.EventSource{Component: "controller"})
		w.guardWith(cfg)
		w.attach()
		obj := w.widgets("w", 1)[0]
		storeDeleting(w, obj)
		for i := range 50 {
			cfg.Recorder.Event(obj, corev1.EventTypeWarning, fmt.Sprint("Trouble", i), "the controller's own")
		}

		w.Annotate(obj, finalize.AnnotationAbandon, "all")
		w.changed(obj)
		w.runFor(time.Second)
		testenv.Eventually(t, "warnings that are stored", 1, func() int {
			events := &corev1.EventList{}
			selector := client.MatchingFields{"reason": "ResourcesAbandoned", "involvedObject.kind": "Widget", "involvedObject.uid": string(obj.UID)}
			testenv.Must(t, w.List(w.ctx, events, client.InNamespace(w.Namespace), selector))
			return len(events.Items)
		})
	})
	t.Run("status-needs-other-fields", func(t *testing.T) {
		w := newWorld(t)
		f, err := finalize.New(finalize.Config[*testkind.Region]{
			Name: finalizer, Client: w.live, APIReader: w.live, Recorder: w.events,
			Conditions: func(r *testkind.Region) *[]metav1.Condition { return &r.Status.Conditions },
			Plan: func(context.Context, *testkind.Region) ([]finalize.Step, error) {
				return []finalize.Step{w.cloud.Step("network", "network")}, nil
			},
		})
		testenv.Must(t, err)
		region := &testkind.Region{ObjectMeta: metav1.ObjectMeta{Name: w.Namespace, Finalizers: []string{finalizer}}}
		w.Add(region)
		w.Remove(region)
		w.cloud.Add("network")
		for _, answer := range []error{testcloud.ErrInUse, errclass.Explain(testcloud.ErrInUse, "by a gateway")} {
			w.cloud.Intercept(func(context.Context, testcloud.Call) error { return answer })
			testenv.Equal(t, "the reason", "Waiting", f.Guard(w.ctx, testenv.Live(w.Kube, region)).Reason())
			w.clock.Sleep(time.Minute)
		}
		testenv.Equal(t, "conditions", nil, testenv.Live(w.Kube, region).Status.Conditions)
		testenv.Equal(t, "events", []string{
			`Normal Waiting step "network": InUse (DependencyViolation)`, `Normal Waiting step "network": by a gateway: InUse (DependencyViolation)`,
		}, w.takeEvents())

		w.cloud.Intercept(nil)
		testenv.Equal(t, "released", true, f.Guard(w.ctx, testenv.Live(w.Kube, region)).Released())
	})
	t.Run("a slow step, where there are no conditions", func(t *testing.T) {
		w := newWorld(t)
		cfg := w.config()
		cfg.Conditions = nil
		w.guardWith(cfg)
		w.cloud.Intercept(func(context.Context, testcloud.Call) error {
			w.cloud.Intercept(nil)
			testenv.Eventually(t, "an event", 1, func() int { return len(w.events.Events) })
			return nil
		})
		storeDeleting(w, w.widgets("w", 1)...)
		w.runFor(time.Second)
		testenv.Equal(t, "it says so", true, slices.Contains(w.takeEvents(), `Normal Waiting step "server": still running`))
	})
}
