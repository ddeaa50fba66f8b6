package leftover

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/capi"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/pause"
)

// claims is what the objects say, by one live list of each kind.
type claims struct {
	tokens, ids sets.Set[string]
	// doubts has, by namespace, why claims may be missing: an object is paused, moving or corrupt. The key "" has any of them.
	doubts map[string]error
}

func (s *Scanner) readClaims(ctx context.Context) (claims, error) {
	c := claims{tokens: sets.New[string](), ids: sets.New[string](), doubts: map[string]error{}}
	for _, owner := range s.cfg.claimants() {
		err := s.visit(ctx, owner.kind, func(obj client.Object) {
			stored, doubt := finalize.ClaimsOf(obj)
			if state := s.cfg.Pause.Of(obj, nil); state == pause.Paused || state == pause.Moving {
				doubt = fmt.Errorf("%w: %s", ErrPaused, state)
			}
			if doubt != nil {
				doubt = fmt.Errorf("%s: %w", client.ObjectKeyFromObject(obj), doubt)
				c.doubts[obj.GetNamespace()], c.doubts[metav1.NamespaceAll] = doubt, doubt
			}
			c.tokens.Insert(stored.Tokens...)
			c.tokens.Insert(string(obj.GetUID())) // The first token, which even a corrupt record does not take away.
			c.ids.Insert(stored.IDs...)
			c.ids.Insert(owner.ids(obj)...)
		})
		if err != nil {
			return claims{}, err
		}
	}
	return c, nil
}

func (c claims) cover(r Resource) bool {
	return r.Token != "" && c.tokens.Has(r.Token) || c.ids.Has(r.ID)
}

// doubtAbout returns why the claims on a scope may not be whole.
func (c claims) doubtAbout(parent client.Object) error {
	if parent == nil {
		return c.doubts[metav1.NamespaceAll]
	}
	return c.doubts[parent.GetNamespace()]
}

// missing returns an error for a parent that has gone since the scan began, as in a whole move between two looks.
func (c claims) missing(parent client.Object) error {
	if parent == nil || parent.GetUID() == "" || c.tokens.Has(string(parent.GetUID())) {
		return nil
	}
	return fmt.Errorf("%w: the parent has gone", ErrPaused)
}

// checkScope returns an error if the scope may be in a move, which pauses the Cluster first and unpauses it last.
func (s *Scanner) checkScope(ctx context.Context, parent client.Object) error {
	if parent == nil {
		return s.checkEveryCluster(ctx)
	}
	state, err := s.cfg.Pause.CheckLive(ctx, parent)
	_, hasRecord := parent.GetAnnotations()[finalize.AnnotationRecord]
	switch {
	case err != nil || state == pause.External: // Someone else has its resources, but not those of its members.
		return err
	case state != pause.Active:
		return fmt.Errorf("%w: %s", ErrPaused, state)
	case !hasRecord:
		return errors.New("the parent has no record, so its token would not follow a move: guard it with a Finalizer")
	}
	return nil
}

func (s *Scanner) checkEveryCluster(ctx context.Context) (paused error) {
	if s.cfg.Pause.IgnoresCluster() {
		return nil
	}
	mapping, err := s.cfg.Client.RESTMapper().RESTMapping(schema.GroupKind{Group: capi.Group, Kind: "Cluster"})
	if meta.IsNoMatchError(err) {
		return nil
	}
	if err != nil {
		return err
	}
	kind := &unstructured.Unstructured{}
	kind.SetGroupVersionKind(mapping.GroupVersionKind)
	err = s.visit(ctx, kind, func(cluster client.Object) {
		if state := pause.Of(cluster, cluster); state != pause.Active && state != pause.External {
			paused = fmt.Errorf("%s: %w: %s", client.ObjectKeyFromObject(cluster), ErrPaused, state)
		}
	})
	if err != nil {
		return err
	}
	return paused
}

// visit lists the objects of a kind from the API server, page by page.
func (s *Scanner) visit(ctx context.Context, kind client.Object, visit func(client.Object)) error {
	pages := pager.New(func(ctx context.Context, page metav1.ListOptions) (runtime.Object, error) {
		list, err := object.ListOf(kind, s.cfg.Client.Scheme())
		if err != nil {
			return nil, err
		}
		return list, s.live.List(ctx, list, client.InNamespace(s.cfg.Namespace), client.Limit(page.Limit), client.Continue(page.Continue))
	})
	err := pages.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		visit(item.(client.Object))
		return nil
	})
	if err != nil {
		return fmt.Errorf("listing the objects: %w", err)
	}
	return nil
}
