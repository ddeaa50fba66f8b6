package harness

import (
	"regexp"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/internal/testenv"
)

// Kubectl runs kubectl at the root of the project, and ends the test if it fails.
func Kubectl(t testing.TB, s *testenv.Server, arguments string) string {
	t.Helper()
	printed, err := s.Shell(t, "../..", "kubectl "+arguments)
	if err != nil {
		t.Fatalf("kubectl %s: %v\n%s", arguments, err, printed)
	}
	return printed
}

// InstallPolicies applies config/admission, and waits until the API server enforces it.
func InstallPolicies(t testing.TB, s *testenv.Server) {
	t.Helper()
	Kubectl(t, s, "apply -k config/admission")
	k := s.Kube(t, Scheme())
	probe := &corev1.ConfigMap{ObjectMeta: k.Meta("probe")}
	probe.Labels = map[string]string{"deletion-protection": ""}
	k.Add(probe)
	testenv.Eventually(t, "the policies to apply", true, func() bool { return k.Delete(t.Context(), probe, client.DryRunAll) != nil })
}

// PolicyWarnings returns the lines of the API server's metrics that count the warnings of admission policies.
func PolicyWarnings(t testing.TB, s *testenv.Server) []string {
	t.Helper()
	counts := regexp.MustCompile(`(?m)^apiserver_validating_admission_policy_check_total\{enforcement_action="warn".*$`)
	return counts.FindAllString(Kubectl(t, s, "get --raw /metrics"), -1)
}
