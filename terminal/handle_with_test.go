package terminal_test

import (
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/record"

	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/terminal"
)

func TestHandleWith(t *testing.T) {
	events := record.NewFakeRecorder(10)
	h, err := terminal.New(terminal.Config{Recorder: events})
	testenv.Must(t, err)
	obj, failure := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{UID: "uid"}}, ""
	noImage := terminal.Because("NoImage", "it does not exist")
	for _, pass := range []struct {
		name     string
		err      error
		failure  string
		events   int
		rechecks bool
	}{
		{"it becomes terminal", noImage, "NoImage/it does not exist", 1, true},
		{"it stays so", noImage, "NoImage/it does not exist", 1, true},
		{"an outage proves nothing", errors.New("outage"), "NoImage/it does not exist", 1, false},
		{"it heals", nil, "/", 1, false},
		{"it is news again", noImage, "NoImage/it does not exist", 2, true},
	} {
		result, _ := h.HandleWith(obj, func(reason, message string) { failure = reason + "/" + message }, pass.err)
		testenv.Equal(t, pass.name+": the failure", pass.failure, failure)
		testenv.Equal(t, pass.name+": events", pass.events, len(events.Events))
		testenv.Equal(t, pass.name+": a recheck", pass.rechecks, result.RequeueAfter > 0)
	}
	_, err = h.HandleWith(obj, nil, nil)
	testenv.ErrorContains(t, err, "is nil")
}
