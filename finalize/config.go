package finalize

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/finalize/internal/apistore"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/internal/report"
	"github.com/safedelete/safedelete/pause"
	"github.com/safedelete/safedelete/retry"
)

// Config configures a [Finalizer] for objects of type T. It needs Name, and
// either Manager or both clients. [New] needs Plan too.
type Config[T client.Object] struct {
	// Name is the finalizer, such as "infrastructure.example.com/machine".
	Name string
	// Manager gives Client, APIReader and Recorder, where those are not set.
	// Its recorder needs RBAC on events of the core group. Without it, the look for
	// an uninstall, with which each deletion begins, needs get on customresourcedefinitions.
	Manager manager.Manager
	// Client writes objects and reads the cache: mgr.GetClient().
	Client client.Client
	// APIReader reads from the API server: mgr.GetAPIReader(). In a unit test,
	// give the fake client here too.
	APIReader client.Reader
	// Plan lists the cleanup steps, in order. It is called on every pass of a
	// deletion, with a private copy of the live object; changes to that copy
	// are not saved. An error, even a NotFound, holds the object.
	Plan func(ctx context.Context, obj T) ([]Step, error)

	// Precondition is asked before an object gets the finalizer. While it returns
	// an error, such as a retry.Wait, the pass ends with that. Check here what Plan
	// will need, such as an owner: an object that never had it can then simply be deleted.
	Precondition func(ctx context.Context, obj T) error

	// Conditions points to the object's conditions. If they lie under a nil pointer, such as
	// status.v1beta2, it allocates that. If set, Guard keeps the
	// Deleting and Paused conditions up to date, through the status
	// subresource. Set it on only one Finalizer of a kind. Default: Guard
	// writes no status, and [Outcome.SetCondition] is there for the caller.
	Conditions func(obj T) *[]metav1.Condition
	// SetCondition takes the place of Conditions for those of another Go type,
	// such as Cluster API's v1beta1. It sets one on obj, in memory. They are read
	// back from status.conditions alone.
	SetCondition func(obj T, condition metav1.Condition)
	// MarkNotReady also sets Ready=False, with the same message, while a
	// deletion is held. Cluster API mirrors that to the Machine.
	MarkNotReady bool
	// Classifier has rules for an SDK that package errclass/cloud does not know.
	// They come before the rules of that package, which always apply.
	Classifier errclass.Classifier
	// Pause decides what is paused. Default: a Checker with no options, which
	// reads the Cluster of each object that is linked to one.
	Pause *pause.Checker
	// IgnoreCluster is for controllers outside Cluster API: no Cluster is read or
	// watched, for parents and dependencies neither. A Pause with that option implies it.
	IgnoreCluster bool
	// Filter keeps the sources and controllers of this package to the objects
	// that it accepts in a generic event, as for --watch-filter. Default: all.
	Filter predicate.Predicate
	// Instance names this deployment of the controller, such as its class, where several
	// share one finalizer name and objects may pass between them. It is recorded, and no other
	// instance that has a name touches the object until this one has released it.
	// [Finalizer.Release] needs it. Give every replica the same.
	Instance string
	// Poll is how often a step that waits is looked at, at first. Later that is
	// after a tenth of the time waited, up to a minute. Default: 5 seconds.
	Poll time.Duration
	// Timeout bounds the context of Plan, and of each call of a step.
	// Default: 5 minutes.
	Timeout time.Duration
	// Recorder or EventsRecorder, whichever your manager gives, gets an event
	// when a deletion is held for a new step or reason.
	// Default: no events.
	Recorder       record.EventRecorder
	EventsRecorder events.EventRecorder

	// CreateWindow is how long the cloud's reads may lag behind a create. For so
	// long after the call has ended, the absence of a declared [Resource] is not
	// believed, or five times as long if its end is not known. Default: 1 minute.
	CreateWindow time.Duration
	// Account identifies the account and region that the object's credentials lead
	// to, and not the key. A hash of it is recorded with the finalizer, which waits
	// until it is known. Absence seen from another account is then not believed.
	// It is asked before and after each cleanup. Default: no such check.
	Account func(ctx context.Context, obj T) (string, error)
	// DeletionPolicy returns a field of the object that is "retain", "delete",
	// "destroy" or empty. If it or the safedelete/deletion-policy annotation says retain,
	// the object is released without cleanup.
	DeletionPolicy func(obj T) string
	// Deadline gives up on the steps that are not done this long after the
	// deletion began, or after its last pause ended. Default: never.
	Deadline time.Duration

	// IgnoreChanges clears, on a private copy, the fields that Plan and its
	// steps never read and that change often, such as a heartbeat. A change to
	// any other field makes the cleanup start again.
	IgnoreChanges func(obj T)
	// Throttle lets the objects of a quota that the cloud has refused take
	// turns. The quota is what Account returns, or else the namespace. Set it
	// to share that with provisioning or another Finalizer. Default: one of its own.
	Throttle *retry.Throttle

	// Kind gives the kind if T is unstructured. Default: that of T.
	Kind T
	// FormerNames are finalizers that this one replaces. They count as ours,
	// and are swapped for Name on objects that are not deleting.
	FormerNames []string
	// SaveByUpdate is for reconcilers that save with Update or Status().Update,
	// or whose RBAC lacks patch. The library then writes this kind by Update too, after a
	// live read, and gives the caller's object the new resourceVersion when the
	// pass goes on. Without it, such a save conflicts after SamePass or an Ensure that writes.
	// Leave it off with Cluster API's patch helper, which needs the old one.
	SaveByUpdate bool
	// SamePass lets provisioning proceed in the pass that adds the finalizer.
	// By default that pass ends, which is safe however the caller saves.
	SamePass bool
	// LateFinalizer is for [Finalizer.Around]. It leaves the moment of adding the
	// finalizer to the function, which calls [Pass.EnsureFinalizer]. An object
	// whose credentials never worked can then simply be deleted. With Guard, see Precondition.
	LateFinalizer bool
}

// withManager fills in what the Manager gives.
func (c Config[T]) withManager() Config[T] {
	if object.IsNil(c.Manager) {
		return c
	}
	if object.IsNil(c.Client) {
		c.Client = c.Manager.GetClient()
	}
	if object.IsNil(c.APIReader) {
		c.APIReader = c.Manager.GetAPIReader()
	}
	if c.Recorder == nil && c.EventsRecorder == nil {
		c.Recorder = report.RecorderOf(c.Manager, c.Name)
	}
	return c
}

func (c Config[T]) validate() error {
	switch {
	case object.IsNil(c.Client):
		return errors.New("Client is required, or Manager")
	case object.IsNil(c.APIReader):
		return errors.New("APIReader is required: give mgr.GetAPIReader(), or in a test the fake client")
	case c.Plan != nil && c.LateFinalizer:
		return errors.New("LateFinalizer needs NewAround: with Guard, the finalizer always comes first")
	case c.Conditions != nil && c.SetCondition != nil:
		return errors.New("set Conditions or SetCondition, not both")
	case len(c.Instance) > 253 || c.Instance != "" && strings.TrimSpace(c.Instance) == "":
		return errors.New("Instance is blank, or has over 253 bytes")
	}
	for name, d := range map[string]time.Duration{"Poll": c.Poll, "Timeout": c.Timeout, "CreateWindow": c.CreateWindow, "Deadline": c.Deadline} {
		if d != 0 && d < time.Millisecond {
			return fmt.Errorf("%s is %v: it must not be negative, and needs a unit, as in 30*time.Second", name, d)
		}
	}
	if err := apistore.ValidateFinalizerName(c.Name); err != nil {
		return fmt.Errorf("Name: %w", err)
	}
	for _, name := range c.FormerNames {
		if name == c.Name {
			return fmt.Errorf("FormerNames holds the current name, %q", name)
		}
		if err := apistore.ValidateFinalizerName(name); err != nil {
			return fmt.Errorf("FormerNames: %w", err)
		}
	}
	return nil
}
