package finalize_test

import (
	"context"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testenv"
)

func valid[T client.Object](c client.Client, name string) finalize.Config[T] {
	return finalize.Config[T]{Name: name, Client: c, APIReader: c, Plan: func(context.Context, T) ([]finalize.Step, error) { return nil, nil }}
}

func TestBadConfig(t *testing.T) {
	k := fakeKube(t)
	for want, spoil := range map[string]func(*config){
		"name is empty":          func(c *config) { c.Name = "" },
		"has spaces around it":   func(c *config) { c.Name += " " },
		"lowercase":              func(c *config) { c.Name = "Example.com/x" },
		"no more than 63":        func(c *config) { c.Name = strings.Repeat("x", 64) },
		"belongs to Kubernetes":  func(c *config) { c.Name = "orphan" },
		"Client is required":     func(c *config) { c.Client = nil },
		"APIReader is required":  func(c *config) { c.APIReader = (*testenv.Kube)(nil) },
		"Plan is required":       func(c *config) { c.Plan = nil },
		"Deadline is 30ns":       func(c *config) { c.Deadline, c.Recorder = 30, &record.FakeRecorder{} },
		"negative":               func(c *config) { c.Poll = -1 },
		"holds the current name": func(c *config) { c.FormerNames = []string{ours} },
		"FormerNames: the":       func(c *config) { c.FormerNames = []string{"a b"} },
	} {
		cfg := valid[*widget](k, ours)
		spoil(&cfg)
		_, err := finalize.New(cfg)
		testenv.ErrorContains(t, err, want)
	}
	_, err := finalize.New(valid[*appsv1.Deployment](k, ours))
	testenv.ErrorContains(t, err, "not in the client's scheme")
	_, err = finalize.New(valid[client.Object](k, ours))
	testenv.ErrorContains(t, err, "set Kind")
	_, err = finalize.New(valid[*corev1.Secret](k, "no.slash.example.com"))
	testenv.ErrorContains(t, err, "not valid on a Secret")
}

func TestNilObjectAndZeroOutcome(t *testing.T) {
	out := build(fakeKube(t), config{}).Guard(t.Context(), nil)
	_, err := out.Result()
	testenv.ErrorContains(t, err, "the object is nil")
	testenv.Equal(t, "proceeds", []bool{false, false}, []bool{out.Proceed(), finalize.Outcome{}.Proceed()})
}
