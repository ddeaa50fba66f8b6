package retry_test

import (
	"errors"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/retry"
)

func TestResultsKeepRequeue(t *testing.T) {
	requeue := reconcile.Result{Requeue: true}                               //nolint:staticcheck // Callers still set it.
	requeueLater := reconcile.Result{Requeue: true, RequeueAfter: time.Hour} //nolint:staticcheck // Callers still set it.
	delay := reconcile.Result{RequeueAfter: time.Minute}
	for name, tt := range map[string]struct {
		added []reconcile.Result
		err   error
		want  reconcile.Result
	}{
		"before a result that is done":  {added: []reconcile.Result{requeue, {}}, want: requeue},
		"before a delay":                {added: []reconcile.Result{requeue, delay}, want: requeue},
		"after a delay":                 {added: []reconcile.Result{delay, requeue}, want: requeue},
		"with a delay it is that delay": {added: []reconcile.Result{requeueLater, delay}, want: delay},
		"an error takes its place":      {added: []reconcile.Result{requeue}, err: errBase},
	} {
		t.Run(name, func(t *testing.T) {
			var results retry.Results
			for _, result := range tt.added {
				results.Add(result, nil)
			}
			results.Add(reconcile.Result{}, tt.err)
			got, err := results.Result()
			testenv.Equal(t, "the result", tt.want, got)
			testenv.Equal(t, "has the error that was added", true, errors.Is(err, tt.err))
		})
	}
}

func TestATerminalErrorCancelsNoOtherRetry(t *testing.T) {
	final, later := reconcile.TerminalError(errors.New("no such image")), reconcile.Result{RequeueAfter: time.Minute}
	merge := func(result reconcile.Result, errs ...error) (err error) {
		var results retry.Results
		results.Add(result, nil)
		for _, err := range errs {
			results.Add(reconcile.Result{}, err)
		}
		_, err = results.Result()
		return err
	}
	alone := func(err error) error {
		_, err = retry.Result(err)
		return err
	}
	for name, tt := range map[string]struct {
		err        error
		isTerminal bool
	}{
		"alone":                       {merge(reconcile.Result{}, final), true},
		"twice":                       {merge(reconcile.Result{}, final, final), true},
		"with another object's error": {merge(reconcile.Result{}, final, errBase), false},
		"with another object's delay": {merge(later, final), false},
		"in a join":                   {alone(errors.Join(errBase, final)), false},
		"around what would be polled": {alone(errclass.Mark(final, errclass.InUse)), true},
	} {
		t.Run(name, func(t *testing.T) {
			testenv.ErrorContains(t, tt.err, "no such image")
			testenv.Equal(t, "is terminal", tt.isTerminal, errors.Is(tt.err, reconcile.TerminalError(nil)))
		})
	}
}

func TestResultsKeepAPriority(t *testing.T) {
	for name, tt := range map[string]struct {
		after time.Duration
		err   error
	}{"of the soonest": {after: time.Second}, "of an error": {err: errBase}} {
		t.Run(name, func(t *testing.T) {
			urgent := testenv.ResultWithPriority(t)
			urgent.RequeueAfter = tt.after
			var results retry.Results
			results.Add(reconcile.Result{RequeueAfter: time.Minute}, nil)
			results.Add(urgent, tt.err)
			got, _ := results.Result()
			testenv.Equal(t, "the result", urgent, got)
		})
	}
}
