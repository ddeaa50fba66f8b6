package finalize_test

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testkind"
)

// Machine stands for your own API type.
type Machine = testkind.Widget

// A machine is deleted while its server takes a pass to go.
func Example() {
	ctx, server := context.Background(), finalize.Present
	m := &Machine{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web"}}
	c := fake.NewClientBuilder().WithScheme(scheme).WithObjects(m).Build()

	machines, err := finalize.New(finalize.Config[*Machine]{
		Name: "infrastructure.example.com/machine", Client: c, APIReader: c,
		Plan: func(context.Context, *Machine) ([]finalize.Step, error) {
			return []finalize.Step{{
				Name:    "server",
				Delete:  func(context.Context) error { server = finalize.Deleting; return nil },
				Observe: func(context.Context) (finalize.Presence, error) { return server, nil },
			}}, nil
		},
	})
	check(err)
	pass := func() {
		check(c.Get(ctx, client.ObjectKeyFromObject(m), m))
		if out := machines.Guard(ctx, m); !out.Proceed() {
			fmt.Println(out.Reason()+":", out.Message())
			return
		}
		fmt.Println("provisioning")
	}

	pass()
	pass()
	check(c.Delete(ctx, m))
	pass()
	server = finalize.Absent
	pass()
	// Output:
	// Requeued: the finalizer was added
	// provisioning
	// Waiting: step "server": waiting for the resource to go
	// DeletionCompleted: the cleanup is complete
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
