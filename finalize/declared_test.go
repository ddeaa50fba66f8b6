package finalize_test

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/terminal"
)

const (
	createKey  = "safedelete/create"
	accountKey = "safedelete/account"
)

var errDenied = errclass.Mark(errOutage, errclass.Denied)

type thing = finalize.Description

// scripted is a sort of resource whose functions answer as a test has set them to.
type scripted struct {
	*finalize.Declared[*widget, thing]
	f *finalize.Finalizer[*widget]
	// exists makes Find return the object's resource, unless lookup is set.
	exists            bool
	lookup, createErr error
	idInSpec          string
	creates           int
}

func declare(k *testenv.Kube, cfg config) *scripted {
	k.T.Helper()
	s := &scripted{}
	if cfg.Plan == nil {
		cfg.Plan = func(context.Context, *widget) ([]finalize.Step, error) { return []finalize.Step{s.Step()}, nil }
	}
	s.f = build(k, cfg)
	var err error
	s.Declared, err = finalize.Declare(s.f, s.resource(k))
	testenv.Must(k.T, err)
	return s
}

func (s *scripted) resource(k *testenv.Kube) finalize.Resource[*widget, thing] {
	return finalize.Resource[*widget, thing]{
		Name: "Server",
		Want: func(context.Context, *widget) ([]finalize.Entry, error) {
			return []finalize.Entry{{ID: s.idInSpec}}, nil
		},
		Describe: func(found thing) thing { return found },
		Find: func(_ context.Context, _ *widget, entry finalize.Entry) ([]thing, error) {
			if !s.exists {
				return nil, s.lookup
			}
			return []thing{{ID: "i-1", Token: entry.Token}}, s.lookup
		},
		Create: func(_ context.Context, w *widget, entry finalize.Entry) (thing, error) {
			s.creates++
			testenv.Contains(k.T, "the record during the create", testenv.Live(k, w).Annotations[finalize.AnnotationRecord], `"token":"`+entry.Token+`"`, `"state":"pending"`)
			return thing{ID: "i-1", Token: entry.Token}, s.createErr
		},
		Delete: func(context.Context, *widget, thing) error { s.exists = false; return nil },
	}
}

// guarded returns a new widget that Guard lets proceed.
func (s *scripted) guarded(k *testenv.Kube) *widget {
	k.T.Helper()
	w := newWidget(k, "w")
	testenv.Eventually(k.T, "Guard proceeds", true, func() bool { return s.f.Guard(k.T.Context(), testenv.Live(k, w)).Proceed() })
	return testenv.Live(k, w)
}

func (s *scripted) ensure(ctx context.Context, k *testenv.Kube, w *widget) error {
	_, err := s.Ensure(ctx, testenv.Live(k, w))
	return err
}

func TestEnsure(t *testing.T) {
	const never = time.Duration(0)
	noSecret := apierrors.NewNotFound(schema.GroupResource{Resource: "secrets"}, "credentials")
	for name, tt := range map[string]struct {
		createdAgo        time.Duration
		id                string
		exists            bool
		lookup, createErr error

		class    errclass.Class
		works    bool
		creates  int
		terminal string
	}{
		"it is there":                  {createdAgo: time.Second, exists: true, works: true},
		"there has never been one":     {createdAgo: never, works: true, creates: 1},
		"a NotFound is none":           {lookup: errGone, works: true, creates: 1},
		"the create fails":             {createErr: errDenied, class: errclass.Denied, creates: 1},
		"the lookup fails":             {lookup: errDenied, class: errclass.Denied},
		"a Secret is missing":          {lookup: noSecret, class: errclass.NotFound},
		"a recent create may yet show": {createdAgo: time.Second, class: errclass.InUse},
		"even with an ID":              {createdAgo: time.Second, id: "i-1", class: errclass.InUse},
		"an old create never showed":   {createdAgo: 2 * time.Minute, works: true, creates: 1},
		"Running, with no Await":       {createErr: finalize.Running("op"), class: errclass.Invalid, creates: 1},
		"it was provisioned and is gone": {createdAgo: 2 * time.Minute, id: "i-1", class: errclass.NotFound,
			terminal: "True InstanceNotFound: instance i-1 was provisioned and is gone: NotFound"},
	} {
		onBoth(t, name, func(t *testing.T, k *testenv.Kube) {
			s := declare(k, config{})
			w := s.guarded(k)
			if tt.createdAgo != never {
				testenv.Must(t, s.ensure(later(t, 0), k, w))
			}
			s.idInSpec, s.exists, s.lookup, s.createErr, s.creates = tt.id, tt.exists, tt.lookup, tt.createErr, 0

			got, err := s.Ensure(later(t, tt.createdAgo), testenv.Live(k, w))
			testenv.Equal(t, fmt.Sprint("has a resource, with ", err), []bool{tt.works, tt.works}, []bool{len(got) == 1, err == nil})
			testenv.Equal(t, "the class", tt.class, errclass.Of(err))
			testenv.Equal(t, "creates", tt.creates, s.creates)

			handler, handlerErr := terminal.New(terminal.Config{})
			testenv.Must(t, handlerErr)
			_, _ = handler.Handle(w, &w.Status.Conditions, err)
			testenv.Equal(t, "the Terminal condition", tt.terminal, condition(w.Status.Conditions, terminal.ConditionTerminal))
		})
	}
}

func TestCreateWindow(t *testing.T) {
	for name, tt := range map[string]struct {
		results   []error // Of creates, ten minutes apart.
		otherStep bool
		holdsFor  time.Duration
	}{
		"it worked":              {results: []error{nil}, holdsFor: time.Minute},
		"outcome unknown":        {results: []error{errOutage}, holdsFor: time.Minute},
		"no known end":           {results: []error{context.DeadlineExceeded}, holdsFor: 5 * time.Minute},
		"the plan lacks it":      {results: []error{errOutage}, otherStep: true, holdsFor: time.Minute},
		"refused":                {results: []error{errDenied, errDenied}},
		"unknown, then refused":  {results: []error{errOutage, errDenied}},
		"refused, then it works": {results: []error{errDenied, nil}, holdsFor: time.Minute},
	} {
		onBoth(t, name, func(t *testing.T, k *testenv.Kube) {
			cfg := config{}
			if tt.otherStep {
				cfg.Plan = func(context.Context, *widget) ([]finalize.Step, error) {
					return []finalize.Step{returns("other", nil)}, nil
				}
			}
			s := declare(k, cfg)
			w := s.guarded(k)
			var now time.Duration
			for i, result := range tt.results {
				now += 10 * time.Minute
				s.createErr = result
				testenv.Equal(t, "returns the cloud's answer", true, errors.Is(s.ensure(later(t, now), k, w), result))

				w = testenv.Live(k, w)
				again := s.ensure(later(t, now), k, w)
				testenv.Equal(t, "creates", i+1, s.creates)
				testenv.Equal(t, "the repeat is a refusal", errors.Is(result, errDenied), errclass.Of(again) == errclass.Denied)
				testenv.Equal(t, "version after the repeat", w.ResourceVersion, testenv.Live(k, w).ResourceVersion)
			}

			w = deleted(k, w)
			if tt.holdsFor > 0 {
				requireHeld(t, s.f.Guard(later(t, now+tt.holdsFor-10*time.Second), w), "CreateWindow", "not trusted until")
			}
			requireReleased(t, s.f.Guard(later(t, now+tt.holdsFor), w))
		})
	}
}

func TestEnsureOfMoreResourcesThanTheBurst(t *testing.T) {
	k, clock := realKube(t), testenv.NewClock()
	quota := rate.NewLimiter(1, 3)
	call := func() error {
		if !quota.AllowN(clock.Now(), 1) {
			return errclass.Mark(errOutage, errclass.Throttled)
		}
		return nil
	}
	var want []thing
	made := map[string][]thing{}
	s := declare(k, config{})
	disks := s.resource(k)
	disks.Name = "disk"
	disks.Want = func(context.Context, *widget) ([]finalize.Entry, error) {
		return []finalize.Entry{{Key: "a"}, {Key: "b"}, {Key: "c"}, {Key: "d"}, {Key: "e"}, {Key: "f"}}, nil
	}
	disks.Find = func(_ context.Context, _ *widget, entry finalize.Entry) ([]thing, error) {
		return made[entry.Key], call()
	}
	disks.Create = func(_ context.Context, _ *widget, entry finalize.Entry) (thing, error) {
		if err := call(); err != nil {
			return thing{}, err
		}
		disk := thing{ID: entry.Key, Token: entry.Token}
		made[entry.Key], want = append(made[entry.Key], disk), append(want, disk)
		return disk, nil
	}
	declared, err := finalize.Declare(s.f, disks)
	testenv.Must(t, err)
	w := s.guarded(k)

	var got []thing
	for range 12 {
		if got, err = declared.Ensure(clock.Context(t.Context()), testenv.Live(k, w)); err == nil {
			break
		}
		clock.Sleep(2 * time.Minute)
	}
	testenv.Must(t, err)
	testenv.Equal(t, "the disks, in the order of Want", want, got)
}

func TestWindowsRunSideBySideAfterARestart(t *testing.T) {
	k := realKube(t)
	start := func() (*scripted, *finalize.Declared[*widget, thing]) {
		var s *scripted
		var disks *finalize.Declared[*widget, thing]
		s = declare(k, config{Plan: func(context.Context, *widget) ([]finalize.Step, error) {
			return []finalize.Step{s.Step(), disks.Step()}, nil
		}})
		disk := s.resource(k)
		disk.Name = "disk"
		disks, err := finalize.Declare(s.f, disk)
		testenv.Must(t, err)
		return s, disks
	}
	s, disks := start()
	w := s.guarded(k)
	testenv.Must(t, s.ensure(t.Context(), k, w))
	_, err := disks.Ensure(t.Context(), testenv.Live(k, w))
	testenv.Must(t, err)

	s, _ = start()
	w = deleted(k, w)
	requireHeld(t, s.f.Guard(t.Context(), w), "CreateWindow", "not trusted until")
	requireReleased(t, s.f.Guard(later(t, time.Minute), w))
}

func TestNoLookFollowsAThrottledCreate(t *testing.T) {
	k := realKube(t)
	s := declare(k, config{})
	w := s.guarded(k)
	s.createErr = errclass.Mark(errOutage, errclass.Throttled)
	testenv.Equal(t, "the create", errclass.Throttled, errclass.Of(s.ensure(t.Context(), k, w)))

	s.lookup = errDenied
	testenv.ErrorContains(t, s.ensure(later(t, 50*time.Second), k, w), "not trusted until")
	testenv.Equal(t, "after the window", errclass.Denied, errclass.Of(s.ensure(later(t, time.Minute), k, w)))
}

func TestALastingFailureOfEnsureIsRepeatedWithNoCall(t *testing.T) {
	for name, tt := range map[string]struct {
		failure error
		after   time.Duration
		edit    func(*widget)
		repeats bool
	}{
		"a denial":               {failure: errDenied, after: 14 * time.Second, repeats: true},
		"a name that is taken":   {failure: errclass.Mark(errOutage, errclass.AlreadyExists), repeats: true},
		"a quarter window later": {failure: errDenied, after: 16 * time.Second},
		"with another token":     {failure: errDenied, edit: func(w *widget) { w.Annotations[finalize.AnnotationToken] = "3f2a7c1e-5b8d-4e6f-9a0b-1c2d3e4f5a6b" }},
		"with another spec":      {failure: errDenied, edit: func(w *widget) { w.Spec.Value = "edited" }},
		"an outage":              {failure: errOutage},
		"a denial by Kubernetes": {failure: apierrors.NewForbidden(schema.GroupResource{Resource: "secrets"}, "credentials", errOutage)},
	} {
		t.Run(name, func(t *testing.T) {
			k := realKube(t)
			s := declare(k, config{})
			w := s.guarded(k)
			s.lookup = tt.failure
			testenv.Equal(t, "the first fails", true, errors.Is(s.ensure(t.Context(), k, w), tt.failure))

			s.lookup, s.exists = nil, true
			if tt.edit != nil {
				tt.edit(w)
				testenv.Must(t, k.Update(t.Context(), w))
				testenv.Eventually(t, "Guard proceeds", true, func() bool { return s.f.Guard(t.Context(), testenv.Live(k, w)).Proceed() })
			}
			err := s.ensure(later(t, tt.after), k, w)
			testenv.Equal(t, fmt.Sprint("is repeated, and works, with ", err), []bool{tt.repeats, !tt.repeats}, []bool{errors.Is(err, tt.failure), err == nil})
		})
	}
}

func TestCreateIsNotCalled(t *testing.T) {
	for name, tt := range map[string]struct {
		meanwhile func(*testenv.Kube, *widget)
		want      string
	}{
		"deleting":     {func(k *testenv.Kube, w *widget) { k.Remove(w) }, "changed"},
		"gone":         {func(k *testenv.Kube, w *widget) { k.Merge(w, stripIt); k.Remove(w) }, "changed"},
		"moving":       {func(k *testenv.Kube, w *widget) { k.Annotate(w, moving, "") }, "clusterctl move"},
		"no finalizer": {func(k *testenv.Kube, w *widget) { k.Merge(w, stripIt) }, "call Guard first"},
		"an attempt that the cache lacks": {func(k *testenv.Kube, w *widget) {
			testenv.Must(k.T, declare(k, config{}).ensure(later(k.T, -2*time.Hour), k, w))
		}, "changed"},
	} {
		t.Run(name, func(t *testing.T) {
			k := realKube(t)
			s := declare(k, config{})
			w := s.guarded(k)
			tt.meanwhile(k, w)
			_, err := s.Ensure(t.Context(), w)
			testenv.ErrorContains(t, err, tt.want)
			testenv.Equal(t, "creates", 0, s.creates)
		})
	}
}

func TestEnsureThenUpdate(t *testing.T) {
	k := realKube(t)
	s := declare(k, config{SaveByUpdate: true})
	w := s.guarded(k)
	w.Spec.Value = "unsaved"
	_, err := s.Ensure(t.Context(), w)
	testenv.Must(t, errors.Join(err, k.Update(t.Context(), w)))
	testenv.Equal(t, "value", "unsaved", testenv.Live(k, w).Spec.Value)
	testenv.Contains(t, "the record", testenv.Live(k, w).Annotations[finalize.AnnotationRecord], `"id":"i-1"`)
}

func TestBadDeclarations(t *testing.T) {
	k := fakeKube(t)
	for want, change := range map[string]func(*finalize.Resource[*widget, thing]){
		"needs Find, Describe, Create and Delete": func(r *finalize.Resource[*widget, thing]) { r.Delete = nil },
		"is empty":         func(r *finalize.Resource[*widget, thing]) { r.Name = " " },
		"declared already": func(r *finalize.Resource[*widget, thing]) { r.Name = " SERVER" },
	} {
		s := declare(k, config{})
		resource := s.resource(k)
		change(&resource)
		_, err := finalize.Declare(s.f, resource)
		testenv.ErrorContains(t, err, want)
	}

	other := build(k, config{}, declare(k, config{}).Step())
	requireHeld(t, other.Guard(t.Context(), deleted(k, newWidget(k, "w", ours))), "InvalidPlan", "another Finalizer")
}

// These literals are what releases have stored. They must be read for good.
func TestStoredFormats(t *testing.T) {
	const (
		stored = `{"version":1,"object":"w","token":"t","resources":{"server":{"started":"2020-01-01T00:00:00Z"}}}`
		record = `{"version":3,"object":{"kind":"Widget.test.example.com","namespace":"ns","name":"w"},"token":"t"}`
	)
	for name, tt := range map[string]struct{ key, value, message string }{
		"a record":          {createKey, stored, ""},
		"a refusal":         {createKey, `{"version":1,"object":"w","token":"t","resources":{"s":{"refused":{"at":"2020-01-01T00:00:00Z","generation":1,"class":"Denied"}}}}`, ""},
		"an account":        {accountKey, " SHA256:16477688C0E00699C6CFA4497A3612D7 ", ""},
		"cut short":         {createKey, stored[:40], "a record of version 1"},
		"empty":             {createKey, "", "a record of version 1"},
		"a later version":   {createKey, strings.Replace(stored, "1", "2", 1), "a record of version 1"},
		"no time":           {createKey, strings.Replace(stored, "started", "other", 1), "a time for each"},
		"another's":         {createKey, strings.Replace(stored, `"w"`, `"original"`, 1), `"ns/original"`},
		"a corrupt account": {accountKey, "blue", "32 hex digits"},

		"format 3":            {finalize.AnnotationRecord, record, ""},
		"3, reset":            {finalize.AnnotationRecord, " None", ""},
		"3, cut short":        {finalize.AnnotationRecord, record[:40], "not a whole record"},
		"3, a later version":  {finalize.AnnotationRecord, strings.Replace(record, "3", "4", 1), "it has version 4"},
		"3, oversized":        {finalize.AnnotationRecord, record + strings.Repeat(" ", 200<<10), "bytes, and may have"},
		"3, with no token":    {finalize.AnnotationRecord, strings.Replace(record, `"t"`, `""`, 1), "lacks the token"},
		"a token with spaces": {finalize.AnnotationToken, "a b", "an ownership token"},
	} {
		t.Run(name, func(t *testing.T) {
			k := fakeKube(t)
			w := newWidget(k, "w", ours)
			k.Annotate(w, tt.key, tt.value)
			f := build(k, config{Account: func(context.Context, *widget) (string, error) { return "Blue ", nil }})
			if out := f.Guard(t.Context(), deleted(k, w)); tt.message == "" {
				requireReleased(t, out)
			} else {
				requireHeld(t, out, "InvalidValue", tt.message)
				testenv.Equal(t, "the annotation afterwards", tt.value, testenv.Live(k, w).Annotations[tt.key])
			}
		})
	}
}

func TestAccount(t *testing.T) {
	k, account, switchInStep := realKube(t), "wrong", false
	var s *scripted
	s = declare(k, config{
		Account: func(context.Context, *widget) (string, error) { return account, nil },
		Plan: func(context.Context, *widget) ([]finalize.Step, error) {
			return []finalize.Step{s.Step(), does("address", func() {
				testenv.Equal(t, "the account that a step runs in", true, switchInStep || account == "green")
				account = "green"
			})}, nil
		},
	})
	w := s.guarded(k)

	s.createErr = errDenied
	testenv.ErrorContains(t, s.ensure(later(t, -2*time.Hour), k, w), "503")
	account, s.createErr = "blue", nil // A refusal ties the object to no account.
	testenv.Must(t, s.ensure(later(t, -time.Hour), k, w))

	account = "red"
	testenv.Contains(t, "absence from another", errclass.Summary(s.ensure(t.Context(), k, w)), "Denied", "another account")
	testenv.Equal(t, "creates", 2, s.creates)
	w = deleted(k, w)
	requireHeld(t, s.f.Guard(t.Context(), w), "WrongAccount")

	account, switchInStep = "blue", true
	out := s.f.Guard(t.Context(), w)
	requireHeld(t, out, "WrongAccount")

	switchInStep = false
	k.Annotate(w, accountKey, regexp.MustCompile(accountKey + `=(\S+)`).FindStringSubmatch(out.Message())[1])
	requireReleased(t, s.f.Guard(t.Context(), w))
}

func TestFunctionsThatComeInAPass(t *testing.T) {
	onBoth(t, "around", func(t *testing.T, k *testenv.Kube) {
		f, err := finalize.NewAround(config{Name: ours, Client: k, APIReader: k, SamePass: true})
		testenv.Must(t, err)
		bare, err := finalize.Declare(f, finalize.Resource[*widget, thing]{Name: "server"})
		testenv.Must(t, err)
		cloud, w, clock := &scripted{}, newWidget(k, "w"), testenv.NewClock()
		whole := bare.With(cloud.resource(k))
		pass := func(servers *finalize.Declared[*widget, thing], steps ...finalize.Step) finalize.Outcome {
			clock.Sleep(time.Minute)
			return f.Around(clock.Context(t.Context()), testenv.Live(k, w), func(ctx context.Context, w *widget, pass *finalize.Pass) (reconcile.Result, error) {
				if pass.Deleting() {
					return pass.CleanUp(ctx, steps...)
				}
				_, err := servers.Ensure(ctx, w)
				return reconcile.Result{}, err
			})
		}
		_, err = pass(bare).Result()
		testenv.ErrorContains(t, err, "Declared.With")
		_, err = pass(whole).Result()
		testenv.Must(t, err)
		testenv.Equal(t, "the creates", 1, cloud.creates)

		cloud.exists = true
		k.Remove(w)
		requireHeld(t, pass(nil), finalize.ReasonInvalidPlan, "Declared.With")
		requireHeld(t, pass(nil, bare.Step()), finalize.ReasonInvalidPlan, "Declared.With")
		requireReleased(t, pass(nil, whole.Step()))
		testenv.Equal(t, "the server exists", false, cloud.exists)
	})
}

func TestWhichFailedCreatesHoldADeletion(t *testing.T) {
	invalid := errclass.Mark(errors.New("the range is taken"), errclass.Invalid)
	for name, c := range map[string]struct {
		createErr, lookup error
		reason            string
	}{
		"invalid":                       {invalid, nil, finalize.ReasonCreateWindow},
		"invalid, and the lookup fails": {invalid, errors.New("strange"), finalize.ReasonStepFailed},
		"never sent":                    {finalize.NotSent(errors.New("no such template")), nil, finalize.ReasonDeletionCompleted},
	} {
		onBoth(t, name, func(t *testing.T, k *testenv.Kube) {
			s := declare(k, config{})
			w := s.guarded(k)
			s.createErr = c.createErr
			_, err := s.Ensure(t.Context(), w)
			testenv.ErrorContains(t, err, c.createErr.Error())
			restarted := declare(k, config{})
			restarted.lookup = c.lookup
			testenv.Equal(t, "the reason", c.reason, restarted.f.Guard(t.Context(), deleted(k, w)).Reason())
		})
	}
}

func TestACreateMaySaveTheObject(t *testing.T) {
	k := realKube(t)
	s := declare(k, config{Conditions: widgetConditions})
	w := s.guarded(k)
	before := condition(w.Status.Conditions, finalize.ConditionRecordsCopied)
	var during string
	_, err := s.With(finalize.Resource[*widget, thing]{Create: func(_ context.Context, w *widget, entry finalize.Entry) (thing, error) {
		during = condition(w.Status.Conditions, finalize.ConditionRecordsCopied)
		return thing{ID: "i-1", Token: entry.Token}, nil
	}}).Ensure(t.Context(), w)
	testenv.Must(t, err)
	testenv.Equal(t, "the backup in memory during the create", before, during)
	testenv.Contains(t, "the backup afterwards", condition(w.Status.Conditions, finalize.ConditionRecordsCopied), `"id":"i-1"`)
}
