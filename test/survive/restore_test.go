package survive_test

import (
	"context"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/internal/testenv"
)

func TestCopies(t *testing.T) {
	t.Parallel()
	// A plan that goes by an ID in the spec never asks for the token, and must be stopped too.
	for name, byID := range map[string]bool{"by token": false, "by ID": true} {
		t.Run(name+", copy-in-other-namespace", func(t *testing.T) {
			t.Parallel()
			p := newProvider(t)
			original, token := p.provisioned("w")
			if byID {
				p.startWith(p.cloud.Step("server", token))
			}
			elsewhere := server.Get(t).Kube(t, scheme)
			restored := restoreIn(elsewhere, original)
			remedy := []string{"copied from", p.Namespace, finalize.AnnotationDeletionPolicy + "=retain"}

			mustHold(t, p.reconcile(restored), finalize.ReasonInvalidValue, remedy...)
			p.events.awaitOne(t, "Warning InvalidValue", "copied from")
			p.Remove(restored)
			mustHold(t, p.reconcile(restored), finalize.ReasonInvalidValue, remedy...)
			testenv.Contains(t, "the condition", p.condition(restored, finalize.ConditionDeleting).Message, remedy...)
			p.Annotate(restored, finalize.AnnotationDeletionPolicy, "retain")
			mustRelease(t, p.reconcile(restored))
			p.cloudHas(token)
			testenv.Equal(t, "events that send an operator after the original's server", nil, p.events.with(token))

			p.Remove(original)
			mustRelease(t, p.reconcile(original))
			p.cloudHas()
		})
	}

	t.Run("a parent and its member, copy-in-other-namespace", func(t *testing.T) {
		t.Parallel()
		f := newFamily(t)
		member := f.provisioned("a")
		f.Unannotate(member, finalize.AnnotationRecord) // An earlier format had none on the parent.
		f.Unannotate(f.parent, finalize.AnnotationRecord)
		f.start()
		f.Annotate(member, "safedelete/create",
			`{"version":1,"object":"a","namespace":"original","token":"t","resources":{"endpoint":{"started":"2026-01-02T03:04:05Z"}}}`)
		f.Remove(f.parent)
		mustHold(t, f.tearDown(), finalize.ReasonInvalidValue, "copied from")
		f.Annotate(member, finalize.AnnotationDeletionPolicy, "retain")
		mustHold(t, f.tearDown(), finalize.ReasonInvalidValue, "the member a is a copy")
		f.Annotate(f.parent, finalize.AnnotationDeletionPolicy, "retain")
		mustRelease(t, f.tearDown())
		f.cloudHas("a", "zone")
	})

	t.Run("a copy of another kind", func(t *testing.T) {
		t.Parallel()
		p := newProvider(t)
		original, token := p.provisioned("w")
		parents, err := finalize.New(finalize.Config[*parent]{
			Name: finalizer, Client: p.Client, APIReader: p.Client,
			Plan: func(context.Context, *parent) ([]finalize.Step, error) {
				return []finalize.Step{p.cloud.Step("server", token)}, nil
			},
		})
		testenv.Must(t, err)
		other := restoreIn(p.Kube, &parent{ObjectMeta: original.ObjectMeta})
		p.Remove(other)
		mustHold(t, parents.Guard(p.ctx, testenv.Live(p.Kube, other)), finalize.ReasonInvalidValue, "copied from Widget.test.example.com")
		p.cloudHas(token)
	})

	t.Run("the original is lost, and the copy takes its place", func(t *testing.T) {
		t.Parallel()
		p := newProvider(t)
		backup, token := p.provisioned("w")
		p.stripFinalizers(backup)
		p.Remove(backup)

		samePlace := restoreIn(p.Kube, backup)
		testenv.Equal(t, "proceeds in the same place", true, p.reconcile(samePlace).Proceed())

		elsewhere := server.Get(t).Kube(t, scheme)
		moved := restoreIn(elsewhere, backup)
		mustHold(t, p.reconcile(moved), finalize.ReasonInvalidValue, finalize.AnnotationTakeOver+"="+p.Namespace+"/w")
		p.Annotate(moved, finalize.AnnotationTakeOver, p.Namespace+"/w")
		testenv.Equal(t, "proceeds with a corrected record", true, p.reconcile(moved).Proceed())
		p.cloudHas(token)
	})
}

func TestMembersWithoutTheirParent(t *testing.T) {
	t.Parallel()
	t.Run("restored-member-is-held", func(t *testing.T) {
		t.Parallel()
		f := newFamily(t)
		member := f.provisioned("a")
		// The garbage collector leaves alone an object with an owner that it cannot look up.
		second := metav1.OwnerReference{APIVersion: "example.com/v1", Kind: "NotInstalled", Name: "keeper", UID: "keeper"}
		f.setOwners(member, f.staleOwner(), second)

		mustHold(t, f.reconcile(member), finalize.ReasonNoParent, "another UID", "restore")
		f.cloudHas("a", "zone")
		f.events.awaitOne(t, "a: Warning NoParent", "another UID")
		orphaned := f.condition(member, finalize.ConditionOrphaned)
		testenv.Equal(t, "Orphaned", metav1.ConditionTrue, orphaned.Status)
		testenv.Contains(t, "its message", orphaned.Message, "correct the reference")

		f.setOwners(member, f.OwnerRef(f.parent)...)
		testenv.Equal(t, "the reason once it is corrected", "", f.reconcile(member).Reason())
		testenv.Equal(t, "Orphaned afterwards", metav1.ConditionFalse, f.condition(member, finalize.ConditionOrphaned).Status)
	})

	retain := func(f *family, w *widget) { f.Annotate(w, finalize.AnnotationDeletionPolicy, "retain") }
	for name, tt := range map[string]struct {
		parentGoes bool
		remedy     func(*family, *widget)
		left       []string
	}{
		"retained":               {remedy: retain, left: []string{"a", "zone"}},
		"without its reference":  {remedy: func(f *family, w *widget) { f.setOwners(w) }},
		"without the new parent": {parentGoes: true, remedy: retain, left: []string{"a", "zone"}},
	} {
		t.Run("collected as garbage, then "+name+", restored-member-is-held", func(t *testing.T) {
			t.Parallel()
			server.Get(t).NeedControllers(t)
			f := newFamily(t)
			member := f.provisioned("a")
			f.setOwners(member, f.staleOwner())
			testenv.Eventually(t, "the garbage collector", true, func() bool { return object.Deleting(testenv.Live(f.Kube, member)) })

			mustHold(t, f.reconcile(member), finalize.ReasonNoParent, "another UID", "=retain")
			testenv.Contains(t, "the condition", f.condition(member, finalize.ConditionDeleting).Message, "as after a restore")
			f.cloudHas("a", "zone")
			if tt.parentGoes {
				f.stripFinalizers(f.parent)
				f.Remove(f.parent)
				mustHold(t, f.reconcile(member), finalize.ReasonNoParent, "another UID", "=retain")
				f.cloudHas("a", "zone")
			}
			tt.remedy(f, member)
			mustRelease(t, f.reconcile(member))
			f.cloudHas(tt.left...)
		})
	}

	t.Run("a member of an earlier parent of that name is cleaned up", func(t *testing.T) {
		t.Parallel()
		f := newFamily(t)
		member := f.provisioned("a")
		f.stripFinalizers(f.parent)
		f.Remove(f.parent, member)
		testenv.Eventually(t, "the next second", true, func() bool { return time.Since(member.CreationTimestamp.Time) > time.Second })
		f.Add(&parent{ObjectMeta: f.Meta(f.parent.Name)})
		mustHold(t, f.reconcile(member), finalize.ReasonNoParent, "the shared resources")
		f.cloudHas("zone")
	})
}

// staleOwner refers to the parent as a backup would.
func (f *family) staleOwner() metav1.OwnerReference {
	ref := f.OwnerRef(f.parent)[0]
	ref.UID = types.UID("before-the-restore-of-" + f.Namespace)
	return ref
}

func (f *family) setOwners(member *widget, owners ...metav1.OwnerReference) {
	f.T.Helper()
	live := testenv.Live(f.Kube, member)
	live.OwnerReferences = owners
	testenv.Must(f.T, f.Update(f.ctx, live))
}
