package finalize_test

import (
	"testing"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testcloud"
	"github.com/safedelete/safedelete/internal/testenv"
)

func TestADeletingPassInAUnitTest(t *testing.T) {
	type outcome struct{ CleanedUp, Requeues, Fails bool }
	for name, c := range map[string]struct {
		steps []finalize.Step
		want  outcome
	}{
		"no steps":            {nil, outcome{CleanedUp: true}},
		"a step that is done": {[]finalize.Step{returns("server", testcloud.ErrNotFound)}, outcome{CleanedUp: true}},
		"a step that waits":   {[]finalize.Step{returns("server", testcloud.ErrInUse)}, outcome{Requeues: true}},
		"a step that fails":   {[]finalize.Step{returns("server", testcloud.ErrOutage)}, outcome{Fails: true}},
		"an invalid plan":     {[]finalize.Step{{Name: "server"}}, outcome{Fails: true}},
		"a ready-made step":   {[]finalize.Step{finalize.Independent([]finalize.Step{finalize.AwaitFinalizer("theirs", theirs)})}, outcome{Fails: true}},
	} {
		t.Run(name, func(t *testing.T) {
			pass := finalize.DeletingPass()
			testenv.Equal(t, "deleting, and cleaned up before the call", []bool{true, false}, []bool{pass.Deleting(), pass.CleanedUp()})
			result, err := pass.CleanUp(t.Context(), c.steps...)
			testenv.Equal(t, "the outcome", c.want, outcome{CleanedUp: pass.CleanedUp(), Requeues: result.RequeueAfter > 0, Fails: err != nil})
		})
	}
}
