package finalize_test

import (
	"context"
	"net/http"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testenv"
)

// stubManager has what a Finalizer takes from a manager.
type stubManager struct {
	manager.Manager
	client   client.Client
	reader   client.Reader
	recorder record.EventRecorder
	config   *rest.Config
}

func (m stubManager) GetConfig() *rest.Config { return m.config }

func (m stubManager) GetHTTPClient() *http.Client {
	c, _ := rest.HTTPClientFor(m.config) // Without one, discovery fails, and the test with it.
	return c
}

func (m stubManager) GetClient() client.Client                        { return m.client }
func (m stubManager) GetAPIReader() client.Reader                     { return m.reader }
func (m stubManager) GetEventRecorderFor(string) record.EventRecorder { return m.recorder }

func TestManagerGivesWhatIsNotSet(t *testing.T) {
	// used says which of the manager's parts a held deletion has used.
	type used struct{ Client, APIReader, Recorder bool }
	for name, tt := range map[string]struct {
		set  func(*config, *testenv.Kube)
		want used
	}{
		"nothing":   {func(*config, *testenv.Kube) {}, used{Client: true, APIReader: true, Recorder: true}},
		"Client":    {func(c *config, k *testenv.Kube) { c.Client = k }, used{APIReader: true, Recorder: true}},
		"APIReader": {func(c *config, k *testenv.Kube) { c.APIReader = k }, used{Client: true, Recorder: true}},
		"Recorder":  {func(c *config, _ *testenv.Kube) { c.Recorder = &record.FakeRecorder{} }, used{Client: true, APIReader: true}},
		"EventsRecorder": {
			func(c *config, _ *testenv.Kube) { c.EventsRecorder = &events.FakeRecorder{} }, used{Client: true, APIReader: true},
		},
	} {
		t.Run(name+" is set", func(t *testing.T) {
			k := realKube(t)
			w := deleted(k, newWidget(k, "w", ours))
			writer, writes := counted(k)
			reader, reads := counted(k)
			recorder := record.NewFakeRecorder(9)
			cfg := config{
				Name:       ours,
				Manager:    stubManager{client: writer, reader: reader, recorder: recorder, config: k.Config},
				Conditions: widgetConditions,
				Plan: func(context.Context, *widget) ([]finalize.Step, error) {
					return []finalize.Step{returns("server", errOutage)}, nil
				},
			}
			tt.set(&cfg, k)
			f, err := finalize.New(cfg)
			testenv.Must(t, err)

			requireHeld(t, f.Guard(t.Context(), w), "StepFailed")
			got := used{Client: len(writes.Methods()) > 0, APIReader: len(reads.Methods()) > 0, Recorder: len(recorder.Events) > 0}
			testenv.Equal(t, "what was used", tt.want, got)
		})
	}
}
