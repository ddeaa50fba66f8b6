package machine_test

import (
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/examples/internal/harness"
	"github.com/safedelete/safedelete/examples/memcloud"
	"github.com/safedelete/safedelete/internal/testenv"
)

// What operators do with kubectl. The policies apply only to what has their label, so the other tests share the server.

const label = "deletion-protection"

func (w *world) kubectl(arguments string) (string, error) {
	return server.Get(w.T).Shell(w.T, "../..", "kubectl -n "+w.Namespace+" "+arguments)
}

// isRefused returns the command that the refusal gives.
func (w *world) isRefused(arguments string) (lift string) {
	w.T.Helper()
	printed, err := w.kubectl(arguments)
	_, lift, found := strings.Cut(printed, "To lift that: kubectl ")
	if err == nil || !found {
		w.T.Fatalf("kubectl %s printed %q, want a refusal with the way to lift it", arguments, printed)
	}
	return lift
}

func (w *world) configMap(name string, labels map[string]string) *corev1.ConfigMap {
	cm := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: w.Namespace, Name: name, Labels: labels}}
	w.Add(cm)
	return cm
}

// deny makes the cloud refuse to delete the server, and waits until the deletion says so.
func (w *world) deny(deleted client.Object) {
	w.cloud.Fail(memcloud.Call{Op: memcloud.Delete, Kind: "server"}, http.StatusForbidden)
	w.Remove(deleted)
	testenv.Eventually(w.T, "the deletion to be held", true, func() bool { return strings.Contains(w.condition("Deleting"), "Denied") })
}

// asServiceAccount makes the controller run as it does in a Pod.
func (w *world) asServiceAccount() {
	w.Add(&rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: w.Namespace},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects:   []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: w.Namespace, Name: "controller"}},
	})
	w.Config = rest.CopyConfig(w.Config)
	w.Config.Impersonate.UserName = "system:serviceaccount:" + w.Namespace + ":controller"
}

func TestAdmissionPolicies(t *testing.T) {
	s := server.Get(t)
	s.NeedControllers(t)
	harness.InstallPolicies(t, s)
	protected := map[string]string{label: "false"}

	t.Run("stripping-is-warned", func(t *testing.T) {
		w := newWorld(t)
		w.asServiceAccount()
		w.start()
		before := harness.PolicyWarnings(t, s)
		w.Remove(w.m)
		w.finishes()
		testenv.Equal(t, "the warnings after the controller's own release", before, harness.PolicyWarnings(t, s))

		w.owner, w.m = w.addMachine("db")
		w.await("Ready", "True Ready")
		w.Merge(w.m, `{"metadata":{"finalizers":["infrastructure.example.com/machine","example.com/foreign"]}}`)
		w.deny(w.m)
		for _, c := range []struct {
			finalizers string
			isWarned   bool
		}{{`["infrastructure.example.com/machine"]`, false}, {`null`, true}} {
			printed := harness.Kubectl(t, s, "-n "+w.Namespace+` patch cloudmachine db --type merge -p '{"metadata":{"finalizers":`+c.finalizers+`}}'`)
			testenv.Equal(t, "a warning in: "+printed, c.isWarned, regexp.MustCompile(`Warning: .*example.com/machine .*safedelete/abandon=all`).MatchString(printed))
		}
		w.AwaitGone(w.m)
		testenv.Equal(t, "the API server has counted that warning", len(before)+1, len(harness.PolicyWarnings(t, s)))
	})

	t.Run("protected-object-is-refused", func(t *testing.T) {
		t.Run("itself", func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.start()
			harness.Kubectl(t, s, "label -n "+w.Namespace+" cloudmachine/web "+label+"=false")
			harness.Kubectl(t, s, "label namespace "+w.Namespace+" "+label+"=")
			liftMachine, liftNamespace := w.isRefused("delete cloudmachine web"), w.isRefused("delete namespace "+w.Namespace)
			w.has("server", "target")

			harness.Kubectl(t, s, liftMachine)
			harness.Kubectl(t, s, liftNamespace)
			w.Remove(w.m, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: w.Namespace}})
			w.finishes()
		})
		t.Run("by its namespace", func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			earlier, kept, later := w.configMap("a", nil), w.configMap("b", protected), w.configMap("c", nil)
			namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: w.Namespace}}
			w.Remove(namespace)
			w.AwaitGone(earlier, w.secret, w.m)
			testenv.Eventually(t, "the namespace to say why it stays", true, func() bool {
				printed, _ := w.kubectl("get namespace " + w.Namespace + " -o jsonpath={.status.conditions}")
				return strings.Contains(printed, "To lift that")
			})
			testenv.Equal(t, "the protected object, and the next of its kind, exist", []bool{true, true}, []bool{w.Exists(kept), w.Exists(later)})

			harness.Kubectl(t, s, w.isRefused("delete configmap b"))
			w.AwaitGone(kept, later, namespace)
		})
		for cascade, ownerStays := range map[string]bool{"background": false, "foreground": true} {
			t.Run("by its owner, in the "+cascade, func(t *testing.T) {
				t.Parallel()
				w := newWorld(t)
				owner, kept, other := w.configMap("owner", nil), w.configMap("kept", protected), w.configMap("other", nil)
				for _, owned := range []*corev1.ConfigMap{kept, other} {
					owned.OwnerReferences = w.OwnerRef(owner)
					testenv.Must(t, w.Update(t.Context(), owned))
				}
				harness.Kubectl(t, s, "delete -n "+w.Namespace+" configmap owner --wait=false --cascade="+cascade)
				w.AwaitGone(other)
				lift := w.isRefused("delete configmap kept")
				testenv.Equal(t, "the owner stays", ownerStays, w.Exists(owner))

				harness.Kubectl(t, s, lift)
				w.AwaitGone(kept, owner)
			})
		}
	})

	t.Run("crd-delete-is-refused", func(t *testing.T) {
		w := newWorld(t)
		_, err := s.Shell(t, ".", `kubectl apply -f testdata/gadgets.yaml; kubectl wait --for condition=Established crd/gadgets.example.com
			echo '{"apiVersion":"example.com/v1","kind":"Gadget","metadata":{"name":"g","labels":{"`+label+`":""}}}' | kubectl apply -f -`)
		testenv.Must(t, err)
		lift := w.isRefused("delete crd gadgets.example.com")
		w.isRefused("delete gadget g")

		harness.Kubectl(t, s, lift)
		harness.Kubectl(t, s, "delete crd gadgets.example.com --timeout 30s") // The label on its object does not stop that.
	})
}

func TestTheOperatorsCommands(t *testing.T) {
	s := server.Get(t)
	s.NeedControllers(t)
	page, err := os.ReadFile("../../docs/operators.md")
	testenv.Must(t, err)
	w := newWorld(t)
	w.start()
	w.deny(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: w.Namespace}})

	commands := regexp.MustCompile(`(?m)^\$ ((?:.*\\\n)*.*)\n((?:[^$`+"`"+`].*\n)*)`).FindAllStringSubmatch(strings.ReplaceAll(string(page), " prod", " "+w.Namespace), -1)
	testenv.Equal(t, "the page has commands", true, len(commands) > 3)
	for _, command := range commands {
		var printed string
		shown := regexp.MustCompile("(?s)" + strings.ReplaceAll(regexp.QuoteMeta(squeeze(command[2])), `\.\.\.`, ".*"))
		t.Run(command[1], func(t *testing.T) {
			t.Cleanup(func() { t.Log(printed) })
			testenv.Eventually(t, "the output that the page shows", true, func() bool {
				printed, err = s.Shell(t, "../..", command[1])
				return err == nil && shown.MatchString(squeeze(printed))
			})
		})
	}
	w.AwaitGone(w.m)
}

func squeeze(text string) string { return strings.Join(strings.Fields(text), " ") }

func TestAStrippedMachineIsReported(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	testenv.Must(t, harness.AddCloudCluster(t.Context(), w.Client, w.Client, w.Namespace))
	for range 100 { // So that no machine of another test has the same IDs.
		_, err := w.cloud.Project("other").Create(t.Context(), memcloud.Resource{Kind: "server"})
		testenv.Must(t, err)
	}
	w.addMachine("living")
	w.start()()
	w.Merge(w.m, `{"metadata":{"finalizers":null}}`)
	serverID := w.live().Status.ServerID
	w.Remove(w.m)

	r := w.reconciler()
	r.ScanInterval = time.Second
	w.Manage(r.SetupWithManager)
	testenv.Eventually(t, "the report", []string{"Warning no object claims " + serverID + "; the controller's log has the tokens"}, func() []string {
		return w.events("ResourcesLeftOver")
	})
}
