package survive_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/internal/testcloud"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/internal/testkind"
)

func (f *family) linkByLabel() {
	f.config.Label = parentLabel
	f.start()
}

// planForOrphans links by label, and lets a last member delete the zone without its parent.
func (f *family) planForOrphans() {
	f.config.SharedByOrphan = func(ctx context.Context, _ *widget) ([]finalize.Step, error) { return f.config.Shared(ctx, nil) }
	f.linkByLabel()
}

func (f *family) relabel(member *widget, parentName string) {
	f.Merge(member, fmt.Sprintf(`{"metadata":{"labels":{%q:%q}}}`, parentLabel, parentName))
}

// shareDomains makes each member use the domain that its spec.value names.
func (f *family) shareDomains(domains ...string) {
	f.cloud.Add(domains...)
	f.config.SharedKeys = func(member *widget) []string { return []string{member.Spec.Value} }
	f.config.SharedByKey = func(_ context.Context, _ *parent, _ *widget, domain string) ([]finalize.Step, error) {
		return []finalize.Step{f.cloud.Step("domain", domain)}, nil
	}
	f.start()
}

func (f *family) use(member *widget, domain string) *widget {
	f.T.Helper()
	f.Merge(member, fmt.Sprintf(`{"spec":{"value":%q}}`, domain))
	testenv.Equal(f.T, "the reason", "", f.reconcile(member).Reason())
	return member
}

// moveOneOfTwo makes two members that use one domain, and gives the first to a new parent.
func (f *family) moveOneOfTwo() (next *parent, mover, stayer *widget) {
	f.config.Label, f.config.Shared = parentLabel, nil
	f.shareDomains("domain")
	mover, stayer = f.use(f.addMember("mover"), "domain"), f.use(f.addMember("stayer"), "domain")
	next = &parent{ObjectMeta: f.Meta("next")}
	f.Add(next)
	f.relabel(mover, next.Name)
	return next, f.use(mover, "domain"), stayer
}

func (f *family) leaves(member *widget) {
	f.T.Helper()
	f.Remove(member)
	mustRelease(f.T, f.reconcile(member))
}

// leavesRetained ends with a restart, so that only what is stored counts.
func (f *family) leavesRetained(member *widget) {
	f.T.Helper()
	f.Annotate(member, policy, "retain")
	f.leaves(member)
	f.start()
}

func (f *family) isTornDown(left ...string) {
	f.T.Helper()
	f.Remove(f.parent)
	mustRelease(f.T, f.tearDown())
	f.cloudHas(left...)
}

func (f *family) removeParentByForce() {
	f.stripFinalizers(f.parent)
	f.Remove(f.parent)
}

func TestAMemberWithoutItsParent(t *testing.T) {
	run(t, newFamily, map[string]func(*testing.T, *family){
		"a label, mistyped-parent-keeps-resources": func(t *testing.T, f *family) {
			f.linkByLabel()
			member := f.provisioned("a")
			f.relabel(member, "typo")
			mustHold(t, f.reconcile(member), finalize.ReasonNoParent, "Parent typo is gone", "=retain")
			f.events.awaitOne(t, "a: Warning NoParent Parent typo is gone")
			testenv.Equal(t, "Orphaned", metav1.ConditionTrue, f.condition(member, finalize.ConditionOrphaned).Status)
			f.leaves(f.provisioned("b"))
			f.cloudHas("a", "zone")

			f.Remove(f.parent)
			mustHold(t, f.tearDown(), finalize.ReasonNoParent, "a: it was a member, and now names Parent typo")
			f.cloudHas("a", "zone")
			f.relabel(member, f.parent.Name)
			mustRelease(t, f.tearDown())
			f.cloudHas()
		},
		"a restore brings members first, mistyped-parent-keeps-resources": func(t *testing.T, f *family) {
			f.linkByLabel()
			member, backup := f.provisioned("a"), testenv.Live(f.Kube, f.parent)
			f.removeParentByForce()
			mustHold(t, f.reconcile(member), finalize.ReasonNoParent)
			f.cloudHas("a", "zone")
			f.parent = restoreIn(f.Kube, backup)
			testenv.Equal(t, "the reason once the parent is there", "", f.reconcile(member).Reason())
			f.isTornDown()
		},
		"deleted with a mistyped label, it goes by its record": func(_ *testing.T, f *family) {
			f.linkByLabel()
			member := f.provisioned("a")
			f.relabel(member, "typo")
			f.leaves(member)
			f.cloudHas()
		},
		"destroyed with a mistyped label, it leaves what its siblings use": func(t *testing.T, f *family) {
			f.planForOrphans()
			a, b := f.provisioned("a"), f.provisioned("b")
			f.relabel(a, "typo")
			f.Annotate(a, policy, "destroy")
			mustRelease(t, f.reconcile(a))
			f.cloudHas("b", "zone")
			f.leaves(b)
			f.cloudHas()
		},
		"destroyed with a mistyped label and no parent, it leaves what its siblings use": func(t *testing.T, f *family) {
			f.planForOrphans()
			a, b := f.provisioned("a"), f.provisioned("b")
			f.removeParentByForce()
			f.relabel(a, "typo")
			f.Annotate(a, policy, "destroy")
			mustRelease(t, f.reconcile(a))
			f.cloudHas("b", "zone")
			f.leaves(b)
			f.cloudHas()
		},
		"retained with a mistyped label and no parent, it tells a sibling for good": func(t *testing.T, f *family) {
			f.planForOrphans()
			a, b := f.provisioned("a"), f.provisioned("b")
			f.removeParentByForce()
			f.relabel(a, "typo")
			f.Annotate(a, policy, "retain")
			mustRelease(t, f.reconcile(a))
			f.start()
			f.leaves(b)
			f.cloudHas("a", "zone")
		},
		"shared-without-parent-holds": func(t *testing.T, f *family) {
			f.linkByLabel()
			a, b := f.provisioned("a"), f.provisioned("b")
			f.removeParentByForce()
			f.leaves(a)
			f.Remove(b)
			mustHold(t, f.reconcile(b), finalize.ReasonNoParent, "the shared resources cannot be deleted", "=retain")
			f.Annotate(b, policy, "retain")
			mustRelease(t, f.reconcile(b))
			f.cloudHas("zone")
			f.events.awaitOne(t, "shared resources (retain)")
		},
		"restore-drops-owner-references": func(_ *testing.T, f *family) {
			member, backup := f.provisioned("a"), testenv.Live(f.Kube, f.parent)
			f.stripFinalizers(member)
			f.Remove(member)
			f.removeParentByForce()
			member.OwnerReferences = nil
			f.parent = restoreIn(f.Kube, backup)
			restoreIn(f.Kube, member)
			f.start()
			f.isTornDown()
		},
		"replaced-member": func(t *testing.T, f *family) {
			member := f.provisioned("a")
			f.replace(member, nil)
			f.setOwners(member)
			f.start()
			testenv.Equal(t, "the reason", "", f.reconcile(member).Reason())
			f.awaitFinalizers(member, finalizer)
			f.isTornDown()
		},
		"a replace hides it from the list, and the shared steps wait for it": func(t *testing.T, f *family) {
			member := f.provisioned("a")
			f.replace(member, nil)
			f.setOwners(member)
			f.Remove(f.parent)
			mustHold(t, f.tearDown(), finalize.ReasonNoParent, "a: it loses its owner reference")
			f.cloudHas("a", "zone")
		},
		"a replace mistypes its label behind the list": func(t *testing.T, f *family) {
			f.linkByLabel()
			member := f.provisioned("a")
			f.provisioned("b")
			f.Remove(f.parent)
			f.replace(member, nil)
			f.relabel(member, "typo")
			mustHold(t, f.tearDown(), finalize.ReasonNoParent, "a: it was a member")
			f.cloudHas("a", "zone")
		},
		"it turns up during a teardown with no shared steps": func(t *testing.T, f *family) {
			f.config.Shared = nil
			f.linkByLabel()
			f.provisioned("b")
			f.Remove(f.parent)
			var turnsUp sync.Once
			f.cloud.Intercept(func(context.Context, testcloud.Call) error {
				turnsUp.Do(func() {
					f.Merge(f.addMember("a"), `{"metadata":{"finalizers":["`+finalizer+`"]}}`)
					f.cloud.Add("a")
				})
				return nil
			})
			mustRelease(t, f.tearDown())
			f.cloudHas("zone")
		},
		"a replace comes just before its release": func(t *testing.T, f *family) {
			f.linkByLabel()
			member := f.provisioned("a")
			f.Remove(f.parent)
			var replaces sync.Once
			f.cloud.Intercept(func(_ context.Context, call testcloud.Call) error {
				if call.Op == testcloud.Delete && call.Resource == "zone" {
					replaces.Do(func() { f.replace(member, nil) })
				}
				return nil
			})
			mustRelease(t, f.tearDown())
			f.cloudHas()
			f.reconcile(member)
			testenv.Equal(t, "its finalizers", nil, testenv.Live(f.Kube, member).Finalizers)
		},
		"with a mistyped label, it still notes its parent's retain": func(t *testing.T, f *family) {
			f.planForOrphans()
			member := f.provisioned("a")
			f.relabel(member, "typo")
			f.Annotate(f.parent, policy, "retain")
			f.tearDown()
			f.removeParentByForce()
			f.reconcile(member)
			f.start()
			f.Remove(member)
			mustHold(t, f.reconcile(member), finalize.ReasonNoParent, "was to be retained")
			f.cloudHas("a", "zone")
		},
		"while it is paused, it still notes its parent's retain": func(t *testing.T, f *family) {
			f.planForOrphans()
			member := f.provisioned("a")
			f.Annotate(member, "cluster.x-k8s.io/paused", "")
			f.Annotate(f.parent, policy, "retain")
			f.tearDown()
			f.removeParentByForce()
			f.reconcile(member)
			f.start()
			f.Unannotate(member, "cluster.x-k8s.io/paused")
			f.Remove(member)
			mustHold(t, f.reconcile(member), finalize.ReasonNoParent, "was to be retained")
			f.cloudHas("a", "zone")
		},
		"a wiped finalizer waits for no parent, replaced-member": func(_ *testing.T, f *family) {
			f.linkByLabel()
			member := f.provisioned("a")
			f.removeParentByForce()
			f.replace(member, nil)
			f.reconcile(member)
			f.awaitFinalizers(member, finalizer)
		},
		"a delete with --cascade=orphan keeps the members": func(t *testing.T, f *family) {
			server.Get(t).NeedControllers(t)
			f.provisioned("a")
			testenv.Must(t, f.Delete(f.ctx, f.parent, client.PropagationPolicy(metav1.DeletePropagationOrphan)))
			mustHold(t, f.tearDown(), finalize.ReasonNoParent, "--cascade=orphan")
			f.awaitFinalizers(f.parent, finalizer)
			mustHold(t, f.tearDown(), finalize.ReasonNoParent, "--cascade=orphan")
			f.Annotate(f.parent, policy, "retain")
			mustRelease(t, f.tearDown())
			f.cloudHas("a", "zone")
		},
	})
}

func TestAFamilyInAnotherPlace(t *testing.T) {
	// elsewhere makes the family's objects anew, as clusterctl move and a restore do.
	elsewhere := func(k *testenv.Kube, backup *parent, member *widget) (*parent, *widget) {
		p := restoreIn(k, backup)
		member.OwnerReferences = k.OwnerRef(p)
		return p, restoreIn(k, member)
	}
	run(t, newFamily, map[string]func(*testing.T, *family){
		"moved-family-keeps-zone": func(t *testing.T, f *family) {
			member, backup := f.provisioned("a"), testenv.Live(f.Kube, f.parent)
			for _, obj := range []client.Object{member, f.parent} {
				f.Merge(obj, `{"metadata":{"annotations":{"`+finalize.AnnotationRecord+`":null,"`+moveAnnotation+`":""}}}`)
				f.Remove(obj)
			}
			mustHold(t, f.tearDown(), finalize.ReasonPaused)
			f.stripFinalizers(member)
			f.stripFinalizers(f.parent)
			f.cloudHas("a", "zone")

			f.parent, member = elsewhere(f.Kube, backup, member)
			f.start()
			testenv.Equal(t, "the reason in the target", "", f.reconcile(member).Reason())
			f.isTornDown()
		},
		"copy-of-a-family": func(t *testing.T, f *family) {
			member, original := f.provisioned("a"), testenv.Live(f.Kube, f.parent)
			var copied *widget
			f.parent, copied = elsewhere(server.Get(t).Kube(t, scheme), original, member)
			f.Remove(copied, f.parent)
			mustHold(t, f.tearDown(), finalize.ReasonInvalidValue, "copied from")
			f.Annotate(f.parent, finalize.AnnotationAbandon, "all")
			mustRelease(t, f.tearDown())
			f.cloudHas("a", "zone")
			f.parent = original
			f.isTornDown()
		},
		"the copy of a member is no user of what is shared": func(_ *testing.T, f *family) {
			member := f.provisioned("a")
			renamed := object.Copy(member)
			renamed.Name = "copy"
			copied := restoreIn(f.Kube, renamed)
			f.Annotate(copied, policy, "retain")
			f.isTornDown()
		},
	})
}

func TestWhatMembersShare(t *testing.T) {
	scenarios := map[string]func(*testing.T, *family){
		"its spec, shared-key-dropped": func(_ *testing.T, f *family) {
			f.shareDomains("new", "old")
			member := f.use(f.use(f.addMember("a"), "old"), "new")
			f.use(f.addMember("b"), "new")
			f.start()
			f.leaves(member)
			f.cloudHas("b", "new", "zone")
		},
		"its spec, in a teardown, shared-key-dropped": func(_ *testing.T, f *family) {
			f.shareDomains("new", "old")
			f.use(f.use(f.addMember("a"), "old"), "new")
			f.isTornDown()
		},
		"its parent, shared-key-dropped": func(_ *testing.T, f *family) {
			f.config.Label, f.config.Shared = parentLabel, nil
			f.shareDomains("old")
			mover := f.use(f.addMember("mover"), "old")
			f.use(f.addMember("stayer"), "old")
			f.Add(&parent{ObjectMeta: f.Meta("next")})
			f.relabel(mover, "next")
			f.use(mover, "old")
			f.isTornDown("mover", "old", "zone")
			f.leaves(mover)
			f.cloudHas("zone")
		},
		"a former parent's member still uses the key": func(_ *testing.T, f *family) {
			f.config.Label, f.config.Shared = parentLabel, nil
			f.shareDomains("old")
			mover := f.use(f.addMember("mover"), "old")
			f.use(f.addMember("stayer"), "old")
			f.Add(&parent{ObjectMeta: f.Meta("next")})
			f.relabel(mover, "next")
			f.leaves(f.use(mover, ""))
			f.cloudHas("old", "stayer", "zone")
			f.isTornDown("zone")
		},
		"a member that was handed to another manager holds nothing": func(_ *testing.T, f *family) {
			f.replace(f.provisioned("a"), map[string]string{"cluster.x-k8s.io/managed-by": "another"})
			f.isTornDown("a")
		},
		"a paused parent that has its note holds nothing": func(_ *testing.T, f *family) {
			next, _, stayer := f.moveOneOfTwo()
			other := f.use(f.addMember("other"), "domain")
			f.leavesRetained(stayer)
			f.Annotate(next, "cluster.x-k8s.io/paused", "")
			f.leaves(other)
			f.cloudHas("domain", "mover", "stayer", "zone")
		},
		"a former member that is wiped keeps its key, and is left to its own pass": func(t *testing.T, f *family) {
			_, mover, _ := f.moveOneOfTwo()
			f.replace(mover, nil)
			f.isTornDown("domain", "mover", "zone")
			testenv.Equal(t, "its finalizers", nil, testenv.Live(f.Kube, mover).Finalizers)
		},
		"under a manager, the new parent of a former member is told of a retain": func(t *testing.T, f *family) {
			next, _, stayer := f.moveOneOfTwo()
			f.runInAManager()
			f.Annotate(stayer, policy, "retain")
			f.Remove(stayer)
			f.AwaitGone(stayer)
			testenv.Equal(t, "the note", true, strings.Contains(f.annotation(next, finalize.AnnotationRecord), `"sharedRetained":["domain"]`))
		},
		"a replace wipes the note of a parent that has no finalizer": func(_ *testing.T, f *family) {
			f.config.Conditions = nil
			f.start()
			a := f.provisioned("a")
			f.leavesRetained(a)
			f.tearDown()
			f.replace(f.parent, nil)
			f.tearDown()
			f.start()
			f.leaves(f.provisioned("b"))
			f.cloudHas("a", "zone")
		},
		"a move takes along the wiped note of a parent that has no finalizer": func(t *testing.T, f *family) {
			cluster := &testkind.Cluster{ObjectMeta: f.Meta("c")}
			f.Add(cluster)
			f.Merge(f.parent, `{"spec":{"clusterName":"c"}}`)
			member := f.provisioned("a")
			f.Annotate(member, policy, "retain")
			f.leaves(member)
			f.tearDown()
			f.Merge(cluster, `{"spec":{"paused":true}}`)
			f.replace(f.parent, nil)
			f.tearDown()
			testenv.Contains(t, "the parent's record", f.annotation(f.parent, finalize.AnnotationRecord), "sharedRetained")
		},
		"a shared resource comes back while the last member is paused": func(t *testing.T, f *family) {
			f.config.Shared = func(context.Context, *parent) ([]finalize.Step, error) {
				return []finalize.Step{finalize.EachObserved("zones", []string{"zone", "other"}, f.cloud.Delete, f.cloud.Observe), f.cloud.Step("last", "last")}, nil
			}
			f.start()
			member := f.provisioned("a")
			f.Remove(member)
			for _, failing := range []string{"last", "other"} { // The second pass is in its last look.
				f.cloud.Intercept(func(_ context.Context, call testcloud.Call) error {
					if call.Resource == failing {
						return testcloud.ErrOutage
					}
					return nil
				})
				mustHold(t, f.reconcile(member), finalize.ReasonStepFailed)
			}
			f.cloud.Intercept(nil)
			f.Annotate(member, "cluster.x-k8s.io/paused", "")
			mustHold(t, f.reconcile(member), finalize.ReasonPaused)
			f.cloud.Add("zone")
			f.Unannotate(member, "cluster.x-k8s.io/paused")
			mustRelease(t, f.reconcile(member))
			f.cloudHas()
		},
		"only a former parent has the note of a retain": func(_ *testing.T, f *family) {
			f.config.Label, f.config.Shared = parentLabel, nil
			f.shareDomains("domain")
			f.leavesRetained(f.use(f.addMember("retained"), "domain"))
			mover := f.use(f.addMember("mover"), "domain")
			f.Add(&parent{ObjectMeta: f.Meta("next")})
			f.relabel(mover, "next")
			f.leaves(f.use(mover, "domain"))
			f.cloudHas("domain", "retained", "zone")
		},
		"a member that turns up just before a shared Delete goes first": func(_ *testing.T, f *family) {
			f.provisioned("b")
			var turnsUp sync.Once
			f.cloud.Intercept(func(_ context.Context, call testcloud.Call) error {
				if call.Resource != "zone" {
					return nil
				}
				turnsUp.Do(func() {
					f.Merge(f.addMember("a"), `{"metadata":{"finalizers":["`+finalizer+`"]}}`)
					f.cloud.Add("a")
				})
				if call.Op == testcloud.Delete {
					f.cloudHas("zone")
				}
				return nil
			})
			f.isTornDown()
		},
		"abandon-spares-wrong-account": func(t *testing.T, f *family) {
			account := "ours"
			f.memberConfig.Account = func(context.Context, *widget) (string, error) { return account, nil }
			f.config.Account = func(context.Context, *parent) (string, error) { return account, nil }
			f.start()
			a, b := f.provisioned("a"), f.provisioned("b")
			account = "one with a zone of the same name"
			f.Remove(f.parent)
			mustHold(t, f.tearDown(), finalize.ReasonWrongAccount)
			f.Annotate(a, finalize.AnnotationAbandon, "all")
			f.Annotate(b, finalize.AnnotationAbandon, "all")
			mustRelease(t, f.tearDown())
			testenv.Equal(t, "cloud calls", nil, f.cloud.TakeCalls())
		},
		"retain-stops-a-teardown": func(t *testing.T, f *family) {
			const size, retainedAfter = 300, 20
			for i := range size {
				member := &widget{ObjectMeta: f.Meta(fmt.Sprint("m", i))}
				member.OwnerReferences, member.Finalizers = f.OwnerRef(f.parent), []string{finalizer}
				f.Add(member)
				f.cloud.Add(member.Name)
			}
			f.Merge(f.parent, `{"metadata":{"finalizers":["`+finalizer+`"]}}`)
			var deletes atomic.Int32
			var retaining sync.Mutex
			f.cloud.Intercept(func(_ context.Context, call testcloud.Call) error {
				retaining.Lock()
				defer retaining.Unlock()
				if call.Op == testcloud.Delete && deletes.Add(1) == retainedAfter {
					f.Annotate(f.parent, policy, "retain")
				}
				return nil
			})
			f.Remove(f.parent)
			mustRelease(t, f.tearDown())
			const underWay = 16
			testenv.Equal(t, "only the deletes that had begun go on", true, deletes.Load() <= retainedAfter+underWay)
		},
		"parent-keeps-unknown-fields": func(t *testing.T, f *family) {
			f.memberConfig.SaveByUpdate = true
			f.start()
			f.Merge(f.parent, `{"spec":{"newer":"kept"}}`)
			f.MergeStatus(f.parent, `{"newer":"kept"}`)
			f.Merge(f.parent, `{"metadata":{"finalizers":["example.com/its-own"]}}`)
			f.provisioned("a")
			f.cloud.AddSlow(time.Minute, "zone")
			f.Remove(f.parent)
			mustHold(t, f.tearDown(), finalize.ReasonWaiting)
			f.clock.Sleep(time.Minute)
			mustRelease(t, f.tearDown())

			whole := &unstructured.Unstructured{}
			whole.SetGroupVersionKind(testkind.GroupVersion.WithKind("Parent"))
			testenv.Must(t, f.Get(f.ctx, client.ObjectKeyFromObject(f.parent), whole))
			for _, part := range []string{"spec", "status"} {
				got, _, _ := unstructured.NestedString(whole.Object, part, "newer")
				testenv.Equal(t, "the field in the "+part, "kept", got)
			}
		},
	}
	for name, hide := range map[string]func(*family, *widget){
		"its finalizer":                   func(f *family, member *widget) { f.stripFinalizers(member) },
		"its finalizer and record":        func(f *family, member *widget) { f.replace(member, nil) },
		"its finalizer, record and owner": func(f *family, member *widget) { f.replace(member, nil); f.setOwners(member) },
		"all that, during a restart":      func(f *family, member *widget) { f.replace(member, nil); f.setOwners(member); f.start() },
	} {
		scenarios["a sibling has just lost "+name] = func(_ *testing.T, f *family) {
			f.shareDomains("domain")
			a, b := f.use(f.addMember("a"), "domain"), f.use(f.addMember("b"), "domain")
			hide(f, b)
			f.leaves(a)
			f.cloudHas("b", "domain", "zone")
			f.awaitFinalizers(b, finalizer)
		}
	}
	for name, leave := range map[string]func(f *family, mover, stayer *widget) (retained string){
		"the one that has moved": func(f *family, mover, stayer *widget) string {
			f.leavesRetained(mover)
			f.leaves(stayer)
			return "mover"
		},
		"the one that has moved, before a teardown": func(f *family, mover, _ *widget) string {
			f.leavesRetained(mover)
			f.Remove(f.parent)
			mustRelease(f.T, f.tearDown())
			return "mover"
		},
		"the one that has stayed": func(f *family, mover, stayer *widget) string {
			f.leavesRetained(stayer)
			f.leaves(mover)
			return "stayer"
		},
		"the one that has stayed, in a teardown": func(f *family, mover, stayer *widget) string {
			f.Annotate(stayer, policy, "retain")
			f.Remove(f.parent)
			mustRelease(f.T, f.tearDown())
			f.start()
			f.leaves(mover)
			return "stayer"
		},
		"a parent that goes": func(f *family, mover, _ *widget) string {
			f.Annotate(f.parent, policy, "retain")
			f.Remove(f.parent)
			mustRelease(f.T, f.tearDown())
			f.start()
			f.leaves(mover)
			return "stayer"
		},
		"one that has left before the other moves": func(f *family, mover, stayer *widget) string {
			f.relabel(mover, f.parent.Name)
			f.use(mover, "domain")
			f.leavesRetained(stayer)
			f.Add(&parent{ObjectMeta: f.Meta("third")})
			f.relabel(mover, "third")
			f.leaves(f.use(mover, "domain"))
			return "stayer"
		},
	} {
		scenarios["a key under two parents is retained by "+name] = func(t *testing.T, f *family) {
			_, mover, stayer := f.moveOneOfTwo()
			retained := leave(f, mover, stayer)
			f.cloudHas("domain", retained, "zone")
			testenv.Equal(t, "it is announced", true, f.events.with("domain (retain)") != nil)
		}
	}
	for _, order := range []string{"abc", "bac", "bca", "a", "b", "", "a!bc", "!abc"} { // The rest go in a teardown. ! removes the parent.
		scenarios[fmt.Sprintf("in the order %q, retained-member-keeps-shared", order)] = func(t *testing.T, f *family) {
			f.planForOrphans()
			f.shareDomains("domain")
			members := map[rune]*widget{}
			for _, name := range "abc" {
				members[name] = f.use(f.addMember(string(name)), "domain")
			}
			f.Annotate(members['a'], policy, "retain")
			for _, name := range order {
				if f.start(); name == '!' {
					f.removeParentByForce()
				} else {
					f.leaves(members[name])
				}
			}
			if len(order) < len(members) {
				f.isTornDown("a", "domain", "zone")
			}
			f.cloudHas("a", "domain", "zone")
			testenv.Equal(t, "it is announced", []bool{true, true}, []bool{f.events.with("zone (retain)") != nil, f.events.with("domain (retain)") != nil})
		}
	}
	run(t, newFamily, scenarios)
}
