package cloud

import (
	"reflect"
	"strings"

	"github.com/safedelete/safedelete/errclass"
)

const govmomi = "github.com/vmware/govmomi/"

// VSphere is the rule for govmomi: SOAP faults, vim faults, failed tasks and the
// errors of its finder. The Code is the name of the fault.
//
// No fault shows its request, so only a missing virtual machine is NotFound. For any
// other managed object the Code has its type, as in "ManagedObjectNotFound.Folder", and for
// what else the finder misses it is "NotFoundError". Opt in with [GoneIf]. A missing task is an [OperationPoll].
func VSphere(node error) (errclass.Verdict, bool) {
	return judge("VSphere", node, vSphereFault, vSphereFinder)
}

func vSphereFault(node error) (errclass.Verdict, bool) {
	var fault view
	switch e := viewOf(node); {
	case e.is(govmomi+"vim25/soap", "soapFaultError"), e.is(govmomi+"vim25/soap", "vimFaultError"), e.is(govmomi+"task", "Error"):
		fault = viewOf(as[any](e.get("Fault()")))
	default:
		return errclass.Verdict{}, false
	}
	value := reflect.Indirect(fault.value)
	if !value.IsValid() {
		return errclass.Verdict{}, true
	}
	name := value.Type().Name()
	if name != "ManagedObjectNotFound" {
		return vSphereFaults.verdict(name, 0), true
	}
	switch kind := as[string](fault.get("Obj").get("Type")); {
	case kind == "VirtualMachine":
		return errclass.Verdict{Class: errclass.NotFound, Code: name}, true
	case kind == "Task":
		return errclass.Verdict{Code: OperationPoll}, true
	case publishable(kind):
		return errclass.Verdict{Code: name + "." + kind}, true
	}
	return errclass.Verdict{}, true
}

// vSphereFinder reads the kind from the text, since the error exports no field.
func vSphereFinder(node error) (errclass.Verdict, bool) {
	if !viewOf(node).is(govmomi+"find", "NotFoundError") {
		return errclass.Verdict{}, false
	}
	v := errclass.Verdict{Code: "NotFoundError", Read: true}
	if strings.HasPrefix(node.Error(), "vm '") {
		v.Class = errclass.NotFound
	}
	return v, true
}

var vSphereFaults = tableOf(map[errclass.Class][]string{
	errclass.InUse:         {"FileLocked", "InvalidPowerState", "InvalidState", "ResourceInUse", "TaskInProgress"},
	errclass.AlreadyExists: {"AlreadyExists", "DuplicateName", "FileAlreadyExists"},
	errclass.Conflict:      {"ConcurrentAccess"},
	errclass.Transient:     {"HostCommunication", "HostNotConnected", "HostNotReachable", "Timedout"},
	errclass.Denied:        {"InvalidLogin", "NoPermission", "NotAuthenticated"},
	errclass.Invalid:       {"InvalidArgument", "InvalidName", "NotSupported"},
})
