package pause_test

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/safedelete/safedelete/pause"
)

func ExampleOf() {
	cluster := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"paused": true}}}
	state := pause.Of(&corev1.ConfigMap{}, cluster)
	fmt.Println(state.CanCleanUp(), state)
	// Output: false the Cluster is paused
}
