package survive_test

import (
	"testing"
	"time"

	clocktesting "k8s.io/utils/clock/testing"

	"github.com/safedelete/safedelete/deletetest"
	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testenv"
)

func TestAUsersClockEndsTheCreateWindow(t *testing.T) {
	t.Parallel()
	p := newProvider(t)
	w, token := p.provisioned("w")
	testenv.Must(t, p.cloud.Delete(p.ctx, token))
	p.Remove(w)
	clock := clocktesting.NewFakeClock(p.clock.Now())
	ctx := deletetest.WithClock(t.Context(), clock)

	mustHold(t, p.guard.Guard(ctx, testenv.Live(p.Kube, w)), finalize.ReasonCreateWindow)
	clock.Step(time.Hour)
	mustRelease(t, p.guard.Guard(ctx, testenv.Live(p.Kube, w)))
}
