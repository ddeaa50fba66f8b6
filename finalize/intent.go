package finalize

import (
	"encoding/json"
	"fmt"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/internal/object"
)

// Intent is what [Finalizer.Create] has stored on an object. It is zero for an
// object on which Create has never run.
type Intent struct {
	// Token marks the object's resources as its own. Unlike the UID, it
	// survives clusterctl move.
	Token string
	// NeverCreated reports that the cloud refused every Create. A plan may then
	// be empty, if the object has no resources from elsewhere.
	NeverCreated bool
}

// IntentOf returns the intent of obj, or an error if that is corrupt.
func IntentOf(obj client.Object) (Intent, error) {
	if object.IsNil(obj) {
		return Intent{}, fmt.Errorf("finalize: %w", errNilObject)
	}
	record, err := readIntent(obj)
	if err != nil {
		return Intent{}, refused(reasonInvalidValue, err).published()
	}
	intent := Intent{Token: record.Token, NeverCreated: len(record.Resources) > 0}
	for _, a := range record.Resources {
		intent.NeverCreated = intent.NeverCreated && a.Started.IsZero()
	}
	return intent, nil
}

const intentVersion = 1

// intentRecord is the value of intentAnnotation.
type intentRecord struct {
	Version int `json:"version"`
	// Object is the name that the record was made for. A copy of the manifest
	// under another name must not claim the same resources.
	Object    string             `json:"object"`
	Token     string             `json:"token"`
	Resources map[string]attempt `json:"resources"` // By folded name.
}

type attempt struct {
	// Started is the start of the latest create that may have worked.
	Started time.Time `json:"started,omitzero"`
	Refused refusal   `json:"refused,omitzero"`
}

type refusal struct {
	At         time.Time `json:"at"`
	Generation int64     `json:"generation"`
	Class      string    `json:"class"`
}

func readIntent(obj client.Object) (record intentRecord, err error) {
	text, ok := obj.GetAnnotations()[intentAnnotation]
	if !ok {
		return intentRecord{}, nil
	}
	if json.Unmarshal([]byte(text), &record) != nil || record.Version != intentVersion || record.Token == "" || len(record.Resources) == 0 {
		return intentRecord{}, badValue(intentAnnotation, text, fmt.Sprintf("a record of version %d; restore it, or remove it if nothing was created", intentVersion))
	}
	for _, a := range record.Resources {
		if a.Started.IsZero() && a.Refused.At.IsZero() {
			return intentRecord{}, badValue(intentAnnotation, text, "a time for each resource")
		}
	}
	if record.Object != obj.GetName() {
		return intentRecord{}, fmt.Errorf("the annotation %s was copied from %.253q: remove it", intentAnnotation, record.Object)
	}
	return record, nil
}

// unsettled returns a blocker if a create of the resource is so recent that its absence proves nothing.
func (k *keeper) unsettled(record intentRecord, resource string, now time.Time) (blocker, bool) {
	started := record.Resources[fold(resource)].Started
	until := started.Add(k.createWindow)
	if started.IsZero() || !now.Before(until) {
		return blocker{}, false
	}
	return pending(reasonCreateWindow, fmt.Sprintf("%q was created, or may have been, so its absence is not trusted until %s",
		resource, until.UTC().Format(time.RFC3339))), true
}
