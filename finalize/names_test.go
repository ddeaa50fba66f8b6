package finalize_test

import (
	"testing"

	"k8s.io/client-go/tools/record"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testenv"
)

// These strings are stored on objects and matched by alerts, so they must never change.
func TestNames(t *testing.T) {
	for _, tt := range []struct{ constant, want string }{
		{finalize.ConditionDeleting, "Deleting"},
		{finalize.ConditionReady, "Ready"},
		{finalize.ReasonWaiting, "Waiting"},
		{finalize.ReasonStepFailed, "StepFailed"},
		{finalize.ReasonPlanFailed, "PlanFailed"},
		{finalize.ReasonInvalidPlan, "InvalidPlan"},
		{finalize.ReasonPaused, "Paused"},
		{finalize.ReasonClusterMissing, "ClusterMissing"},
		{finalize.ReasonWaitingForParent, "WaitingForParent"},
		{finalize.ReasonNoParent, "NoParent"},
		{finalize.ReasonCreateWindow, "CreateWindow"},
		{finalize.ReasonWrongAccount, "WrongAccount"},
		{finalize.ReasonInvalidValue, "InvalidValue"},
		{finalize.ReasonAPIError, "APIError"},
		{finalize.ReasonObjectChanging, "ObjectChanging"},
		{finalize.ReasonRequeued, "Requeued"},
		{finalize.ReasonDeletionCompleted, "DeletionCompleted"},
		{finalize.ReasonDeleting, "Deleting"},
		{finalize.ReasonResourcesAbandoned, "ResourcesAbandoned"},
		{finalize.AnnotationDeletionPolicy, "safedelete/deletion-policy"},
		{finalize.AnnotationAbandon, "safedelete/abandon"},
		{finalize.AnnotationAccount, "safedelete/account"},
		{finalize.AnnotationRecord, "safedelete/record"},
		{finalize.AnnotationToken, "safedelete/token"},
		{finalize.AnnotationTakeOver, "safedelete/take-over"},
		{finalize.ReasonCRDDeleted, "CRDDeleted"},
		{finalize.ReasonLeftBehind, "LeftBehind"},
		{finalize.ReasonRetainVanished, "RetainVanished"},
		{finalize.ReasonOtherInstance, "OtherInstance"},
		{finalize.AnnotationInstance, "safedelete/instance"},
		{finalize.ReasonOwnerUnknown, "OwnerUnknown"},
	} {
		testenv.Equal(t, "the constant", tt.want, tt.constant)
	}
}

// The constants are copies of what the internal packages read and write.
func TestNamesAreThoseInUse(t *testing.T) {
	k, recorder := fakeKube(t), record.NewFakeRecorder(9)
	f := build(k, config{Conditions: widgetConditions, MarkNotReady: true, Recorder: recorder}, returns("server", errOutage))

	for annotation, value := range map[string]string{finalize.AnnotationAbandon: "all", finalize.AnnotationDeletionPolicy: "retain"} {
		w := deleted(k, newWidget(k, value, ours))
		requireHeld(t, f.Guard(t.Context(), w), finalize.ReasonStepFailed)
		conditions := testenv.Live(k, w).Status.Conditions
		testenv.Contains(t, "Deleting", condition(conditions, finalize.ConditionDeleting), "True "+finalize.ReasonStepFailed+":")
		testenv.Contains(t, "Ready", condition(conditions, finalize.ConditionReady), "False "+finalize.ReasonDeleting+":")

		k.Annotate(w, annotation, value)
		out := f.Guard(t.Context(), testenv.Live(k, w))
		requireReleased(t, out)
		testenv.Equal(t, "the reason", finalize.ReasonDeletionCompleted, out.Reason())
	}
	var reported string
	for len(recorder.Events) > 0 {
		reported += <-recorder.Events + "\n"
	}
	testenv.Contains(t, "the events", reported, "Warning "+finalize.ReasonResourcesAbandoned+" ")
}
