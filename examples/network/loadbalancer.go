package network

import (
	"context"

	"github.com/safedelete/safedelete/examples/memcloud"
	"github.com/safedelete/safedelete/retry"
)

var errStillDeleting = retry.Wait(0, "waiting for it to finish")

var (
	securityGroup = resource{"security-group", "api"}
	loadBalancer  = resource{"load-balancer", "api"}
	dnsRecord     = resource{"dns-record", "api"}
)

func (s *scope) reconcileLoadBalancer(ctx context.Context) error {
	if err := s.ensure(ctx, securityGroup, s.id(vpc)); err != nil {
		return err
	}
	if err := s.ensure(ctx, loadBalancer, s.id(securityGroup)); err != nil {
		return err
	}
	return s.ensure(ctx, dnsRecord, s.id(loadBalancer))
}

func (s *scope) deleteDNSRecord(ctx context.Context) error { return s.remove(ctx, dnsRecord) }

func (s *scope) deleteSecurityGroup(ctx context.Context) error { return s.remove(ctx, securityGroup) }

// deleteLoadBalancer returns nil only when the load balancer is gone. It keeps its
// operation in the status, so that a later pass awaits it and sends no second delete.
func (s *scope) deleteLoadBalancer(ctx context.Context) error {
	status := &s.cluster.Status
	if status.DeleteOperation == "" {
		found, err := s.cloud.Find(ctx, loadBalancer.kind, s.name(loadBalancer))
		switch {
		case memcloud.Classifier.IsNotFound(err):
			s.forget(loadBalancer)
			return nil
		case err != nil:
			return err
		case found.Deleting: // The operation's ID was lost before it was saved.
			return errStillDeleting
		}
		status.DeleteOperation, err = s.cloud.StartDelete(ctx, loadBalancer.kind, found.ID)
		if err != nil {
			return err
		}
	}

	done, err := s.cloud.OperationDone(ctx, status.DeleteOperation)
	if err != nil {
		return err
	}
	if !done {
		return errStillDeleting
	}
	status.DeleteOperation = ""
	s.forget(loadBalancer)
	return nil
}
