package finalize_test

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testkind"
)

// ControlPlane and Endpoint stand for your own API types.
type (
	ControlPlane = testkind.Parent
	Endpoint     = testkind.Widget
)

// A parent is deleted. Its members are not, and are cleaned up all the same.
func ExampleSiblings() {
	ctx, c := context.Background(), fake.NewClientBuilder().WithScheme(scheme).Build()
	removal := func(what string) ([]finalize.Step, error) {
		return []finalize.Step{{Name: "resource", Delete: func(context.Context) error { fmt.Println("delete", what); return nil }}}, nil
	}
	endpoints, err := finalize.New(finalize.Config[*Endpoint]{
		Name: "infrastructure.example.com/endpoint", Client: c, APIReader: c, SamePass: true,
		Plan: func(_ context.Context, e *Endpoint) ([]finalize.Step, error) { return removal(e.Name) },
	})
	check(err)
	siblings, err := finalize.NewSiblings(endpoints, finalize.SiblingsConfig[*ControlPlane, *Endpoint]{
		Label: "control-plane", Parallelism: 1,
		Shared: func(context.Context, *ControlPlane) ([]finalize.Step, error) { return removal("the zone") },
	})
	check(err)

	p := &ControlPlane{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "p"}}
	check(c.Create(ctx, p))
	for _, name := range []string{"a", "b"} {
		e := &Endpoint{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name, Labels: map[string]string{"control-plane": "p"}}}
		check(c.Create(ctx, e))
		siblings.ReconcileMember(ctx, e, func(context.Context, *ControlPlane, *Endpoint) (reconcile.Result, error) {
			fmt.Println("provision", name)
			return reconcile.Result{}, nil
		})
	}
	check(c.Delete(ctx, p))
	check(c.Get(ctx, client.ObjectKeyFromObject(p), p))
	fmt.Println("released:", siblings.Teardown(ctx, p).Released())
	// Output:
	// provision a
	// provision b
	// delete a
	// delete b
	// delete the zone
	// released: true
}
