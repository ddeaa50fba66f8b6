package finalize_test

import (
	"context"
	"errors"
	"testing"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testenv"
)

func TestTheLogSaysHowToOptIn(t *testing.T) {
	k := fakeKube(t)
	step := finalize.Step{Name: "lease", Delete: func(context.Context) error { return errors.New("status: 404, message: no such machine") }}
	out := build(k, config{}, step).Guard(t.Context(), deleted(k, newWidget(k, "w", ours)))

	testenv.Equal(t, "the message", `step "lease": Unknown (404)`, out.Message())
	_, logged := out.Result()
	testenv.ErrorContains(t, logged, "no such machine", `cloud.GoneIf(cloud.MAAS, err, "404")`)
}
