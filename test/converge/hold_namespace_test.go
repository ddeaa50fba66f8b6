package converge_test

import (
	"sync"
	"testing"

	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/internal/testkind"
)

// serverWithControllers really deletes namespaces.
var serverWithControllers = testenv.Shared{Options: func() (testenv.Options, error) {
	opts, err := testkind.Install()
	opts.Controllers = true
	return opts, err
}}

func TestASecretWaitsForAParentThatAReplaceHasWiped(t *testing.T) {
	t.Parallel()
	f := newFamilyWithSecret(t, server.Get(t))
	f.beforeParentRelease(f.kill)
	for _, member := range f.members {
		f.Remove(member)
		f.awaitCache()
		f.reconcileMember(testenv.Live(f.Kube, member))
	}
	f.start()
	f.Merge(f.parent, `{"metadata":{"finalizers":null,"annotations":null}}`)
	f.Remove(f.secret)
	f.reconcileSecret()
	testenv.Equal(t, "the Secret exists", true, f.Exists(f.secret))

	f.teardown() // It puts the finalizer back.
	f.Remove(f.parent)
	f.finishTeardown()
	f.reconcileSecret()
	testenv.Equal(t, "the Secret exists after the parent", false, f.Exists(f.secret))
}

func TestHoldInDeletedNamespace(t *testing.T) {
	t.Parallel()
	s := serverWithControllers.Get(t)
	s.NeedControllers(t)

	loseRace := func(f *familyWithSecret) { f.Merge(f.parent, `{"spec":{"value":"changed"}}`) }
	die := func(f *familyWithSecret) { f.kill() }

	// The cases mostly wait for the namespace controller, so all run at once, whatever -parallel says.
	var cases sync.WaitGroup
	defer cases.Wait()
	for _, tc := range []struct {
		name string
		// With membersFirst the members leave by themselves, before the namespace is deleted.
		membersFirst bool
		// mishap comes between the release of the last member and that of the parent.
		mishap func(*familyWithSecret)
	}{
		{name: "the teardown loses a race", mishap: loseRace},
		{name: "the teardown dies", mishap: die},
		{name: "the last member loses a race", membersFirst: true, mishap: loseRace},
		{name: "the last member dies", membersFirst: true, mishap: die},
	} {
		cases.Go(func() {
			t.Run(tc.name+"/secret-outlives-shared-steps", func(t *testing.T) {
				f := newFamilyWithSecret(t, s)
				happened := f.beforeParentRelease(func() {
					f.reconcileSecret() // The last member's going has woken that controller.
					tc.mishap(f)
				})

				if tc.membersFirst {
					for _, member := range f.members {
						f.Remove(member)
						f.awaitCache()
						f.reconcileMember(testenv.Live(f.Kube, member))
					}
				} else {
					f.deleteNamespace()
					f.teardown()
				}
				if !happened.Load() {
					t.Fatal("no write to the parent followed the release of the last member")
				}
				if f.process.Err() != nil {
					f.start()
				}
				f.reconcileSecret()
				if tc.membersFirst {
					f.deleteNamespace()
				}

				if f.Exists(f.parent) {
					testenv.Equal(t, "the Secret exists while the parent has its finalizer", true, f.Exists(f.secret))
					f.finishTeardown()
				}
				f.assertTornDown()
				f.reconcileSecret()
				testenv.Equal(t, "the Secret exists after the parent", false, f.Exists(f.secret))
				f.AwaitGone(f.namespaceObject())
			})
		})
	}
}
