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

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/finalize"
)

// A machine is deleted while its server takes a pass to go. In all of these
// examples a ConfigMap stands for your own kind, and the fake client for a manager's.
func Example() {
	ctx, server := context.Background(), finalize.Present
	m := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web"}}
	c := fake.NewClientBuilder().WithObjects(m).Build()

	machines, err := finalize.New(finalize.Config[*corev1.ConfigMap]{
		Name: "infrastructure.example.com/machine", Client: c, APIReader: c,
		Plan: func(context.Context, *corev1.ConfigMap) ([]finalize.Step, error) {
			return []finalize.Step{{
				Name:    "server",
				Delete:  func(context.Context) error { server = finalize.Deleting; return nil },
				Observe: func(context.Context) (finalize.Presence, error) { return server, nil },
			}}, nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	pass := func() {
		if err := c.Get(ctx, client.ObjectKeyFromObject(m), m); err != nil {
			log.Fatal(err)
		}
		if out := machines.Guard(ctx, m); !out.Proceed() {
			fmt.Println(out.Reason()+":", out.Message())
			return
		}
		fmt.Println("provisioning")
	}

	pass()
	pass()
	if err := c.Delete(ctx, m); err != nil {
		log.Fatal(err)
	}
	pass()
	server = finalize.Absent
	pass()
	// Output:
	// Requeued: the finalizer was added
	// provisioning
	// Waiting: step "server": waiting for the resource to go
	// DeletionCompleted: the cleanup is complete
}

// The cleanup needs a scope that each pass builds. That is closed before the object goes.
func ExampleFinalizer_Around() {
	now := metav1.Now()
	network := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
		Namespace: "default", Name: "net", Finalizers: []string{"example.com/network"}, DeletionTimestamp: &now,
	}}
	c := fake.NewClientBuilder().WithObjects(network).Build()
	networks, err := finalize.NewAround(finalize.Config[*corev1.ConfigMap]{Name: "example.com/network", Client: c, APIReader: c})
	if err != nil {
		log.Fatal(err)
	}

	subnets := map[string]bool{"subnet-1": true, "subnet-2": true}
	deleteSubnet := func(_ context.Context, id string) error {
		if !subnets[id] {
			return errclass.Mark(errors.New("no such subnet"), errclass.NotFound)
		}
		fmt.Println("delete", id)
		delete(subnets, id)
		return nil
	}
	deleteVPC := func() error { fmt.Println("delete the VPC"); return nil }
	out := networks.Around(context.Background(), network, func(ctx context.Context, _ *corev1.ConfigMap, pass *finalize.Pass) (reconcile.Result, error) {
		defer fmt.Println("close the scope")
		if !pass.Deleting() {
			return reconcile.Result{}, nil // Provision here.
		}
		return pass.CleanUp(ctx,
			finalize.Each("subnets", []string{"subnet-1", "subnet-2"}, deleteSubnet),
			finalize.Func("vpc", deleteVPC),
		)
	})
	fmt.Println("released:", out.Released())
	// Output:
	// delete subnet-1
	// delete subnet-2
	// delete the VPC
	// close the scope
	// released: true
}

// An existing reconcileDelete calls CleanUp where it used to remove the finalizer.
func ExamplePass_CleanUp() {
	now := metav1.Now()
	m := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
		Namespace: "default", Name: "web", Finalizers: []string{"example.com/machine"}, DeletionTimestamp: &now,
	}}
	c := fake.NewClientBuilder().WithObjects(m).Build()
	machines, err := finalize.NewAround(finalize.Config[*corev1.ConfigMap]{Name: "example.com/machine", Client: c, APIReader: c})
	if err != nil {
		log.Fatal(err)
	}

	taskStarted := false
	reconcileDelete := func(ctx context.Context, _ *corev1.ConfigMap, pass *finalize.Pass) (reconcile.Result, error) {
		if !taskStarted {
			taskStarted = true
			return reconcile.Result{}, nil
		}
		return pass.CleanUp(ctx)
	}
	for range 2 {
		fmt.Println(machines.Around(context.Background(), m, reconcileDelete).Reason())
	}
	// Output:
	// Waiting
	// DeletionCompleted
}

// The reply to a create is lost. The next pass finds the server by its token, and a deletion removes it.
func ExampleDeclare() {
	ctx := context.Background()
	m := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web"}}
	c := fake.NewClientBuilder().WithObjects(m).Build()
	var servers *finalize.Declared[*corev1.ConfigMap, finalize.Description]
	machines, err := finalize.New(finalize.Config[*corev1.ConfigMap]{
		Name: "example.com/machine", Client: c, APIReader: c,
		Plan: func(context.Context, *corev1.ConfigMap) ([]finalize.Step, error) {
			return []finalize.Step{servers.Step()}, nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}

	var cloud []finalize.Description
	servers, err = finalize.Declare(machines, finalize.Resource[*corev1.ConfigMap, finalize.Description]{
		Name:     "server",
		Describe: func(server finalize.Description) finalize.Description { return server },
		Find: func(context.Context, *corev1.ConfigMap, finalize.Entry) ([]finalize.Description, error) {
			return cloud, nil
		},
		Create: func(_ context.Context, _ *corev1.ConfigMap, entry finalize.Entry) (finalize.Description, error) {
			cloud = append(cloud, finalize.Description{ID: "i-123", Token: entry.Token})
			return finalize.Description{}, errors.New("the connection was reset")
		},
		Delete: func(context.Context, *corev1.ConfigMap, finalize.Description) error {
			cloud = nil
			return nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}

	reconcile := func() {
		if err := c.Get(ctx, client.ObjectKeyFromObject(m), m); err != nil {
			log.Fatal(err)
		}
		if machines.Guard(ctx, m).Proceed() {
			_, err := servers.Ensure(ctx, m)
			fmt.Println("servers:", len(cloud), "error:", err)
		}
	}
	for range 3 {
		reconcile()
	}
	if err := c.Delete(ctx, m); err != nil {
		log.Fatal(err)
	}
	reconcile()
	fmt.Println("servers:", len(cloud))
	// Output:
	// servers: 1 error: the connection was reset
	// servers: 1 error: <nil>
	// servers: 0
}

// A Secret is held from before its user provisions. With a manager, call hold.SetupWithManager, which releases it.
func ExampleHold() {
	ctx := context.Background()
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "credentials"}}
	m := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web"}, Data: map[string]string{"secret": "credentials"}}
	c := fake.NewClientBuilder().WithObjects(secret, m).Build()
	machines, err := finalize.New(finalize.Config[*corev1.ConfigMap]{
		Name: "example.com/machine", Client: c, APIReader: c,
		Plan: func(context.Context, *corev1.ConfigMap) ([]finalize.Step, error) { return nil, nil },
	})
	if err != nil {
		log.Fatal(err)
	}
	_, err = finalize.NewHold(machines, finalize.HoldConfig[*corev1.ConfigMap]{
		Name: "example.com/credentials", Kind: &corev1.Secret{},
		Uses: func(m *corev1.ConfigMap) client.ObjectKey { return client.ObjectKey{Name: m.Data["secret"]} },
	})
	if err != nil {
		log.Fatal(err)
	}

	machines.Guard(ctx, m)
	if err := c.Get(ctx, client.ObjectKeyFromObject(secret), secret); err != nil {
		log.Fatal(err)
	}
	fmt.Println(secret.Finalizers)
	// Output: [example.com/credentials]
}

// A pool waits for the Pods that carry its label.
func ExampleDependents() {
	now := metav1.Now()
	pool := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
		Namespace: "default", Name: "pool", Finalizers: []string{"example.com/pool"}, DeletionTimestamp: &now,
	}}
	user := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web", Labels: map[string]string{"pool": "pool"}}}
	c := fake.NewClientBuilder().WithObjects(pool, user).Build()
	pools, err := finalize.New(finalize.Config[*corev1.ConfigMap]{
		Name: "example.com/pool", Client: c, APIReader: c,
		Plan: func(_ context.Context, pool *corev1.ConfigMap) ([]finalize.Step, error) {
			users := finalize.Dependents[*corev1.Pod]{Labels: map[string]string{"pool": pool.Name}}
			return []finalize.Step{users.Await("users")}, nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(pools.Guard(context.Background(), pool).Message())
	// Output: step "users": waiting for web
}

// A Service stays, but no longer wants a load balancer.
func ExampleFinalizer_Release() {
	service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web"}}
	c := fake.NewClientBuilder().WithObjects(service).Build()
	deleteBalancer := func(context.Context) error { fmt.Println("delete the load balancer"); return nil }
	services, err := finalize.New(finalize.Config[*corev1.Service]{
		Name: "example.com/lb", Instance: "internal", Client: c, APIReader: c, IgnoreCluster: true,
		Plan: func(context.Context, *corev1.Service) ([]finalize.Step, error) {
			return []finalize.Step{{Name: "load balancer", Delete: deleteBalancer, Immediate: true}}, nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	services.Guard(ctx, service) // While it wanted one.
	if err := c.Get(ctx, client.ObjectKeyFromObject(service), service); err != nil {
		log.Fatal(err)
	}
	fmt.Println("released:", services.Release(ctx, service).Released())
	// Output:
	// delete the load balancer
	// released: true
}
