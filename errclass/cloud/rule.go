package cloud

import (
	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/internal/errtree"
)

// All is every rule of this package.
func All(node error) (errclass.Verdict, bool) {
	for _, rule := range [...]errclass.Rule{AWS, Azure, Google, GoogleCloudProvider, Hetzner, MAAS, OpenStack, STACKIT, VSphere} {
		if v, ok := rule(node); ok {
			return v, true
		}
	}
	return errclass.Verdict{}, false
}

// judge is the exported rule of the given name: the verdict of the first of its
// parts to match. An error whose methods panic, as those of a typed nil do, is Unknown.
func judge(name string, node error, rules ...errclass.Rule) (v errclass.Verdict, ok bool) {
	defer func() {
		if recover() != nil {
			v, ok = errclass.Verdict{}, true
		}
	}()
	for _, rule := range rules {
		if v, ok := rule(node); ok {
			return withHint(name, v), true
		}
	}
	return errclass.Verdict{}, false
}

// maxNodes bounds how far a rule looks beneath a node. It is far below
// errtree's bound because a rule runs at each node of a walk, so they multiply.
const maxNodes = 64

// subtree lists root and what it wraps, outermost first, or returns false if
// that is more than any SDK makes.
func subtree(root error) ([]error, bool) {
	nodes := []error{root}
	for i := 0; i < len(nodes); i++ {
		branches, cause := errtree.Causes(nodes[i])
		if len(nodes)+len(branches) > maxNodes {
			return nil, false
		}
		nodes = append(nodes, branches...)
		if cause != nil {
			nodes = append(nodes, cause)
		}
	}
	return nodes, true
}

// causeClass gives the built-in class of a cause that an SDK does not unwrap.
func causeClass(cause error) errclass.Class {
	if _, ok := subtree(cause); !ok {
		return errclass.Unknown
	}
	return errclass.Of(cause)
}

// credentialFailure turns the verdict on a request for credentials into one on
// the call that needed them. GoneIf cannot opt in to any class that it gives.
func credentialFailure(v errclass.Verdict) errclass.Verdict {
	if v.Class != errclass.Throttled && v.Class != errclass.Transient && v.Class != errclass.Canceled {
		v.Class = errclass.Denied
	}
	v.Code, v.Read = "Credentials", false
	return v
}
