package survive_test

import (
	"context"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/internal/testenv"
)

// addStored puts one of the literal objects on the server, and sets the clock to a second after it was made.
func (p *provider) addStored(file, name string) *widget {
	p.T.Helper()
	data, err := os.ReadFile("testdata/" + file)
	testenv.Must(p.T, err)
	for document := range strings.SplitSeq(string(data), "\n---\n") {
		stored := &widget{}
		testenv.Must(p.T, yaml.UnmarshalStrict([]byte(document), stored))
		if stored.Name != name {
			continue
		}
		w := restoreIn(p.Kube, stored)
		// What names the object's UID and namespace must name those that it has here.
		here := strings.NewReplacer(string(stored.UID), string(w.UID), stored.Namespace, w.Namespace)
		testenv.Must(p.T, yaml.UnmarshalStrict([]byte(here.Replace(document)), stored))
		w.Annotations = stored.Annotations
		testenv.Must(p.T, p.Update(p.ctx, w))
		w.Status = stored.Status
		testenv.Must(p.T, p.Status().Update(p.ctx, w))
		if object.Deleting(stored) {
			p.Remove(w)
		}
		p.clock.Sleep(stored.CreationTimestamp.Sub(p.clock.Now()) + time.Second)
		return testenv.Live(p.Kube, w)
	}
	p.T.Fatalf("no object %q", name)
	return nil
}

func TestObjectsOfFormat1AreDeleted(t *testing.T) {
	t.Parallel()
	for name, tt := range map[string]struct {
		intent               finalize.Intent
		paused, neverCreated bool
	}{
		"created":  {intent: finalize.Intent{Token: "e4f2e8da-887f-4be9-a9ef-03d25a5120f8"}},
		"refused":  {intent: finalize.Intent{Token: "04f3ffd7-f936-4434-a56b-d88dd56ab180"}, neverCreated: true},
		"deleting": {intent: finalize.Intent{Token: "2431c2ec-2f33-4f29-9225-40ae7484f4a5"}},
		"paused":   {intent: finalize.Intent{Token: "14fef639-122e-4e4a-b2af-ff7ae6f18fd8"}, paused: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProvider(t)
			account := "another account"
			p.config.Account = func(context.Context, *widget) (string, error) { return account, nil }
			p.start()
			w := p.addStored("format1.yaml", name)
			intent, err := finalize.IntentOf(w)
			testenv.Must(t, err)
			testenv.Equal(t, "the intent", tt.intent, intent)
			p.Remove(w)

			if tt.paused {
				mustHold(t, p.reconcile(w), finalize.ReasonPaused)
				p.Unannotate(w, "cluster.x-k8s.io/paused")
			}
			if !tt.neverCreated {
				p.cloud.Add(intent.Token)
				mustHold(t, p.reconcile(w), finalize.ReasonWrongAccount)
				account = "account"
				mustHold(t, p.guard.Guard(p.ctx, testenv.Live(p.Kube, w)), finalize.ReasonCreateWindow)
			}
			mustRelease(t, p.reconcile(w))
			testenv.Equal(t, "exists", false, p.Exists(w))
			p.cloudHas()
		})
	}
}

func TestEarlierFormatsBecomeARecord(t *testing.T) {
	t.Parallel()
	for file, tt := range map[string]struct{ token, started string }{
		"format1.yaml": {"e4f2e8da-887f-4be9-a9ef-03d25a5120f8", "2026-12-25T19:10:08.446423286Z"},
		"format2.yaml": {"690041dc-0c29-4332-a767-396a551ca994", "2026-12-30T07:56:25.286966313Z"},
	} {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			p := newProvider(t)
			p.cloud.Add(tt.token)
			w := p.addStored(file, "created")
			testenv.Equal(t, "proceeds", true, p.reconcile(w).Proceed())
			testenv.Equal(t, "annotations", []string{finalize.AnnotationRecord}, slices.Collect(maps.Keys(testenv.Live(p.Kube, w).Annotations)))
			testenv.Contains(t, "the record", p.annotation(w, finalize.AnnotationRecord),
				`"token":"`+tt.token+`"`, `"account":"sha256:9af211329b2fc82e5efe906062c73008"`, `"server":"`+tt.started+`"`)

			p.replace(w, nil)
			p.start()
			testenv.Equal(t, "proceeds after a replace", true, p.reconcile(w).Proceed())
			p.cloudHas(tt.token)
			p.Remove(w)
			mustRelease(t, p.reconcile(w))
			p.cloudHas()
		})
	}
}

func TestObjectsOfFormat2AreDeleted(t *testing.T) {
	t.Parallel()
	for name, token := range map[string]string{
		"created": "690041dc-0c29-4332-a767-396a551ca994",
		"wiped":   "27629bf5-210b-4d34-a5d4-6827e5490763", // Only its RecordsCopied condition has the token and the account.
		"reset":   "",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProvider(t)
			account := "another account"
			p.config.Account = func(context.Context, *widget) (string, error) { return account, nil }
			p.start()
			w := p.addStored("format2.yaml", name)
			p.Remove(w)

			if token != "" {
				p.cloud.Add(token)
				mustHold(t, p.reconcile(w), finalize.ReasonWrongAccount)
				account = "account"
				mustHold(t, p.guard.Guard(p.ctx, testenv.Live(p.Kube, w)), finalize.ReasonCreateWindow)
			}
			mustRelease(t, p.reconcile(w))
			p.cloudHas()
		})
	}
}

func TestADeletionOfFormat2GoesOn(t *testing.T) {
	t.Parallel()
	for name, isReplaced := range map[string]bool{"as it is stored": false, "from the copy": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProvider(t)
			detach := failing("detach")
			detach.Deadline = 10 * time.Minute
			p.startWith(finalize.Step{Name: "drain", Once: true, Delete: failing("drain").Delete}, detach)
			w := p.addStored("format2.yaml", "draining")
			if isReplaced {
				p.Merge(w, `{"metadata":{"annotations":null}}`)
			}

			// The detach has been blocked since two minutes after the object was made.
			p.clock.Sleep(10 * time.Minute)
			mustHold(t, p.reconcile(w), finalize.ReasonStepFailed, `step "detach"`)
			p.clock.Sleep(2 * time.Minute)
			mustRelease(t, p.reconcile(w))
			p.events.awaitOne(t, "left behind: detach (deadline)", "dce9876f-d205-411d-bcf0-dc9b7c5c0b8c")
		})
	}
}
