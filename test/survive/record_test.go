package survive_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/errclass/cloud"
	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/internal/testcloud"
	"github.com/safedelete/safedelete/internal/testenv"
)

var (
	errDenied = errclass.Mark(errors.New("403"), errclass.Denied)
	errNoRole = apierrors.NewNotFound(schema.GroupResource{Resource: "controlplanes"}, "hcp")
)

func manyPlaces(count int) string {
	var places []string
	for i := range count {
		places = append(places, fmt.Sprint("eu-west-1a/production-subnet-", i))
	}
	return strings.Join(places, ",")
}

func TestWhatWasMadeIsDeleted(t *testing.T) {
	run(t, newNetwork, map[string]func(*testing.T, *network){
		"pruned, dropped-from-spec": func(t *testing.T, n *network) {
			n.prunes = true
			w := n.provisioned("w", "east/a,east/b")
			n.want(w, "east/b")
			n.passAtOnce(w)
			testenv.Must(t, n.lastErr)
			n.has("east/b")
			testenv.Equal(t, "its entry is there", false, strings.Contains(n.annotation(w, finalize.AnnotationRecord), "east/a"))
			n.deletes(w)
		},
		"a plan made of the record, dropped-from-spec": func(_ *testing.T, n *network) {
			w := n.provisioned("w", "east/a,east/b")
			n.want(w, "east/b")
			n.start()
			n.deletes(w)
		},
		"a plan made of the spec, dropped-from-spec": func(t *testing.T, n *network) {
			n.config.Plan = n.planBySpec
			n.start()
			w := n.provisioned("w", "east/a,east/b")
			n.want(w, "east/b")
			n.Remove(w)
			mustHold(t, n.reconcile(w), finalize.ReasonWaiting, `step "subnet": a: the resource "subnet-1" is still there`, "abandon=subnet")
			n.Annotate(w, finalize.AnnotationAbandon, "subnet")
			mustRelease(t, n.reconcile(w))
			n.events.awaitOne(t, "left behind: subnet (abandon)")
		},
		"the sort is no longer declared, dropped-from-spec": func(t *testing.T, n *network) {
			w := n.provisioned("w", "east/a")
			n.want(w, "")
			n.startByHand()
			n.Remove(w)
			mustHold(t, n.reconcile(w), finalize.ReasonInvalidPlan, `step "subnet": a:`, "no longer declares")
		},
		"a retained object is not pruned": func(t *testing.T, n *network) {
			n.prunes = true
			w := n.provisioned("w", "east/a")
			n.Annotate(w, finalize.AnnotationDeletionPolicy, "retain")
			n.want(w, "")
			n.passAtOnce(w)
			testenv.Must(t, n.lastErr)
			n.has("east/a")
		},
		"a new key for the same resource prunes nothing": func(t *testing.T, n *network) {
			w := n.provisioned("w", "east/a")
			n.resource.Want = func(context.Context, *widget) ([]finalize.Entry, error) {
				return []finalize.Entry{{Key: "renamed", Locator: "east/a"}}, nil
			}
			n.start()
			testenv.Must(t, n.declared.Prune(n.ctx, w))
			n.has("east/a")
			n.deletes(w)
		},
		"locator-outlives-spec": func(_ *testing.T, n *network) {
			w := n.provisioned("w", "east/a")
			n.want(w, "west/a")
			n.MergeStatus(w, `{"conditions":null}`)
			n.resource.Want = func(context.Context, *widget) ([]finalize.Entry, error) { return nil, errNoRole }
			n.start()
			n.deletes(w)
		},
		"a create never overwrites an entry": func(_ *testing.T, n *network) {
			w := n.provisioned("w", "east/a")
			n.want(w, "west/a")
			n.passAtOnce(w)
			n.has("east/a", "west/a")
			n.want(w, "")
			n.deletes(w)
		},
		"two-finalizers-own-entries": func(t *testing.T, n *network) {
			other := newNetworkIn(n.world)
			other.config.Name, other.config.Conditions, other.resource.Name = "example.com/other", nil, "route"
			other.start()
			w := n.provisioned("w", "east/a")
			other.passAtOnce(w)
			other.has("east/a")

			n.replace(w, nil)
			n.passAtOnce(w)
			other.passAtOnce(w)
			n.want(w, "")
			n.Remove(w)
			other.failure = errDenied
			mustHold(t, other.reconcile(w), finalize.ReasonStepFailed, `step "route"`)
			mustRelease(t, n.reconcile(w))
			other.failure = nil
			mustRelease(t, other.reconcile(w))
			n.has()
			other.has()
		},
		"record-has-a-limit": func(t *testing.T, n *network) {
			w := n.provisioned("w", manyPlaces(200))
			n.replace(w, nil)
			n.want(w, "")
			n.start()
			n.passAtOnce(w)
			testenv.Equal(t, "entries after a replace", 200, strings.Count(n.annotation(w, finalize.AnnotationRecord), "eu-west-1a/"))

			n.clock.Sleep(10 * time.Minute)
			var long []string
			for i := range 60 {
				long = append(long, fmt.Sprint(strings.Repeat("z", 1900), "/", i))
			}
			n.want(w, strings.Join(long, ","))
			n.passAtOnce(w)
			testenv.Contains(t, "the summary", errclass.Summary(n.lastErr), "record is full")
			testenv.Equal(t, "creates, against the subnets", len(n.subnets), n.creates)
			testenv.Equal(t, "some were refused", true, n.creates > 200 && n.creates < 260)
			n.deletes(w)
		},
	})
}

func TestTheCreateWindow(t *testing.T) {
	// dies makes the process end in a create, whose resource shows so much later.
	dies := func(n *network, w *widget, showsAfter time.Duration) {
		n.lag = showsAfter
		n.resource.Create = func(ctx context.Context, w *widget, entry finalize.Entry) (subnet, error) {
			_, _ = n.create(ctx, w, entry)
			panic("the process dies")
		}
		n.start()
		func() {
			defer func() { _ = recover() }()
			n.passAtOnce(w)
		}()
		n.resource.Create = n.create
		n.start()
	}
	run(t, newNetwork, map[string]func(*testing.T, *network){
		"it blocks for 90 s, slow-create": func(t *testing.T, n *network) {
			w := n.addWidget("w", "east/a")
			n.lag = 30 * time.Second
			n.resource.Create = func(ctx context.Context, w *widget, entry finalize.Entry) (subnet, error) {
				n.clock.Sleep(90 * time.Second)
				return n.create(ctx, w, entry)
			}
			n.start()
			n.passAtOnce(w)
			n.Remove(w)
			mustHold(t, n.passAtOnce(w), finalize.ReasonCreateWindow)
			n.deletes(w)
		},
		"the process dies in it, slow-create": func(_ *testing.T, n *network) {
			w := n.addWidget("w", "east/a")
			dies(n, w, 3*time.Minute)
			n.deletes(w)
		},
		"skewed-clock": func(t *testing.T, n *network) {
			w := n.addWidget("w", "east/a")
			dies(n, w, 6*time.Minute)
			n.clock.Sleep(90 * time.Second) // The next process's clock is so much ahead.
			for range 9 {
				n.passAtOnce(w)
				n.clock.Sleep(30 * time.Second)
			}
			testenv.Equal(t, "creates", 1, n.creates)
			n.deletes(w)
		},
		"operation-is-awaited": func(t *testing.T, n *network) {
			ends := n.clock.Now().Add(20 * time.Minute)
			n.lag = 20*time.Minute + 30*time.Second
			n.resource.Create = func(ctx context.Context, w *widget, entry finalize.Entry) (subnet, error) {
				_, _ = n.create(ctx, w, entry)
				return subnet{}, finalize.Running("task-7")
			}
			n.resource.Await = func(_ context.Context, _ *widget, entry finalize.Entry) (bool, error) {
				testenv.Equal(t, "the handle", "task-7", entry.Operation)
				return !n.clock.Now().Before(ends), nil
			}
			n.start()
			w := n.addWidget("w", "east/a")
			n.passAtOnce(w)
			n.start()
			n.Remove(w)
			for range 4 {
				mustHold(t, n.passAtOnce(w), finalize.ReasonWaiting, "being created")
				n.clock.Sleep(5 * time.Minute)
			}
			mustHold(t, n.passAtOnce(w), finalize.ReasonCreateWindow)
			n.deletes(w)
		},
		"slow-lookup": func(t *testing.T, n *network) {
			w := n.addWidget("w", "east/a")
			n.lag = 59 * time.Second
			n.passAtOnce(w)
			n.resource.Find = func(ctx context.Context, w *widget, entry finalize.Entry) ([]subnet, error) {
				if entry.ID == "" {
					defer n.clock.Sleep(2 * time.Minute)
				}
				return n.find(ctx, w, entry)
			}
			n.start()
			n.passAtOnce(w)
			testenv.Equal(t, "creates", 1, n.creates)
			testenv.ErrorContains(t, n.lastErr, "not trusted")
		},
		"window-ends-when-seen": func(t *testing.T, n *network) {
			w := n.provisioned("w", "east/a")
			n.Remove(w)
			mustRelease(t, n.pass(w))
			n.has()
		},
		"many-creates-one-name": func(t *testing.T, n *network) {
			n.lag = 30 * time.Second
			w := n.addWidget("w", manyPlaces(12))
			n.passAtOnce(w)
			testenv.Must(t, n.lastErr)
			testenv.Equal(t, "subnets after one pass", 12, len(n.subnets))
			n.deletes(w)
		},
		"an idempotent create is repeated, and then its window does not end early": func(t *testing.T, n *network) {
			n.resource.Idempotent = true
			n.resource.Create = func(context.Context, *widget, finalize.Entry) (subnet, error) { return subnet{}, testcloud.ErrOutage }
			n.start()
			w := n.addWidget("w", "east/a")
			n.passAtOnce(w)
			n.resource.Create = n.create
			n.start()
			n.passAtOnce(w)
			n.has("east/a")
			n.Remove(w)
			mustHold(t, n.passAtOnce(w), finalize.ReasonCreateWindow)
			n.deletes(w)
		},
	})
}

func TestWhoOwnsAResource(t *testing.T) {
	retryIsRefused := func(n *network) *widget {
		n.resource.Create = func(ctx context.Context, w *widget, entry finalize.Entry) (subnet, error) {
			_, _ = n.create(ctx, w, entry)
			return subnet{}, errDenied
		}
		n.start()
		w := n.addWidget("w", "east/a")
		n.passAtOnce(w)
		return w
	}
	adoptsOurs := func(_ context.Context, _ *widget, s subnet) (bool, error) { return s.mark == "by hand", nil }
	run(t, newNetwork, map[string]func(*testing.T, *network){
		"found-ends-never-created": func(_ *testing.T, n *network) { n.deletes(retryIsRefused(n)) },
		"a retry that is refused because the first try has worked, and reads that lag": func(t *testing.T, n *network) {
			n.lag = 30 * time.Second
			n.resource.Create = func(ctx context.Context, w *widget, entry finalize.Entry) (subnet, error) {
				_, _ = n.create(ctx, w, entry)
				return subnet{}, errclass.Mark(errors.New("the range is taken"), errclass.Invalid)
			}
			n.start()
			w := n.addWidget("w", "east/a")
			n.passAtOnce(w)
			n.Remove(w)
			mustHold(t, n.passAtOnce(w), finalize.ReasonCreateWindow)
			n.deletes(w)
		},
		"the copy of the record fits a v1beta1 condition": func(t *testing.T, n *network) {
			n.config.Conditions = nil
			n.config.SetCondition = func(w *widget, c metav1.Condition) { meta.SetStatusCondition(&w.Status.Conditions, c) }
			n.start()
			w := n.provisioned("w", strings.ReplaceAll(manyPlaces(40), "/", strings.Repeat("x", 200)+"/"))
			longest := 0
			for _, c := range w.Status.Conditions {
				longest = max(longest, len(c.Message))
			}
			testenv.Equal(t, fmt.Sprint("a message of ", longest, " bytes is nearly the limit"), true, longest > 9000 && longest <= 10240)
		},
		"an operation whose record has expired is over": func(t *testing.T, n *network) {
			n.resource.Create = func(ctx context.Context, w *widget, entry finalize.Entry) (subnet, error) {
				_, _ = n.create(ctx, w, entry)
				return subnet{}, finalize.Running("operation-1")
			}
			n.resource.Await = func(context.Context, *widget, finalize.Entry) (bool, error) {
				return false, cloud.Error("RESOURCE_NOT_FOUND", "The resource 'projects/p/global/operations/operation-1' was not found")
			}
			n.start()
			w := n.addWidget("w", "east/a")
			n.passAtOnce(w)
			testenv.Equal(t, "creates", 1, n.creates)
			n.deletes(w)
		},
		"with no tags, a refusal is in doubt": func(t *testing.T, n *network) {
			n.resource.Untagged = true
			w := retryIsRefused(n)
			n.Remove(w)
			mustHold(t, n.reconcile(w), finalize.ReasonOwnerUnknown, "subnet-1", "abandon=subnet")
		},
		"with no tags, a look in another account proves nothing": func(t *testing.T, n *network) {
			n.addSubnet(subnet{place: "east/a"})
			n.config.Account = func(context.Context, *widget) (string, error) { return n.account, nil }
			n.resource.Untagged = true
			n.resource.Find = func(ctx context.Context, w *widget, entry finalize.Entry) ([]subnet, error) {
				defer func() { n.account = "ours" }()
				return n.find(ctx, w, entry)
			}
			n.start()
			w := n.addWidget("w", "east/a")
			n.passAtOnce(w)
			n.clock.Sleep(time.Hour)
			n.account = "theirs"
			n.passAtOnce(w)
			testenv.Equal(t, "creates", 0, n.creates)
		},
		"with no tags, a create of its own is proof": func(_ *testing.T, n *network) {
			n.resource.Untagged = true
			n.start()
			n.deletes(n.provisioned("w", "east/a"))
		},
		"since it was made, credentials-never-worked": func(t *testing.T, n *network) {
			n.failure = errDenied
			w := n.addWidget("w", "east/a")
			n.passAtOnce(w)
			n.Remove(w)
			mustRelease(t, n.passAtOnce(w))
		},
		"it is older than its record, credentials-never-worked": func(t *testing.T, n *network) {
			n.failure = errDenied
			w := n.addWidget("w", "east/a", finalizer)
			n.passAtOnce(w)
			n.Remove(w)
			mustHold(t, n.reconcile(w), finalize.ReasonStepFailed, "Denied")
		},
		"a stranger's, found-is-not-owned": func(t *testing.T, n *network) {
			n.addSubnet(subnet{place: "east/a"})
			w := n.addWidget("w", "east/a")
			n.passAtOnce(w)
			testenv.Equal(t, "the class", errclass.AlreadyExists, errclass.Of(n.lastErr))
			n.events.awaitOne(t, "Warning OwnerUnknown", `"subnet-1" exists, and is not this object's`)
			n.deletes(w, "east/a")
		},
		"named by its ID, found-is-not-owned": func(t *testing.T, n *network) {
			strangers := n.addSubnet(subnet{place: "west/x"})
			n.resource.Want = func(context.Context, *widget) ([]finalize.Entry, error) {
				return []finalize.Entry{{ID: strangers.id}}, nil
			}
			n.start()
			w := n.addWidget("w", "")
			n.passAtOnce(w)
			testenv.Equal(t, "the class", errclass.AlreadyExists, errclass.Of(n.lastErr))
			n.deletes(w, "west/x")
		},
		"two objects race for a name, found-is-not-owned": func(t *testing.T, n *network) {
			n.resource.Adopt = func(context.Context, *widget, subnet) (bool, error) { return true, nil }
			n.start()
			winner, loser := n.provisioned("winner", "east/a"), n.addWidget("loser", "east/a")
			n.passAtOnce(loser)
			testenv.Equal(t, "the class", errclass.AlreadyExists, errclass.Of(n.lastErr))
			n.deletes(loser, "east/a")
			n.deletes(winner)
		},
		"edited-record-deletes-nothing": func(_ *testing.T, n *network) {
			n.provisioned("victim", "east/a")
			w := n.provisioned("w", "west/b")
			edit := strings.NewReplacer("west/b", "east/a", "subnet-2", "subnet-1")
			n.Annotate(w, finalize.AnnotationRecord, edit.Replace(w.Annotations[finalize.AnnotationRecord]))
			n.start()
			n.deletes(w, "east/a")
		},
		"retained-then-adopted": func(t *testing.T, n *network) {
			old := n.provisioned("w", "east/a")
			n.Annotate(old, finalize.AnnotationDeletionPolicy, "retain")
			n.deletes(old, "east/a")
			_, rest, _ := strings.Cut(n.events.with("ResourcesAbandoned", finalize.AnnotationToken)[0], "ownership token ")
			token, _, _ := strings.Cut(rest, ",")

			w := n.addWidget("w", "east/a,west/b")
			n.passAtOnce(w)
			testenv.ErrorContains(t, n.lastErr, finalize.AnnotationToken)
			n.Annotate(w, finalize.AnnotationToken, " "+strings.ToUpper(token))
			n.passAtOnce(w)
			testenv.Must(t, n.lastErr)
			n.has("east/a", "west/b")
			n.deletes(w)
		},
		"with Adopt, old-fleet-is-recorded": func(t *testing.T, n *network) {
			requests := &testenv.Requests{}
			logged, err := client.New(requests.Wrap(n.Config), client.Options{Scheme: scheme})
			testenv.Must(t, err)
			n.config.Client, n.resource.Adopt = logged, adoptsOurs
			n.start()
			n.addSubnet(subnet{place: "east/a", mark: "by hand"})
			n.addSubnet(subnet{place: "east/b", mark: "by hand"})
			n.addSubnet(subnet{place: "east/customers"})
			living, deleting := n.addWidget("living", "east/a,east/customers", finalizer), n.addWidget("deleting", "east/b", finalizer)

			testenv.Eventually(t, "Guard proceeds", true, func() bool { return n.guard.Guard(n.ctx, testenv.Live(n.Kube, living)).Proceed() })
			n.deletes(deleting, "east/a", "east/customers")
			writes := slices.DeleteFunc(requests.Take(), func(r testenv.Request) bool { return r.Method == http.MethodGet })
			testenv.Equal(t, "writes: the record of one, and the release of the other", 2, len(writes))
			testenv.Contains(t, "the record", n.annotation(living, finalize.AnnotationRecord), `"name":"living"`)
			n.deletes(living, "east/customers")
		},
		"with no Adopt, old-fleet-is-recorded": func(t *testing.T, n *network) {
			n.addSubnet(subnet{place: "east/a", mark: "by hand"})
			w := n.addWidget("w", "east/a", finalizer)
			n.passAtOnce(w)
			n.Remove(w)
			mustHold(t, n.reconcile(w), finalize.ReasonOwnerUnknown, "subnet-1")
			n.has("east/a")
		},
		"the next version declares, gradual-adoption": func(_ *testing.T, n *network) {
			config, resource := n.config, n.resource
			n.startByHand()
			w := n.provisioned("w", "east/a")
			n.config, n.resource = config, resource
			n.resource.Adopt = adoptsOurs
			n.start()
			n.deletes(w)
		},
		"the record is lost, gradual-adoption": func(_ *testing.T, n *network) {
			w := n.provisioned("w", "east/a")
			n.Unannotate(w, finalize.AnnotationRecord)
			n.MergeStatus(w, `{"conditions":null}`)
			n.start()
			n.deletes(w)
		},
		"an old record is restored, gradual-adoption": func(_ *testing.T, n *network) {
			w := n.provisioned("w", "east/a")
			n.want(w, "east/a,east/b")
			n.passAtOnce(w)
			n.passAtOnce(w)
			n.want(w, "")
			n.Annotate(w, finalize.AnnotationRecord, w.Annotations[finalize.AnnotationRecord])
			n.start()
			n.deletes(w)
		},
	})
}

func TestAControllerThatDeclaresNothing(t *testing.T) {
	byHand := func(t *testing.T) *network {
		n := newNetwork(t)
		n.config.Account = func(context.Context, *widget) (string, error) { return n.account, n.failure }
		n.startByHand()
		return n
	}
	copyIsHeld := func(t *testing.T, n *network, original, copied *widget) {
		mustHold(t, n.passAtOnce(copied), finalize.ReasonInvalidValue, "copied from", finalize.AnnotationRecord+"=none", finalize.AnnotationTakeOver)
		n.Remove(copied)
		mustHold(t, n.reconcile(copied), finalize.ReasonInvalidValue, "copied from")
		n.Annotate(copied, finalize.AnnotationDeletionPolicy, "retain")
		n.deletes(copied, "east/a")
		n.deletes(original)
	}
	run(t, byHand, map[string]func(*testing.T, *network){
		"another name, copy-without-creates": func(t *testing.T, n *network) {
			w := n.provisioned("w", "east/a")
			renamed := object.Copy(w)
			renamed.Name = "copy"
			copyIsHeld(t, n, w, restoreIn(n.Kube, renamed))
		},
		"another namespace, copy-without-creates": func(t *testing.T, n *network) {
			w := n.provisioned("w", "east/a")
			copyIsHeld(t, n, w, restoreIn(server.Get(t).Kube(t, scheme), w))
		},
		"a copy starts afresh": func(_ *testing.T, n *network) {
			renamed := n.provisioned("w", "east/a")
			renamed.Name, renamed.Spec.Value = "copy", "west/b"
			copied := restoreIn(n.Kube, renamed)
			n.Annotate(copied, finalize.AnnotationRecord, "none")
			n.passAtOnce(copied)
			n.has("east/a", "west/b")
			n.deletes(copied, "east/a")
		},
		"account-without-creates": func(t *testing.T, n *network) {
			w := n.provisioned("w", "east/a")
			n.account = "another project"
			n.Remove(w)
			mustHold(t, n.reconcile(w), finalize.ReasonWrongAccount)
			n.account = "ours"
			n.deletes(w)
		},
		"nothing is provisioned until the account is known": func(t *testing.T, n *network) {
			n.failure = errDenied
			w := n.addWidget("w", "east/a")
			mustHold(t, n.passAtOnce(w), finalize.ReasonPlanFailed, "finding the account")
			testenv.Equal(t, "finalizers", nil, testenv.Live(n.Kube, w).Finalizers)
		},
	})
}
