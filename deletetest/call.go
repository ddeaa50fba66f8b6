package deletetest

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/deletetest/internal/cause"
)

// place is where a call goes.
type place int

const (
	toServer place = iota
	toCache
	toCloud
	// atRest is no call, but the moment at which the controllers have settled.
	atRest
)

// call describes an API or cloud call.
type call struct {
	place place
	// name is that of a Replay. shown is for the timeline, and has the namespace too.
	name, shown string
	// verb, kind and key are those of a call to the server or the cache.
	verb    string
	kind    schema.GroupVersionKind
	key     client.ObjectKey
	writes  bool
	deletes bool // It is a Hook.Delete.
	// canFail is false for a read that a manager would answer from memory.
	canFail bool
	// afterCall runs once the call is in the timeline, if it was made. Optional.
	afterCall func()
}

// apiCall describes a call about a kind, or with a key about one object.
func apiCall(to place, verb string, kind schema.GroupVersionKind, key client.ObjectKey, suffix string) call {
	describe := func(name string) string {
		return strings.Join(strings.Fields(verb+" "+kind.Kind+" "+name+" "+suffix), " ")
	}
	return call{place: to, name: describe(key.Name), shown: describe(keyText(key)), verb: verb, kind: kind, key: key, canFail: true}
}

func keyText(key client.ObjectKey) string {
	if key.Namespace == "" {
		return key.Name
	}
	return key.String()
}

const cloudPrefix = "cloud: "

// callName takes the count off a call as a schedule has it.
func callName(callID string) string { return callID[:strings.LastIndex(callID, " #")] }

func cloudCall(name string, writes, deletes bool) call {
	// A semicolon separates the faults of a Replay.
	name = strings.ReplaceAll(strings.TrimSpace(cloudPrefix+name), ";", ",")
	return call{place: toCloud, name: name, shown: name, writes: writes, deletes: deletes, canFail: true}
}

// subject names the call in a cause, whichever object or ID it was for.
func (c call) subject() string {
	if c.place == toCloud {
		return cause.WithoutIDs(c.name)
	}
	return strings.TrimSpace(c.verb + " " + c.kind.Kind)
}

// failure is what the call returns when a fault makes it fail.
func (c call) failure() error {
	if c.place == toCloud {
		return errCloud
	}
	return errAPI
}

func (c call) runAfterCall() {
	if c.afterCall != nil {
		c.afterCall()
	}
}
