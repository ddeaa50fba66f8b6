package survive_test

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/internal/testkind"
)

// subnet is a resource of a cloud that has tags, and whose reads may lag.
type subnet struct {
	id, account, place, tag, mark string
	visibleAt                     time.Time
}

// network is a provider whose widgets list their subnets in spec.value, as "zone/name,zone/name".
type network struct {
	*world
	subnets []subnet
	serial  int
	// account is the one that the credentials lead to. lag is how long reads miss a new subnet.
	account string
	lag     time.Duration
	// failure is the answer to every call, if it is set.
	failure error
	creates int

	// These take effect at the next start.
	config   finalize.Config[*widget]
	resource finalize.Resource[*widget, subnet]
	prunes   bool

	guard    *finalize.Finalizer[*widget]
	declared *finalize.Declared[*widget, subnet]
	// lastErr is that of the last provisioning.
	lastErr error
}

func newNetwork(t *testing.T) *network { return newNetworkIn(newWorld(t)) }

func newNetworkIn(w *world) *network {
	n := &network{world: w, account: "ours"}
	n.config = finalize.Config[*widget]{
		Name: finalizer, Client: n.Client, APIReader: n.Client, Recorder: n.events,
		Conditions: func(w *widget) *[]metav1.Condition { return &w.Status.Conditions },
		Plan: func(context.Context, *widget) ([]finalize.Step, error) {
			return []finalize.Step{n.declared.Step()}, nil
		},
	}
	n.resource = finalize.Resource[*widget, subnet]{
		Name: "subnet", Want: wantedSubnets, Find: n.find, Create: n.create, Delete: n.delete,
		Describe: func(s subnet) finalize.Description { return finalize.Description{ID: s.id, Token: s.tag} },
	}
	n.start()
	return n
}

func placesOf(w *widget) []string {
	return strings.FieldsFunc(w.Spec.Value, func(r rune) bool { return r == ',' })
}

func wantedSubnets(_ context.Context, w *widget) (entries []finalize.Entry, _ error) {
	for _, place := range placesOf(w) {
		_, name, _ := strings.Cut(place, "/")
		entries = append(entries, finalize.Entry{Key: name, Locator: place})
	}
	return entries, nil
}

func (n *network) find(_ context.Context, _ *widget, entry finalize.Entry) ([]subnet, error) {
	return slices.DeleteFunc(slices.Clone(n.subnets), func(s subnet) bool {
		matches := s.id == entry.ID || entry.ID == "" && s.place == entry.Locator
		return !matches || s.account != n.account || n.clock.Now().Before(s.visibleAt)
	}), n.failure
}

func (n *network) create(_ context.Context, _ *widget, entry finalize.Entry) (subnet, error) {
	n.creates++
	if n.failure != nil {
		return subnet{}, n.failure
	}
	if n.resource.Untagged {
		entry.Token = ""
	}
	return n.addSubnet(subnet{place: entry.Locator, tag: entry.Token, visibleAt: n.clock.Now().Add(n.lag)}), nil
}

func (n *network) addSubnet(s subnet) subnet {
	n.serial++
	s.id, s.account = fmt.Sprint("subnet-", n.serial), cmp.Or(s.account, n.account)
	n.subnets = append(n.subnets, s)
	return s
}

func (n *network) delete(_ context.Context, _ *widget, gone subnet) error {
	if n.failure == nil {
		n.subnets = slices.DeleteFunc(n.subnets, func(s subnet) bool { return s.id == gone.id })
	}
	return n.failure
}

// planBySpec is the plan of a controller that deletes by name, and knows nothing of the record.
func (n *network) planBySpec(_ context.Context, w *widget) ([]finalize.Step, error) {
	step := finalize.Each("by name", placesOf(w), func(_ context.Context, place string) error {
		n.subnets = slices.DeleteFunc(n.subnets, func(s subnet) bool { return s.place == place && s.account == n.account })
		return nil
	})
	step.Immediate = true
	return []finalize.Step{step}, nil
}

// start makes a new Finalizer, as a new process does. With no Name, the resource is not declared.
func (n *network) start() {
	n.T.Helper()
	var err error
	n.guard, err = finalize.New(n.config)
	testenv.Must(n.T, err)
	n.declared = nil
	if n.resource.Name != "" {
		n.declared, err = finalize.Declare(n.guard, n.resource)
		testenv.Must(n.T, err)
	}
}

// startByHand is start for a controller that uses Guard alone.
func (n *network) startByHand() {
	n.resource.Name, n.config.Plan = "", n.planBySpec
	n.start()
}

// pass runs one over the stored widget.
func (n *network) pass(w *widget) finalize.Outcome {
	n.T.Helper()
	live := testenv.Live(n.Kube, w)
	out := n.guard.Guard(n.ctx, live)
	if out.Proceed() {
		n.lastErr = n.provision(live)
	}
	return out
}

func (n *network) provision(w *widget) error {
	if n.declared == nil {
		for _, place := range placesOf(w) {
			if !slices.ContainsFunc(n.subnets, func(s subnet) bool { return s.place == place }) {
				n.addSubnet(subnet{place: place, mark: "by hand"})
			}
		}
		return nil
	}
	_, err := n.declared.Ensure(n.ctx, w)
	if err != nil || !n.prunes {
		return err
	}
	return n.declared.Prune(n.ctx, w)
}

// passAtOnce repeats a pass that ends only to start afresh, and lets no time go by.
func (n *network) passAtOnce(w *widget) finalize.Outcome {
	n.T.Helper()
	out := n.pass(w)
	for i := 0; i < 5 && out.Reason() == finalize.ReasonRequeued; i++ {
		out = n.pass(w)
	}
	return out
}

func (n *network) reconcile(w *widget) finalize.Outcome {
	n.T.Helper()
	return n.settle(func() finalize.Outcome { return n.pass(w) })
}

func (n *network) addWidget(name, places string, finalizers ...string) *widget {
	n.T.Helper()
	w := &widget{ObjectMeta: n.Meta(name), Spec: testkind.Spec{Value: places}}
	w.Finalizers = finalizers
	n.Add(w)
	return w
}

// provisioned returns a new widget as it is stored, with the backup of its record.
func (n *network) provisioned(name, places string) *widget {
	n.T.Helper()
	w := n.addWidget(name, places)
	n.passAtOnce(w)
	testenv.Must(n.T, n.lastErr)
	n.passAtOnce(w)
	return testenv.Live(n.Kube, w)
}

func (n *network) want(w *widget, places string) {
	n.Merge(w, fmt.Sprintf(`{"spec":{"value":%q}}`, places))
}

// deletes ends the test unless w, once it is deleted, goes and leaves these subnets.
func (n *network) deletes(w *widget, left ...string) {
	n.T.Helper()
	n.Remove(w)
	mustRelease(n.T, n.reconcile(w))
	n.has(left...)
}

func (n *network) has(want ...string) {
	n.T.Helper()
	var places []string
	for _, s := range n.subnets {
		places = append(places, s.place)
	}
	testenv.Equal(n.T, "the subnets", want, places)
}

// run has a parallel subtest for each scenario, with a fixture of its own.
func run[F any](t *testing.T, newFixture func(*testing.T) F, scenarios map[string]func(*testing.T, F)) {
	t.Parallel()
	for name, scenario := range scenarios {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			scenario(t, newFixture(t))
		})
	}
}
