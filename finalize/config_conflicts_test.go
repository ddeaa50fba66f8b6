package finalize_test

import (
	"context"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/pause"
)

func TestConflictsInConfig(t *testing.T) {
	k := fakeKube(t)
	checker, err := pause.New(pause.Config{Client: k, APIReader: k})
	testenv.Must(t, err)
	for want, tt := range map[string]struct {
		construct func(config) (*finalize.Finalizer[*widget], error)
		spoil     func(*config)
	}{
		"NewAround takes no Plan":       {finalize.NewAround[*widget], func(*config) {}},
		"LateFinalizer needs NewAround": {finalize.New[*widget], func(c *config) { c.LateFinalizer = true }},
		"set Conditions or SetCondition, not both": {finalize.New[*widget], func(c *config) {
			c.Conditions, c.SetCondition = widgetConditions, func(*widget, metav1.Condition) {}
		}},
		"a Checker that reads Clusters":  {finalize.New[*widget], func(c *config) { c.Pause, c.IgnoreCluster = checker, true }},
		"Client is required, or Manager": {finalize.NewAround[*widget], func(c *config) { c.Plan, c.Client = nil, nil }},
	} {
		t.Run(want, func(t *testing.T) {
			cfg := valid[*widget](k, ours)
			tt.spoil(&cfg)
			_, err := tt.construct(cfg)
			testenv.ErrorContains(t, err, want)
		})
	}
}

func TestConflictsInSiblingsConfig(t *testing.T) {
	k := fakeKube(t)
	planned, planless := build(k, config{Recorder: &record.FakeRecorder{}}), buildAround(k)
	keys := func(*widget) []string { return nil }
	byKey := func(context.Context, *parent, *widget, string) ([]finalize.Step, error) { return nil, nil }
	memberPlan := func(context.Context, *parent, *widget) ([]finalize.Step, error) { return nil, nil }
	around := func(context.Context, *parent, *widget, *finalize.Pass) (reconcile.Result, error) {
		return reconcile.Result{}, nil
	}
	conditions := func(p *parent) *[]metav1.Condition { return &p.Status.Conditions }
	setCondition := func(*parent, metav1.Condition) {}

	for name, tt := range map[string]struct {
		members *finalize.Finalizer[*widget]
		cfg     siblingsConfig
		want    string
	}{
		"SoleParent and Label":     {planned, siblingsConfig{SoleParent: true, Label: "a"}, "SoleParent goes with owner references"},
		"SoleParent and ParentOf":  {planned, siblingsConfig{SoleParent: true, ParentOf: byValue}, "SoleParent goes with owner references"},
		"SharedKeys alone":         {planned, siblingsConfig{SharedKeys: keys}, "set both SharedKeys and SharedByKey"},
		"SharedByKey alone":        {planned, siblingsConfig{SharedByKey: byKey}, "set both SharedKeys and SharedByKey"},
		"two kinds of conditions":  {planned, siblingsConfig{Conditions: conditions, SetCondition: setCondition}, "set Conditions or SetCondition"},
		"Reconcile and a Plan":     {planned, siblingsConfig{Reconcile: around}, "Reconcile goes with a Finalizer from NewAround"},
		"neither of the two":       {planless, siblingsConfig{}, "such a Finalizer needs it"},
		"MemberPlan and Reconcile": {planless, siblingsConfig{MemberPlan: memberPlan, Reconcile: around}, "set MemberPlan or Reconcile"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := finalize.NewSiblings(tt.members, tt.cfg)
			testenv.ErrorContains(t, err, tt.want)
		})
	}
}
