package converge_test

import (
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testcloud"
	"github.com/safedelete/safedelete/internal/testenv"
)

// teardown runs one pass of the parents' controller, once the cache is up to date.
func (f *family) teardown() finalize.Outcome {
	f.T.Helper()
	f.awaitCache()
	view := &parent{}
	testenv.Must(f.T, f.cache.Get(f.ctx, client.ObjectKeyFromObject(f.parent), view))
	return f.siblings.TeardownFirst(f.process, view)
}

// heldTeardown runs a pass that must not release the parent, and moves the clock to the next.
func (f *family) heldTeardown() finalize.Outcome {
	f.T.Helper()
	out := f.teardown()
	if out.Released() {
		f.T.Fatalf("the parent was released too early, with %d resources left", len(f.cloud.Inventory()))
	}
	f.awaitRequeue(out)
	return out
}

// finishTeardown runs passes until the parent is released, and checks the end state.
func (f *family) finishTeardown() {
	f.T.Helper()
	const maxPasses = 30
	var out finalize.Outcome
	for range maxPasses {
		out = f.teardown()
		if out.Released() {
			f.assertTornDown()
			return
		}
		f.awaitRequeue(out)
	}
	f.T.Fatalf("the parent is still held after %d passes: %s: %s", maxPasses, out.Reason(), out.Message())
}

func (f *family) assertTornDown() {
	f.T.Helper()
	testenv.Equal(f.T, "the cloud", nil, f.cloud.Inventory())
	testenv.Equal(f.T, "members with the finalizer", 0, f.countHeldMembers())
	testenv.Equal(f.T, "the parent exists", false, f.Exists(f.parent))
}

// countHeldMembers counts the stored members that have the finalizer.
func (f *family) countHeldMembers() int {
	f.T.Helper()
	held := 0
	for _, member := range f.listLive("Widget") {
		if slices.Contains(member.Finalizers, finalizer) {
			held++
		}
	}
	return held
}

// takeCalls counts the cloud's calls that match, and empties its log.
func (f *family) takeCalls(match func(testcloud.Call) bool) int {
	count := 0
	for _, call := range f.cloud.TakeCalls() {
		if match(call) {
			count++
		}
	}
	return count
}
