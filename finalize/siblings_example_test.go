package finalize_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/finalize"
)

// A parent is deleted. Its members are not, and are cleaned up all the same.
func ExampleSiblings() {
	// These stand for your own kinds.
	type (
		ControlPlane = corev1.ConfigMap
		Endpoint     = corev1.Service
	)
	ctx, c := context.Background(), fake.NewClientBuilder().Build()
	removal := func(what string) ([]finalize.Step, error) {
		return []finalize.Step{finalize.Func("resource", func() error { fmt.Println("delete", what); return nil })}, nil
	}
	endpoints, err := finalize.New(finalize.Config[*Endpoint]{
		Name: "infrastructure.example.com/endpoint", Client: c, APIReader: c, SamePass: true,
		Plan: func(_ context.Context, e *Endpoint) ([]finalize.Step, error) { return removal(e.Name) },
	})
	if err != nil {
		log.Fatal(err)
	}
	siblings, err := finalize.NewSiblings(endpoints, finalize.SiblingsConfig[*ControlPlane, *Endpoint]{
		Label: "control-plane", Parallelism: 1,
		Shared: func(context.Context, *ControlPlane) ([]finalize.Step, error) { return removal("the zone") },
	})
	if err != nil {
		log.Fatal(err)
	}

	p := &ControlPlane{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "p"}}
	if err := c.Create(ctx, p); err != nil {
		log.Fatal(err)
	}
	for _, name := range []string{"a", "b"} {
		e := &Endpoint{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name, Labels: map[string]string{"control-plane": "p"}}}
		if err := c.Create(ctx, e); err != nil {
			log.Fatal(err)
		}
		siblings.ReconcileMember(ctx, e, func(context.Context, *ControlPlane, *Endpoint) (reconcile.Result, error) {
			fmt.Println("provision", name)
			return reconcile.Result{}, nil
		})
	}
	if err := errors.Join(c.Delete(ctx, p), c.Get(ctx, client.ObjectKeyFromObject(p), p)); err != nil {
		log.Fatal(err)
	}
	fmt.Println("released:", siblings.TeardownFirst(ctx, p).Released())
	// Output:
	// provision a
	// provision b
	// delete a
	// delete b
	// delete the zone
	// released: true
}
