package survive_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testcloud"
	"github.com/safedelete/safedelete/internal/testenv"
)

func TestTheRealCauseIsGiven(t *testing.T) {
	t.Parallel()
	t.Run("terminating-namespace-is-named", func(t *testing.T) {
		t.Parallel()
		p := newProvider(t)
		createJob := func(ctx context.Context, opts ...client.CreateOption) error {
			pod := corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "wipe", Image: "wipe"}}}
			return p.Create(ctx, &batchv1.Job{ObjectMeta: p.Meta("wipe"), Spec: batchv1.JobSpec{Template: corev1.PodTemplateSpec{Spec: pod}}}, opts...)
		}
		p.startWith(finalize.Step{Name: "wipe", Delete: func(ctx context.Context) error { return createJob(ctx) }})
		w := p.deleting("w", finalizer)
		p.Remove(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: p.Namespace}})
		testenv.Eventually(t, "creates to be refused", true, func() bool { return createJob(p.ctx, client.DryRunAll) != nil })

		mustHold(t, p.reconcile(w), finalize.ReasonStepFailed)
		testenv.Equal(t, "the condition", `step "wipe": Denied (the namespace is being deleted)`, p.condition(w, finalize.ConditionDeleting).Message)
	})

	t.Run("a kind that is not installed", func(t *testing.T) {
		t.Parallel()
		p := newProvider(t)
		gadget := &unstructured.Unstructured{}
		gadget.SetGroupVersionKind(schema.GroupVersionKind{Group: "absent.example.com", Version: "v1", Kind: "Gadget"})
		p.startWith(finalize.Dependents[*unstructured.Unstructured]{Kind: gadget}.Await("gadgets"))
		mustHold(t, p.reconcile(p.deleting("w", finalizer)), finalize.ReasonStepFailed, "absent.example.com", "is not installed")
	})

	t.Run("each-step-gets-its-event", func(t *testing.T) {
		t.Parallel()
		p := newProvider(t)
		clientset, err := kubernetes.NewForConfig(p.Config)
		testenv.Must(t, err)
		broadcaster := events.NewBroadcaster(&events.EventSinkImpl{Interface: clientset.EventsV1()})
		t.Cleanup(broadcaster.Shutdown)
		testenv.Must(t, broadcaster.StartRecordingToSinkWithContext(p.ctx))
		p.config.Conditions, p.config.Recorder, p.config.EventsRecorder = nil, nil, broadcaster.NewRecorder(scheme, "example.com/widgets")
		var fixed atomic.Bool
		p.startWith(finalize.Step{Name: "server", Immediate: true, Delete: func(context.Context) error {
			if fixed.Load() {
				return nil
			}
			return testcloud.ErrOutage
		}}, failing("volume"))
		w := p.deleting("w", finalizer)
		isStored := func(step string) func() bool {
			return func() bool {
				list := &eventsv1.EventList{}
				testenv.Must(t, p.List(p.ctx, list, client.InNamespace(p.Namespace)))
				for _, event := range list.Items {
					if strings.HasPrefix(event.Note, `step "`+step+`": Transient`) {
						return true
					}
				}
				return false
			}
		}

		p.reconcile(w)
		testenv.Eventually(t, "the first step's event", true, isStored("server"))
		fixed.Store(true)
		p.reconcile(w)
		testenv.Eventually(t, "the second step's event", true, isStored("volume"))
	})
}
