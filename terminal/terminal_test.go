package terminal_test

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/internal/testkind"
	"github.com/safedelete/safedelete/terminal"
)

var (
	errOutage = errclass.Mark(errors.New("503"), errclass.Transient)
	errGone   = errclass.Verdict{Class: errclass.NotFound, Code: "NoServer"}.Mark(errors.New("request 17"))
	errImage  = terminal.Because("BadImage", "100% wrong")
)

func handler(t *testing.T, cfg terminal.Config) *terminal.Handler {
	h, err := terminal.New(cfg)
	testenv.Must(t, err)
	return h
}

func TestHandle(t *testing.T) {
	stuck := []string{"Terminal=True BadImage", "Ready=False BadImage", "Booted=False BadImage"}
	for name, tt := range map[string]struct {
		cfg     terminal.Config
		between func(*testkind.Widget) // Runs between a terminal pass and the one under test.
		err     error
		want    []string
		events  int
		recheck time.Duration
		wantErr bool
	}{
		"a repeat is quiet": {err: fmt.Errorf("x: %w", errImage), want: stuck, events: 1, recheck: 10 * time.Minute},
		"so is one from a stale cache": {
			between: func(w *testkind.Widget) { w.Status.Conditions = nil },
			err:     errImage, want: stuck, events: 1, recheck: 10 * time.Minute,
		},
		"own recheck":               {cfg: terminal.Config{Recheck: time.Hour}, err: errImage, want: stuck, events: 1, recheck: time.Hour},
		"no recheck":                {cfg: terminal.Config{Recheck: -1}, err: errImage, want: stuck, events: 1},
		"success heals":             {events: 1},
		"an outage does not heal":   {err: errOutage, want: stuck, events: 1, wantErr: true},
		"a spec change heals":       {between: func(w *testkind.Widget) { w.Generation++ }, err: errOutage, events: 1, wantErr: true},
		"joined errors are retried": {err: errors.Join(errOutage, errImage), want: stuck, events: 1, wantErr: true},
		"deletion is retried": {
			between: func(w *testkind.Widget) { w.DeletionTimestamp = &metav1.Time{} },
			err:     errImage, want: stuck, events: 1, wantErr: true,
		},
		"a new reason is a transition": {
			err: terminal.Error("Other", nil), events: 2, recheck: 10 * time.Minute,
			want: []string{"Terminal=True Other", "Ready=False Other", "Booted=False Other"},
		},
		"the caller's Ready survives": {
			between: func(w *testkind.Widget) {
				meta.SetStatusCondition(&w.Status.Conditions, metav1.Condition{Type: "Ready", Status: "True", Reason: "Up"})
			},
			want: []string{"Ready=True Up"}, events: 1,
		},
	} {
		t.Run(name, func(t *testing.T) {
			recorder := record.NewFakeRecorder(9)
			tt.cfg.Recorder, tt.cfg.AlsoFalse = recorder, []string{"Booted"}
			h, w := handler(t, tt.cfg), &testkind.Widget{ObjectMeta: metav1.ObjectMeta{Generation: 3, UID: "u"}}
			_, err := h.Handle(w, &w.Status.Conditions, errImage)
			testenv.Must(t, err)
			testenv.Equal(t, "observedGeneration", 3, meta.FindStatusCondition(w.Status.Conditions, "Ready").ObservedGeneration)
			if tt.between != nil {
				tt.between(w)
			}

			result, err := h.Handle(w, &w.Status.Conditions, tt.err)
			var got []string
			for _, c := range w.Status.Conditions {
				got = append(got, fmt.Sprintf("%s=%s %s", c.Type, c.Status, c.Reason))
			}
			testenv.Equal(t, "conditions", tt.want, got)
			testenv.Equal(t, "events", tt.events, len(recorder.Events))
			testenv.Equal(t, "first event", "Warning BadImage 100% wrong", <-recorder.Events)
			testenv.Equal(t, "error", tt.wantErr, err != nil)
			if got := result.RequeueAfter; got < tt.recheck || got > tt.recheck+tt.recheck/10 {
				t.Errorf("recheck is %v, want about %v", got, tt.recheck)
			}
		})
	}
}

func TestMessage(t *testing.T) {
	leaky := &url.Error{Op: "Get", URL: "https://h/?token=secret", Err: errors.New("odd")}
	for name, tt := range map[string]struct {
		cause error
		want  string
	}{
		"text that is marked":    {errclass.Explain(leaky, "100%d wrong"), "100%d wrong"},
		"an SDK's error":         {errGone, "NotFound (NoServer)"},
		"both":                   {errclass.Explain(errGone, "image x"), "image x: NotFound (NoServer)"},
		"other text is left out": {fmt.Errorf("image x: %w", leaky), "it failed; the controller's log has the error"},
		"cut to fit":             {errclass.Explain(leaky, strings.Repeat("é", 40_000)), strings.Repeat("é", 126) + "..."},
	} {
		t.Run(name, func(t *testing.T) {
			recorder := events.NewFakeRecorder(9)
			h, w := handler(t, terminal.Config{EventsRecorder: recorder}), &testkind.Widget{}
			for _, cause := range []error{tt.cause, errors.New("other words, next pass")} {
				_, err := h.Handle(w, &w.Status.Conditions, terminal.Error("Bad", cause))
				testenv.Must(t, err)
			}
			testenv.Equal(t, "message", tt.want, meta.FindStatusCondition(w.Status.Conditions, "Ready").Message)
			testenv.Equal(t, "event", "Warning Bad "+tt.want, <-recorder.Events)
			testenv.Must(t, validation.ValidateConditions(w.Status.Conditions, nil).ToAggregate())
		})
	}
}

func TestNeedsCreate(t *testing.T) {
	noSecret := apierrors.NewNotFound(schema.GroupResource{Resource: "secrets"}, "creds")
	for name, tt := range map[string]struct {
		id                      string
		lookup                  error
		create, fails, terminal bool
	}{
		"found":                     {id: "i-1"},
		"not created yet":           {lookup: errGone, create: true},
		"provisioned and gone":      {id: "i-1", lookup: errGone, terminal: true},
		"outage":                    {lookup: errOutage, fails: true},
		"a missing Secret":          {id: "i-1", lookup: noSecret, fails: true},
		"a missing Secret, with no": {lookup: noSecret, fails: true},
	} {
		t.Run(name, func(t *testing.T) {
			h, w := handler(t, terminal.Config{}), &testkind.Widget{}
			create, err := h.NeedsCreate(tt.id, tt.lookup)
			_, err = h.Handle(w, &w.Status.Conditions, err)
			testenv.Equal(t, "create, fails, terminal", []bool{tt.create, tt.fails, tt.terminal},
				[]bool{create, err != nil, meta.IsStatusConditionFalse(w.Status.Conditions, "Ready")})
		})
	}
}

func TestBadInput(t *testing.T) {
	h, w := handler(t, terminal.Config{}), &testkind.Widget{}
	for _, reason := range []string{"", "not found", "9Lives", strings.Repeat("A", 2000)} {
		_, err := h.Handle(w, &w.Status.Conditions, terminal.Error(reason, errOutage))
		testenv.ErrorContains(t, err, "condition.reason", "503")
		testenv.Equal(t, "conditions", nil, w.Status.Conditions)
	}
	_, err := h.Handle((*testkind.Widget)(nil), &w.Status.Conditions, errImage)
	testenv.ErrorContains(t, err, "nil")
	_, err = h.Handle(w, nil, errImage)
	testenv.ErrorContains(t, err, "nil")
	for want, cfg := range map[string]terminal.Config{
		"Recheck is 10ns": {Recheck: 10}, "negative": {Poll: -1}, "condition.type": {AlsoFalse: []string{"Not Valid"}}, "Terminal": {AlsoFalse: []string{"Terminal"}},
	} {
		_, err := terminal.New(cfg)
		testenv.ErrorContains(t, err, want)
	}
}

func TestControllerRuntimesTerminalErrorCancelsNoRetry(t *testing.T) {
	final := reconcile.TerminalError(errors.New("no such flavor"))
	for name, tt := range map[string]struct {
		err       error
		isDeleted bool
		want      string
	}{
		"alone":                        {err: final, want: "stops"},
		"with an outage":               {err: errors.Join(final, errOutage), want: "is retried"},
		"with a state and an outage":   {err: errors.Join(errImage, final, errOutage), want: "is retried"},
		"with a state":                 {err: errors.Join(errImage, final), want: "is rechecked"},
		"on an object that is deleted": {err: final, isDeleted: true, want: "is retried"},
	} {
		t.Run(name, func(t *testing.T) {
			w := &testkind.Widget{}
			if tt.isDeleted {
				w.DeletionTimestamp = &metav1.Time{Time: time.Now()}
			}
			result, err := handler(t, terminal.Config{}).Handle(w, &w.Status.Conditions, tt.err)
			got := map[string]bool{
				"stops":        errors.Is(err, reconcile.TerminalError(nil)),
				"is retried":   err != nil && !errors.Is(err, reconcile.TerminalError(nil)),
				"is rechecked": result.RequeueAfter > 0,
			}
			testenv.Equal(t, tt.want, true, got[tt.want])
		})
	}
}
