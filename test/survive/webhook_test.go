package survive_test

import (
	"context"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/internal/testkind"
)

const webhookName = "policy.example.com"

func TestWebhooksThatChangeAWrite(t *testing.T) {
	t.Parallel()
	const undone = "a mutating webhook has undone the write"
	for name, byUpdate := range map[string]bool{"by patch": false, "by update": true} {
		t.Run(name+", webhook-restores-finalizer", func(t *testing.T) {
			t.Parallel()
			p := newProvider(t)
			p.config.SaveByUpdate = byUpdate
			p.start()
			w, _ := p.provisioned("w")
			p.Remove(w)
			turnOff := p.addWebhook(w, mutating(func(w *widget) { w.Finalizers = []string{finalizer} }))

			out := p.reconcile(w)
			mustHold(t, out, finalize.ReasonAPIError, "removing the finalizer", undone)
			result, err := out.Result()
			testenv.Equal(t, "requeues", true, err != nil || result.RequeueAfter > 0)
			testenv.Contains(t, "the condition", p.condition(w, finalize.ConditionDeleting).Message, undone)
			turnOff()
			mustRelease(t, p.reconcile(w))
			testenv.Equal(t, "exists", false, p.Exists(w))
		})
	}

	t.Run("the finalizer is stripped as it is added", func(t *testing.T) {
		t.Parallel()
		p := newProvider(t)
		p.config.SamePass = true
		p.start()
		w := &widget{ObjectMeta: p.Meta("w")}
		p.Add(w)
		p.addWebhook(w, mutating(func(w *widget) { w.Finalizers = nil }))
		mustHold(t, p.reconcile(w), finalize.ReasonAPIError, "adding the finalizer", undone)
		p.cloudHas()
	})

	for name, mutate := range map[string]func(*widget){
		"Create's record is stripped":       func(w *widget) { w.Annotations = nil },
		"the finalizer goes with its write": func(w *widget) { w.Finalizers = nil },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProvider(t)
			w := &widget{ObjectMeta: p.Meta("w")}
			w.Finalizers = []string{finalizer}
			p.Add(w)
			p.addWebhook(w, mutating(mutate))
			testenv.ErrorContains(t, p.ensureServer(p.ctx, w), "mutating webhook")
			p.cloudHas()
		})
	}

	t.Run("the progress is stripped", func(t *testing.T) {
		t.Parallel()
		p := newProvider(t)
		p.cloud.Add("server")
		p.startWith(finalize.Step{Name: "drain", Once: true, Immediate: true, Delete: func(context.Context) error { return nil }}, p.cloud.Step("server", "server"))
		w := p.deleting("w", finalizer)
		p.addWebhook(w, mutating(func(w *widget) { w.Annotations = nil }))
		mustHold(t, p.reconcile(w), finalize.ReasonAPIError, "saving the record", undone)
		p.cloudHas("server")
	})
}

func TestWebhooksThatDeny(t *testing.T) {
	t.Parallel()
	const secret = "hunter2"
	for name, tt := range map[string]struct {
		status metav1.Status
		want   string
	}{
		"webhook-is-named": {metav1.Status{Code: http.StatusForbidden, Reason: "ask " + secret}, "Denied"},
		"with a message":   {metav1.Status{Code: http.StatusForbidden, Reason: metav1.StatusReasonForbidden, Message: secret}, "Denied"},
		"a passing denial": {metav1.Status{Code: http.StatusServiceUnavailable, Reason: secret}, "Transient"},
		"with no code":     {metav1.Status{Message: secret}, "Invalid"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProvider(t)
			p.startWith()
			w := p.deleting("w", finalizer)
			p.addWebhook(w, func(admission.Request) (denial admission.Response) {
				denial.Result = &tt.status
				return denial
			})
			mustHold(t, p.reconcile(w), finalize.ReasonAPIError)
			want := "removing the finalizer: " + tt.want + " (denied by the webhook " + webhookName + ")"
			testenv.Equal(t, "the condition", want, p.condition(w, finalize.ConditionDeleting).Message)
			testenv.Equal(t, "events that quote the webhook", nil, p.events.with(secret))
		})
	}
}

func mutating(mutate func(*widget)) func(admission.Request) admission.Response {
	return func(req admission.Request) admission.Response {
		w := &widget{}
		if err := json.Unmarshal(req.Object.Raw, w); err != nil {
			return admission.Errored(http.StatusBadRequest, err)
		}
		mutate(w)
		mutated, err := json.Marshal(w)
		if err != nil {
			return admission.Errored(http.StatusInternalServerError, err)
		}
		return admission.PatchResponseFromRaw(req.Object.Raw, mutated)
	}
}

// addWebhook serves updates of the namespace's widgets, on loopback. It returns once the API server calls it for probe.
func (w *world) addWebhook(probe *widget, handle func(admission.Request) admission.Response) (turnOff func()) {
	w.T.Helper()
	var called, off atomic.Bool
	endpoint := httptest.NewTLSServer(&admission.Webhook{Handler: admission.HandlerFunc(func(_ context.Context, req admission.Request) admission.Response {
		called.Store(true)
		if off.Load() || ptr.Deref(req.DryRun, false) {
			return admission.Allowed("")
		}
		return handle(req)
	})})
	w.T.Cleanup(endpoint.Close)
	w.Add(&admissionv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: w.Namespace},
		Webhooks: []admissionv1.MutatingWebhook{{
			Name: webhookName,
			ClientConfig: admissionv1.WebhookClientConfig{
				URL:      &endpoint.URL,
				CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: endpoint.Certificate().Raw}),
			},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Update},
				Rule:       admissionv1.Rule{APIGroups: []string{testkind.GroupVersion.Group}, APIVersions: []string{"*"}, Resources: []string{"widgets"}},
			}},
			NamespaceSelector:       &metav1.LabelSelector{MatchLabels: map[string]string{"kubernetes.io/metadata.name": w.Namespace}},
			SideEffects:             ptr.To(admissionv1.SideEffectClassNone),
			AdmissionReviewVersions: []string{"v1"},
		}},
	})
	testenv.Eventually(w.T, "the webhook to be called", true, func() bool {
		testenv.Must(w.T, w.Patch(w.ctx, testenv.Live(w.Kube, probe), client.RawPatch(types.MergePatchType, []byte("{}")), client.DryRunAll))
		return called.Load()
	})
	return func() { off.Store(true) }
}

func TestAWebhookThatIsDown(t *testing.T) {
	t.Parallel()
	p := newProvider(t)
	p.startWith()
	w := p.deleting("w", finalizer)
	p.addWebhook(w, func(admission.Request) admission.Response { return admission.Allowed("") })
	registered := testenv.Live(p.Kube, &admissionv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: p.Namespace}})
	registered.Webhooks[0].ClientConfig.CABundle = nil
	testenv.Must(t, p.Update(p.ctx, registered))
	testenv.Eventually(t, "calls of the webhook to fail", true, func() bool {
		err := p.Patch(p.ctx, testenv.Live(p.Kube, w), client.RawPatch(types.MergePatchType, []byte("{}")), client.DryRunAll)
		return err != nil && strings.Contains(err.Error(), "failed calling webhook")
	})
	mustHold(t, p.reconcile(w), finalize.ReasonAPIError, "Transient (cannot call the webhook "+webhookName+")")
}
