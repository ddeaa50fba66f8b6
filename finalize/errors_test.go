package finalize_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/errclass/cloud"
	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/internal/testkind"
	"github.com/safedelete/safedelete/pause"
)

func TestEveryCloudIsKnown(t *testing.T) {
	own := errclass.New(errclass.Sentinel(errors.ErrUnsupported, errclass.NotFound))
	for _, code := range []string{"InvalidVpcEndpoint.NotFound", "ResourceNotFound", "RESOURCE_NOT_FOUND", "not_found"} {
		for name, classifier := range map[string]errclass.Classifier{"by default": {}, "beside a rule of the author's": own} {
			t.Run(code+" "+name, func(t *testing.T) {
				k := fakeKube(t)
				f := build(k, config{Classifier: classifier}, returns("server", cloud.Error(code, "text")))
				requireReleased(t, f.Guard(t.Context(), deleted(k, newWidget(k, "w", ours))))
			})
		}
	}
}

func TestANotFoundFromARead(t *testing.T) {
	missing := errclass.Verdict{Class: errclass.NotFound, Read: true}.Mark(errors.New("no such subnet"))
	observe := func(context.Context) (finalize.Presence, error) { return finalize.Present, missing }
	for name, tt := range map[string]struct {
		step  finalize.Step
		holds bool
	}{
		"in Delete":                   {returns("server", missing), true},
		"in Delete, with another":     {returns("server", errors.Join(errGone, missing)), true},
		"in Delete, once it is named": {returns("server", errclass.Mark(missing, errclass.NotFound)), false},
		"in Observe":                  {finalize.Step{Name: "server", Observe: observe}, false},
	} {
		t.Run(name, func(t *testing.T) {
			k := fakeKube(t)
			out := build(k, config{}, tt.step).Guard(t.Context(), deleted(k, newWidget(k, "w", ours)))
			if tt.holds {
				requireHeld(t, out, finalize.ReasonStepFailed, "Delete has failed at a read")
			} else {
				requireReleased(t, out)
			}
		})
	}
}

func TestANilPointerFromFindIsNoResource(t *testing.T) {
	k := fakeKube(t)
	var servers *finalize.Declared[*widget, *thing]
	f := build(k, config{Plan: func(context.Context, *widget) ([]finalize.Step, error) { return []finalize.Step{servers.Step()}, nil }})
	servers, err := finalize.Declare(f, finalize.Resource[*widget, *thing]{
		Name:     "server",
		Find:     func(context.Context, *widget, finalize.Entry) ([]*thing, error) { return []*thing{nil}, nil },
		Describe: func(found *thing) thing { return *found },
		Create:   func(context.Context, *widget, finalize.Entry) (*thing, error) { return nil, errOutage },
		Delete:   func(context.Context, *widget, *thing) error { return errOutage },
	})
	testenv.Must(t, err)
	requireReleased(t, f.Guard(t.Context(), deleted(k, newWidget(k, "w", ours))))
}

func TestTheErrorOfAMembersProvisioning(t *testing.T) {
	final := reconcile.TerminalError(errors.New("no such image"))
	for name, tt := range map[string]struct {
		err        error
		isTerminal bool
	}{
		"terminal":               {fmt.Errorf("creating: %w", final), true},
		"terminal, with another": {errors.Join(final, errOutage), false},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFamily(fakeKube(t), siblingsConfig{})
			member := &widget{ObjectMeta: f.Meta("m")}
			member.OwnerReferences = f.OwnerRef(f.parent)
			f.Add(member)
			_, err := f.siblings.ReconcileMember(t.Context(), member, func(context.Context, *parent, *widget) (reconcile.Result, error) {
				return reconcile.Result{}, tt.err
			}).Result()
			testenv.ErrorContains(t, err, "no such image")
			testenv.Equal(t, "is terminal", tt.isTerminal, errors.Is(err, reconcile.TerminalError(nil)))
		})
	}
}

func TestAPriorityIsKeptAndAsksForNothing(t *testing.T) {
	for name, tt := range map[string]struct {
		isDeleted bool
		stepErr   error
		err       error
		released  bool
	}{
		"provisioning is throttled": {err: errclass.Mark(errOutage, errclass.Throttled)},
		"a step waits":              {isDeleted: true, stepErr: errclass.Mark(errOutage, errclass.InUse)},
		"the steps are done":        {isDeleted: true, released: true},
	} {
		t.Run(name, func(t *testing.T) {
			k, urgent := fakeKube(t), testenv.ResultWithPriority(t)
			w := newWidget(k, "w", ours)
			if tt.isDeleted {
				w = deleted(k, w)
			}
			out := buildAround(k).Around(t.Context(), w, func(ctx context.Context, _ *widget, pass *finalize.Pass) (reconcile.Result, error) {
				result := urgent
				if pass.Deleting() {
					asked, _ := pass.CleanUp(ctx, returns("server", tt.stepErr))
					result.RequeueAfter = asked.RequeueAfter
				}
				return result, tt.err
			})
			result, _ := out.Result()
			testenv.Equal(t, "released, comes back", []bool{tt.released, !tt.released}, []bool{out.Released(), result.RequeueAfter > time.Second})
			result.RequeueAfter = 0
			testenv.Equal(t, "has the priority", true, reflect.DeepEqual(urgent, result))
		})
	}
}

func TestAPauseThatIgnoresClustersCoversTheParents(t *testing.T) {
	k := fakeKube(t)
	checker, err := pause.New(pause.Config{Client: k, APIReader: k, IgnoreCluster: true})
	testenv.Must(t, err)
	isPaused := true
	k.Add(&testkind.Cluster{ObjectMeta: k.Meta("database"), Spec: testkind.Spec{Paused: &isPaused}})
	p := &parent{ObjectMeta: k.Meta("p"), Spec: testkind.Spec{ClusterName: "database"}}
	p.Finalizers = []string{ours}
	k.Add(p)
	siblings := buildSiblings(t, build(k, config{Pause: checker}), siblingsConfig{})
	out := siblings.TeardownFirst(t.Context(), deleted(k, p))
	testenv.Equal(t, "the parent is released: "+out.Message(), true, out.Released())
}
