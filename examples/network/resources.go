package network

import (
	"context"

	infrav1 "github.com/safedelete/safedelete/examples/api/v1alpha1"
	"github.com/safedelete/safedelete/examples/memcloud"
)

// resource is one thing in the cloud. Its role is a zone, or what it is for.
type resource struct{ kind, role string }

func (r resource) statusKey() string { return r.kind + "/" + r.role }

// name is the same in every pass, so a resource is found even if its ID was never saved.
func (s *scope) name(r resource) string { return cloudName(s.cluster, r.role) }

func cloudName(cluster *infrav1.CloudCluster, role string) string {
	return cluster.Namespace + "/" + cluster.Name + "/" + role
}

func (s *scope) id(r resource) string { return s.cluster.Status.Resources[r.statusKey()] }

func (s *scope) forget(r resource) { delete(s.cluster.Status.Resources, r.statusKey()) }

// ensure finds or creates a resource inside the one with the ID parent, and notes it in the status.
func (s *scope) ensure(ctx context.Context, r resource, parent string) error {
	found, err := s.cloud.Ensure(ctx, memcloud.Resource{Kind: r.kind, Name: s.name(r), Needs: parent})
	if err != nil {
		return err
	}
	if s.cluster.Status.Resources == nil {
		s.cluster.Status.Resources = map[string]string{}
	}
	s.cluster.Status.Resources[r.statusKey()] = found.ID
	return nil
}

// remove asks for a resource to be deleted. Once that is gone it takes it out of
// the status, and returns the cloud's NotFound, which finishes the step.
func (s *scope) remove(ctx context.Context, r resource) error {
	found, err := s.cloud.Find(ctx, r.kind, s.name(r))
	if err == nil {
		err = s.cloud.Delete(ctx, r.kind, found.ID)
	}
	if memcloud.Classifier.IsNotFound(err) {
		s.forget(r)
	}
	return err
}
