package conformance_test

import (
	"context"
	"net/url"
	"testing"

	"github.com/vmware/govmomi"
	"github.com/vmware/govmomi/find"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
)

// vSphereCases has the errors that vcsim gives, on loopback.
func vSphereCases(t *testing.T) []testCase {
	ctx, model := t.Context(), simulator.VPX()
	t.Cleanup(model.Remove)
	must(t, model.Create())
	model.Service.Listen = &url.URL{Host: "127.0.0.1:0", User: url.UserPassword("user", "password")}
	server := model.Service.NewServer()
	t.Cleanup(server.Close)
	client, err := govmomi.NewClient(ctx, server.URL, true)
	must(t, err)

	run := func(begin func(context.Context) (*object.Task, error)) error {
		task, err := begin(ctx)
		if err != nil {
			return err
		}
		return task.Wait(ctx)
	}
	missing := func(kind string) types.ManagedObjectReference {
		return types.ManagedObjectReference{Type: kind, Value: "missing"}
	}
	finder := find.NewFinder(client.Client)
	vm, err := finder.VirtualMachine(ctx, "/DC0/vm/DC0_H0_VM0")
	must(t, err)
	folder, err := finder.Folder(ctx, "/DC0/vm")
	must(t, err)
	clone := func(name string, pool *types.ManagedObjectReference) error {
		return run(func(ctx context.Context) (*object.Task, error) {
			return vm.Clone(ctx, folder, name, types.VirtualMachineCloneSpec{Location: types.VirtualMachineRelocateSpec{Pool: pool}})
		})
	}
	deleteFile := func(ctx context.Context) (*object.Task, error) {
		datacenter, err := finder.Datacenter(ctx, "/DC0")
		must(t, err)
		return object.NewFileManager(client.Client).DeleteDatastoreFile(ctx, "[LocalDS_0] missing", datacenter)
	}
	poweredOn, duplicate := run(vm.Destroy), clone("DC0_H0_VM1", nil)
	must(t, run(vm.PowerOff))
	must(t, run(vm.Destroy))
	gone := run(vm.Destroy)
	wrongLogin := *server.URL
	wrongLogin.User = url.UserPassword("user", "wrong")
	const notFound = "ManagedObjectNotFound"

	cases := []testCase{
		{name: "SOAP fault", err: gone, want: "NotFound (" + notFound + ")", optIn: notFound},
		{name: "property of a missing machine", err: vm.Properties(ctx, vm.Reference(), []string{"name"}, &mo.VirtualMachine{}), want: "NotFound (" + notFound + ")"},
		{name: "vim fault", err: soap.WrapVimFault(&types.ManagedObjectNotFound{Obj: vm.Reference()}), want: "NotFound (" + notFound + ")"},
		{name: "machine that the finder misses", err: errOf(finder.VirtualMachine(ctx, "/DC0/vm/DC0_H0_VM0")), want: "NotFound (NotFoundError)", read: true},
		{name: "task on a running machine", err: poweredOn, want: "InUse (InvalidPowerState)"},
		{name: "name that is taken", err: duplicate, want: "AlreadyExists (DuplicateName)"},
		{name: "login", err: errOf(govmomi.NewClient(ctx, &wrongLogin, true)), want: "Denied (InvalidLogin)"},

		{trap: true, name: "folder", err: errOf(object.NewFolder(client.Client, missing("Folder")).CreateFolder(ctx, "a")), want: "Unknown (" + notFound + ".Folder)", optIn: notFound + ".Folder", refuse: []string{notFound}},
		{trap: true, name: "task", err: object.NewTask(client.Client, missing("Task")).Cancel(ctx), want: "Unknown (OperationPoll)", refuse: []string{notFound}},
		{trap: true, name: "datacenter that the finder misses", err: errOf(finder.Datacenter(ctx, "mistyped")), want: "Unknown (NotFoundError)"},
		{trap: true, name: "folder that the finder misses", err: errOf(finder.Folder(ctx, "/DC0/vm/mistyped")), want: "Unknown (NotFoundError)", optIn: "NotFoundError"},
		{trap: true, name: "file", err: run(deleteFile), want: "Unknown (FileNotFound)", optIn: "FileNotFound"},
		{trap: true, name: "proxy page", err: errOf(govmomi.NewClient(ctx, &url.URL{Scheme: "http", Host: serve(t, proxyPage).Listener.Addr().String()}, true)), want: "Unknown"},
	}
	must(t, client.Logout(ctx))
	return append(cases, testCase{trap: true, name: "session that has ended", err: run(vm.Destroy), want: "Denied (NotAuthenticated)", refuse: []string{"NotAuthenticated"}})
}
