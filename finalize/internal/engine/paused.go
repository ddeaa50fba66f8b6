package engine

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/pause"
)

// pauses says whether the objects of one kind are paused, in the form of blockers.
type pauses struct {
	Checker    *pause.Checker
	classifier errclass.Classifier
}

// outsideClusterAPI follows a complaint about a Cluster, which the object may never have meant.
const outsideClusterAPI = "; if the object has nothing to do with Cluster API, its controller must set IgnoreCluster"

// PausedBy describes a state that does not allow what the pass would do.
func PausedBy(state pause.State) blocker.List {
	switch state {
	case pause.ClusterMissing:
		return blocker.WaitingFor(blocker.PausedPoll, blocker.ReasonClusterMissing, state.String()+outsideClusterAPI)
	case pause.ClusterAwaited:
		return blocker.WaitingFor(blocker.PausedPoll, blocker.ReasonClusterMissing, state.String())
	}
	return blocker.WaitingFor(blocker.PausedPoll, blocker.ReasonPaused, state.String())
}

// BlockedBy is PausedBy for one of the engine's objects, whose suspension may end by itself.
func (p pauses) BlockedBy(ctx context.Context, obj client.Object, state pause.State) blocker.List {
	until := p.Checker.ResumesAt(obj)
	if !isByRule(state) || until.IsZero() {
		return PausedBy(state)
	}
	remaining := max(until.Sub(clock.Now(ctx)), time.Millisecond)
	return blocker.WaitingFor(min(remaining, blocker.PausedPoll), blocker.ReasonPaused, state.String()+" until "+until.UTC().Format(time.RFC3339))
}

// CheckFailed describes an error from the Checker.
func (p pauses) CheckFailed(during string, err error) blocker.List {
	blockers := blocker.FromError(p.classifier, blocker.ReasonAPIError, during, err)
	if meta.IsNoMatchError(err) {
		blockers[0].Message += outsideClusterAPI
	} else if apierrors.IsTimeout(err) || apierrors.IsForbidden(err) { // A cache that may not list never syncs.
		blockers[0].Message += "; the controller must be allowed to get, list and watch Clusters"
	}
	return blockers
}

func isByRule(state pause.State) bool {
	return state == pause.Suspended || state == pause.ProvisioningSuspended || state == pause.CleanupSuspended
}

// Annotated is what obj's own annotations say, which is all that its metadata can show.
func (p pauses) Annotated(obj client.Object) pause.State {
	metadata := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Annotations: obj.GetAnnotations()}}
	return p.Checker.Of(metadata, nil)
}

// IsActive reports whether obj's own annotations let the library write to it.
func (p pauses) IsActive(obj client.Object) bool {
	return p.Annotated(obj) == pause.Active
}

// SeemsPaused reports whether obj, or its Cluster in the cache, forbids a cleanup.
func (p pauses) SeemsPaused(ctx context.Context, obj client.Object) bool {
	state, err := p.Checker.Check(ctx, obj)
	return err == nil && !state.CanCleanUp()
}
