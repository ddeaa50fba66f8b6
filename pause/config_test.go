package pause_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/internal/testkind"
	"github.com/safedelete/safedelete/pause"
)

func TestBadOptions(t *testing.T) {
	c := fake.NewClientBuilder().Build()
	for want, cfg := range map[string]pause.Config{
		"IgnoreCluster or RequireCluster, not both": {IgnoreCluster: true, RequireCluster: true},
	} {
		t.Run(want, func(t *testing.T) {
			cfg.Client, cfg.APIReader = c, c
			_, err := pause.New(cfg)
			testenv.ErrorContains(t, err, want)
		})
	}
}

func TestIgnoreAnnotations(t *testing.T) {
	stopped := &testkind.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "stopped"}, Spec: testkind.Spec{Paused: ptr.To(true)}}
	c := fake.NewClientBuilder().WithScheme(testkind.Scheme("v1beta2")).WithObjects(stopped).Build()
	for name, tt := range map[string]struct {
		obj             *testkind.Widget
		heeded, ignored pause.State
	}{
		"paused":                 {widget("", paused), pause.Paused, pause.Active},
		"moving":                 {widget("", moving), pause.Moving, pause.Active},
		"under a paused Cluster": {widget("stopped", paused), pause.Paused, pause.ClusterPaused},
	} {
		t.Run(name, func(t *testing.T) {
			tt.obj.Namespace = "ns"
			for ignore, want := range map[bool]pause.State{false: tt.heeded, true: tt.ignored} {
				got, err := checker(t, pause.Config{Client: c, APIReader: c, IgnoreAnnotations: ignore}).Check(t.Context(), tt.obj)
				testenv.Must(t, err)
				testenv.Equal(t, fmt.Sprint("the state with IgnoreAnnotations ", ignore), want, got)
			}
		})
	}
}

func TestTimeout(t *testing.T) {
	const timeout = 10 * time.Second
	// hang ends as a lookup that never answers would, if the timeout bounds it.
	hang := func(ctx context.Context) error {
		if deadline, ok := ctx.Deadline(); !ok || time.Until(deadline) > timeout {
			return errors.New("the lookup is not bounded")
		}
		return context.DeadlineExceeded
	}
	c := fake.NewClientBuilder().WithScheme(testkind.Scheme("v1beta2")).WithInterceptorFuncs(interceptor.Funcs{
		Get: func(ctx context.Context, _ client.WithWatch, _ client.ObjectKey, _ client.Object, _ ...client.GetOption) error {
			return hang(ctx)
		},
	}).Build()
	for lookup, cfg := range map[string]pause.Config{
		"Cluster": {},
		"Link": {Link: func(ctx context.Context, _ client.Reader, _ client.Object) (client.Object, error) {
			return nil, hang(ctx)
		}},
	} {
		t.Run(lookup, func(t *testing.T) {
			cfg.Client, cfg.APIReader = c, c
			w := widget("c")
			w.Namespace = "ns"
			state, err := checker(t, cfg).Check(t.Context(), w)
			testenv.Equal(t, "the state", pause.Unknown, state)
			testenv.ErrorContains(t, err, lookup, context.DeadlineExceeded.Error())
		})
	}
}

func TestRule(t *testing.T) {
	c, soon := fake.NewClientBuilder().Build(), time.Now().Add(time.Hour)
	for name, tt := range map[string]struct {
		suspension pause.Suspension
		want       pause.State
	}{
		"nothing":             {pause.Suspension{}, pause.Active},
		"provisioning":        {pause.Suspension{Provisioning: true}, pause.ProvisioningSuspended},
		"cleanup":             {pause.Suspension{Cleanup: true}, pause.CleanupSuspended},
		"both, for a time":    {pause.Suspension{Provisioning: true, Cleanup: true, Until: soon}, pause.Suspended},
		"a time that is over": {pause.Suspension{Provisioning: true, Cleanup: true, Until: soon.Add(-2 * time.Hour)}, pause.Active},
	} {
		t.Run(name, func(t *testing.T) {
			rule := checker(t, pause.Config{Client: c, APIReader: c, Rule: func(client.Object) pause.Suspension { return tt.suspension }})
			state, err := rule.Check(t.Context(), widget(""))
			testenv.Must(t, err)
			testenv.Equal(t, "the state", tt.want, state)
			testenv.Equal(t, "it resumes at", tt.suspension.Until, rule.ResumesAt(widget("")))
		})
	}
}
