package plan_test

import (
	"encoding/json"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/safedelete/safedelete/finalize/internal/plan"
	"github.com/safedelete/safedelete/internal/testenv"
)

func TestCovers(t *testing.T) {
	const (
		read      = `{"status":{"id":"i-1","ips":["a","b"],"ports":[{"id":"p","ip":"a"}]}}`
		cleared   = `{"status":{"ips":["a","b"],"ports":[{"id":"p","ip":"a"}]}}`
		blanked   = `{"status":{"id":"","ips":["a","b"],"ports":[{"id":"p","ip":"a"}]}}`
		replaced  = `{"status":{"id":"i-2","ips":["a","b"],"ports":[{"id":"p","ip":"a"}]}}`
		shortened = `{"status":{"id":"i-1","ips":["b"],"ports":[{"id":"p"}]}}`
		swapped   = `{"status":{"id":"i-1","ips":["a","c"],"ports":[{"id":"p","ip":"a"}]}}`
		newPort   = `{"status":{"id":"i-1","ips":["a","b"],"ports":[{"id":"q","ip":"a"}]}}`
		mixed     = `{"status":{"ips":["a","b","c"],"ports":[{"id":"p","ip":"a"}]}}`
		notReady  = `{"status":{"id":"i-1","ips":["a","b"],"ports":[{"id":"p","ip":"a"}],"conditions":[{"type":"Ready","status":"False"}]}}`
		newSpec   = `{"metadata":{"generation":2},"spec":{"zone":"z"},"status":{"id":"i-1","ips":["a","b"],"ports":[{"id":"p","ip":"a"}]}}`
		emptied   = `{}`
	)
	version := func(t *testing.T, resourceVersion, content string) *unstructured.Unstructured {
		obj := &unstructured.Unstructured{}
		testenv.Must(t, json.Unmarshal([]byte(content), &obj.Object))
		obj.SetName("w")
		obj.SetResourceVersion(resourceVersion)
		return obj
	}
	for name, tt := range map[string]struct {
		left, stored string
		// A patch helper leaves the resourceVersion in memory as it was read. A direct write moves it.
		byHelper, directly bool
	}{
		"nothing changed":                  {read, read, true, true},
		"a change that was not saved":      {replaced, read, true, true},
		"it removed an ID":                 {cleared, cleared, true, true},
		"it blanked an ID":                 {blanked, blanked, true, true},
		"it removed the whole status":      {emptied, emptied, true, true},
		"it shortened lists and items":     {shortened, shortened, true, true},
		"it set a condition":               {notReady, notReady, true, true},
		"it has a new ID":                  {replaced, replaced, true, false},
		"it has a new item in a list":      {swapped, swapped, true, false},
		"it has a new ID within an item":   {newPort, newPort, true, false},
		"it has a new spec":                {newSpec, newSpec, true, false},
		"it has a removal and an addition": {mixed, mixed, true, false},
		"another removed an ID":            {read, cleared, false, false},
		"another set a condition":          {read, notReady, false, false},
		"another changed the spec":         {read, newSpec, false, false},
		"another refilled what it removed": {cleared, replaced, false, false},
		"another added beside its removal": {cleared, mixed, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			stored := version(t, "3", tt.stored)
			for leftAt, want := range map[string]bool{"1": tt.byHelper, "2": tt.directly} {
				writes := plan.OwnWrites{Read: version(t, "1", read), Left: version(t, leftAt, tt.left)}
				testenv.Equal(t, "covered, if left at version "+leftAt, want, plan.InputRules{}.Covers(writes, stored))
			}
			writes := plan.OwnWrites{Read: version(t, "1", read), Left: version(t, "1", tt.left), CleanedBefore: plan.InputRules{}.Digest(stored)}
			testenv.Equal(t, "covered, if it was cleaned before", tt.byHelper || tt.stored == notReady, plan.InputRules{}.Covers(writes, stored))
		})
	}
}
