package network_test

import (
	"strings"
	"testing"

	"github.com/safedelete/safedelete/examples/internal/harness"
	"github.com/safedelete/safedelete/internal/testenv"
)

func (w *world) hasNodeSubnets(want ...string) {
	w.T.Helper()
	var got []string
	for _, item := range w.cloud.Inventory() {
		if name, ok := strings.CutPrefix(item, "node-subnet "+w.Namespace+"/infra/"); ok {
			got = append(got, name)
		}
	}
	testenv.Equal(w.T, "the node subnets", want, got)
}

func TestAListThatShrinks(t *testing.T) {
	withThree := func(t *testing.T) *world {
		w := newWorld(t)
		w.Merge(w.cluster, `{"spec":{"nodeSubnets":["blue","green","red"]}}`)
		harness.Settle(t, w.r, w.cluster)
		w.hasNodeSubnets("blue", "green", "red")
		w.Merge(w.cluster, `{"spec":{"nodeSubnets":["green"]}}`)
		return w
	}
	harness.Run(t, withThree, map[string]func(*testing.T, *world){
		"pruned/dropped-from-spec": func(t *testing.T, w *world) {
			harness.Settle(t, w.r, w.cluster)
			w.hasNodeSubnets("green")
			w.Remove(w.cluster)
			w.finishes()
		},
		"deleted before a pass could prune/dropped-from-spec": func(_ *testing.T, w *world) {
			w.Remove(w.cluster)
			w.restart()
			w.finishes()
		},
	})
}
