package finalize_test

import (
	"context"
	"regexp"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/tools/record"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testenv"
)

const (
	intentKey  = "safedelete/create"
	accountKey = "safedelete/account"
)

var errDenied = errclass.Mark(errOutage, errclass.Denied)

func intentOf(k *testenv.Kube, w *widget) finalize.Intent {
	intent, err := finalize.IntentOf(testenv.Live(k, w))
	testenv.Must(k.T, err)
	return intent
}

func creating(err error) func(context.Context, string) error {
	return func(context.Context, string) error { return err }
}

func TestCreateWindow(t *testing.T) {
	for name, tt := range map[string]struct {
		results      []error // Of creates, two minutes apart.
		step         string
		neverCreated bool
		waits        bool
	}{
		"it worked":              {results: []error{nil}, step: "Server", waits: true},
		"outcome unknown":        {results: []error{errOutage}, step: "server", waits: true},
		"no step has its name":   {results: []error{errOutage}, step: "other", waits: true},
		"refused":                {results: []error{errDenied, errDenied}, step: "server", neverCreated: true},
		"unknown, then refused":  {results: []error{errOutage, errDenied}, step: "server"},
		"refused, then it works": {results: []error{errDenied, nil}, step: "server", waits: true},
	} {
		onBoth(t, name, func(t *testing.T, k *testenv.Kube) {
			f, w := build(k, config{}, returns(tt.step, errGone)), newWidget(k, "w", ours)
			var now time.Duration
			tokens := map[string]bool{}
			for _, result := range tt.results {
				now += 2 * time.Minute
				err := f.Create(later(t, now), testenv.Live(k, w), "server", func(_ context.Context, token string) error {
					testenv.Equal(t, "stored before the call", finalize.Intent{Token: token}, intentOf(k, w))
					tokens[token] = true
					return result
				})
				testenv.Equal(t, "returns the cloud's answer", true, err == result)

				w = testenv.Live(k, w)
				again := f.Create(later(t, now), w, "server", func(context.Context, string) error { t.Error("created again at once"); return nil })
				testenv.Equal(t, "the repeat is a refusal", result == errDenied, errclass.Of(again) == errclass.Denied)
				testenv.Equal(t, "version after the repeat", w.ResourceVersion, testenv.Live(k, w).ResourceVersion)
			}
			testenv.Equal(t, "tokens", 1, len(tokens))
			testenv.Equal(t, "never created", tt.neverCreated, intentOf(k, w).NeverCreated)
			testenv.Equal(t, "absence is trusted", !tt.waits, errclass.IsNotFound(f.ConfirmAbsence(later(t, now), w, "server", errGone)))

			w = deleted(k, w)
			if tt.waits {
				requireHeld(t, f.Guard(later(t, now+50*time.Second), w), "CreateWindow", "not trusted until")
				now += time.Minute
			}
			requireReleased(t, f.Guard(later(t, now), w))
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
			testenv.Must(k.T, build(k, config{}).Create(later(k.T, -time.Hour), w, "server", creating(nil)))
		}, "changed"},
	} {
		t.Run(name, func(t *testing.T) {
			k := realKube(t)
			w := newWidget(k, "w", ours)
			tt.meanwhile(k, w)
			testenv.ErrorContains(t, build(k, config{}).Create(t.Context(), w, "server", creating(nil)), tt.want)
		})
	}
}

func TestCreateThenUpdate(t *testing.T) {
	k := realKube(t)
	f, w := build(k, config{SaveByUpdate: true}), newWidget(k, "w", ours)
	w.Spec.Value = "unsaved"
	for _, resource := range []string{"disk", "server"} {
		testenv.Must(t, f.Create(t.Context(), w, resource, creating(nil)))
	}
	testenv.Must(t, k.Update(t.Context(), w))
	testenv.Equal(t, "value", "unsaved", testenv.Live(k, w).Spec.Value)
	testenv.Contains(t, "the record", testenv.Live(k, w).Annotations[intentKey], "disk", "server")
}

// These literals are what releases have stored. They must be read for good.
func TestStoredFormats(t *testing.T) {
	const stored = `{"version":1,"object":"w","token":"t","resources":{"server":{"started":"2020-01-01T00:00:00Z"}}}`
	for name, tt := range map[string]struct{ key, value, message string }{
		"a record":          {intentKey, stored, ""},
		"a refusal":         {intentKey, `{"version":1,"object":"w","token":"t","resources":{"s":{"refused":{"at":"2020-01-01T00:00:00Z","generation":1,"class":"Denied"}}}}`, ""},
		"an account":        {accountKey, " SHA256:16477688C0E00699C6CFA4497A3612D7 ", ""},
		"cut short":         {intentKey, stored[:40], "a record of version 1"},
		"empty":             {intentKey, "", "a record of version 1"},
		"a later version":   {intentKey, strings.Replace(stored, "1", "2", 1), "a record of version 1"},
		"no time":           {intentKey, strings.Replace(stored, "started", "other", 1), "a time for each"},
		"another's":         {intentKey, strings.Replace(stored, `"w"`, `"original"`, 1), `copied from "original"`},
		"a corrupt account": {accountKey, "blue", "32 hex digits"},
	} {
		t.Run(name, func(t *testing.T) {
			k := fakeKube(t)
			w := newWidget(k, "w", ours)
			k.Annotate(w, tt.key, tt.value)
			f := build(k, config{Account: func(context.Context, *widget) (string, error) { return "Blue ", nil }})
			if out := f.Guard(t.Context(), deleted(k, w)); tt.message == "" {
				requireReleased(t, out)
			} else {
				requireHeld(t, out, "InvalidValue", tt.key, tt.message)
			}
		})
	}
}

func TestAccount(t *testing.T) {
	k, account, switchInStep := realKube(t), "wrong", false
	cfg := config{Recorder: record.NewFakeRecorder(99), Account: func(context.Context, *widget) (string, error) { return account, nil }}
	f, w := build(k, cfg, does("server", func() {
		testenv.Equal(t, "the account that a step runs in", true, switchInStep || account == "green")
		account = "green"
	})), newWidget(k, "w", ours)

	testenv.ErrorContains(t, f.Create(later(t, -2*time.Hour), w, "server", creating(errDenied)), "503")
	account = "blue" // A refusal ties the object to no account.
	testenv.Must(t, f.Create(later(t, -time.Hour), w, "server", creating(nil)))
	w = testenv.Live(k, w)
	testenv.Equal(t, "absence from the same account", errclass.NotFound, errclass.Of(f.ConfirmAbsence(t.Context(), w, "server", errGone)))

	account = "red"
	testenv.Contains(t, "absence from another", errclass.Summary(f.ConfirmAbsence(t.Context(), w, "server", errGone)), "Denied", "another account")
	testenv.ErrorContains(t, f.Create(t.Context(), w, "disk", creating(nil)), "another account")
	w = deleted(k, w)
	requireHeld(t, f.Guard(t.Context(), w), "WrongAccount")

	account, switchInStep = "blue", true
	out := f.Guard(t.Context(), w)
	requireHeld(t, out, "WrongAccount")

	switchInStep = false
	k.Annotate(w, accountKey, regexp.MustCompile(accountKey + `=(\S+)`).FindStringSubmatch(out.Message())[1])
	requireReleased(t, f.Guard(t.Context(), w))
}
