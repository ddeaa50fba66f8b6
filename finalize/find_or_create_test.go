package finalize_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/terminal"
)

func TestFindOrCreate(t *testing.T) {
	const never = time.Duration(0)
	noSecret := apierrors.NewNotFound(schema.GroupResource{Resource: "secrets"}, "credentials")
	for name, tt := range map[string]struct {
		createdAgo        time.Duration
		id                string
		lookup, createErr error

		want     string
		class    errclass.Class
		creates  bool
		terminal string
	}{
		"it is there":                  {createdAgo: time.Second, want: "found"},
		"there has never been one":     {createdAgo: never, lookup: errGone, want: "created", creates: true},
		"the create fails":             {lookup: errGone, createErr: errDenied, class: errclass.Denied, creates: true},
		"the lookup fails":             {lookup: errDenied, class: errclass.Denied},
		"a Secret is missing":          {lookup: noSecret, class: errclass.NotFound},
		"a recent create may yet show": {createdAgo: time.Second, lookup: errGone, class: errclass.InUse},
		"even with an ID":              {createdAgo: time.Second, id: "i-1", lookup: errGone, class: errclass.InUse},
		"an old create never showed":   {createdAgo: time.Hour, lookup: errGone, want: "created", creates: true},
		"it was provisioned and is gone": {createdAgo: time.Hour, id: "i-1", lookup: errGone, class: errclass.NotFound,
			terminal: "True InstanceNotFound: instance i-1 was provisioned and is gone: NotFound"},
	} {
		onBoth(t, name, func(t *testing.T, k *testenv.Kube) {
			f, w := build(k, config{}), newWidget(k, "w", ours)
			if tt.createdAgo != never {
				testenv.Must(t, f.Create(later(t, 0), w, "server", creating(nil)))
			}
			created := false
			got, err := finalize.FindOrCreate(later(t, tt.createdAgo), f, testenv.Live(k, w), finalize.Resource[string]{
				Name: "server", ID: tt.id,
				Find: func(_ context.Context, token string) (string, error) {
					testenv.Equal(t, "the token of the lookup", intentOf(k, w).Token, token)
					return "found", tt.lookup
				},
				Create: func(_ context.Context, token string) (string, error) {
					testenv.Equal(t, "what is stored before the create", finalize.Intent{Token: token}, intentOf(k, w))
					created = true
					return "created", tt.createErr
				},
			})
			testenv.Equal(t, "the resource", tt.want, got)
			testenv.Equal(t, fmt.Sprint("failed, with ", err), tt.want == "", err != nil)
			testenv.Equal(t, "the class", tt.class, errclass.Of(err))
			testenv.Equal(t, "created", tt.creates, created)

			handler, handlerErr := terminal.New(terminal.Config{})
			testenv.Must(t, handlerErr)
			_, _ = handler.Handle(w, &w.Status.Conditions, err)
			testenv.Equal(t, "the Terminal condition", tt.terminal, condition(w.Status.Conditions, terminal.ConditionTerminal))
		})
	}
}

func TestFindOrCreateNeedsBothFunctions(t *testing.T) {
	k := fakeKube(t)
	fails := func(context.Context, string) (string, error) { return "", errors.New("it was called") }
	for _, resource := range []finalize.Resource[string]{{Name: "server", Find: fails}, {Name: "server", Create: fails}} {
		_, err := finalize.FindOrCreate(t.Context(), build(k, config{}), &widget{}, resource)
		testenv.ErrorContains(t, err, "Find and Create")
	}
}

func TestADeniedCreateMayHaveMadeSomething(t *testing.T) {
	for _, singleRequest := range []bool{false, true} {
		onBoth(t, fmt.Sprint("SingleRequest ", singleRequest), func(t *testing.T, k *testenv.Kube) {
			f, w := build(k, config{}, returns("server", errGone)), newWidget(k, "w", ours)
			_, err := finalize.FindOrCreate(t.Context(), f, w, finalize.Resource[string]{
				Name: "server", SingleRequest: singleRequest,
				Find:   func(context.Context, string) (string, error) { return "", errGone },
				Create: func(context.Context, string) (string, error) { return "", errDenied },
			})
			testenv.Equal(t, "the class", errclass.Denied, errclass.Of(err))
			testenv.Equal(t, "never created", singleRequest, intentOf(k, w).NeverCreated)
			testenv.Equal(t, "released at once", singleRequest, f.Guard(t.Context(), deleted(k, w)).Released())
		})
	}
}
