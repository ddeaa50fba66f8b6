package network

import (
	"cmp"
	"context"

	"github.com/safedelete/safedelete/examples/memcloud"
)

var (
	zones           = []string{"a", "b", "c"}
	vpc             = resource{"vpc", "main"}
	internetGateway = resource{"internet-gateway", "main"}
)

func subnet(zone string) resource     { return resource{"subnet", zone} }
func natGateway(zone string) resource { return resource{"nat-gateway", zone} }

func (s *scope) reconcileNetwork(ctx context.Context) error {
	if err := s.ensure(ctx, vpc, ""); err != nil {
		return err
	}
	if err := s.ensure(ctx, internetGateway, s.id(vpc)); err != nil {
		return err
	}
	for _, zone := range zones {
		if err := s.reconcileZone(ctx, zone); err != nil {
			return err
		}
	}
	return s.reconcileNodeSubnets(ctx)
}

func (s *scope) reconcileZone(ctx context.Context, zone string) error {
	if err := s.ensure(ctx, subnet(zone), s.id(vpc)); err != nil {
		return err
	}
	ip, err := s.ensurePublicIP(ctx, zone)
	if err != nil {
		return err
	}
	if err := s.ensure(ctx, natGateway(zone), ip); err != nil {
		return err
	}
	return s.Save(ctx)
}

func (s *scope) deleteNATGateway(ctx context.Context, zone string) error {
	return s.removeAndSave(ctx, natGateway(zone))
}

func (s *scope) deleteSubnet(ctx context.Context, zone string) error {
	return s.removeAndSave(ctx, subnet(zone))
}

func (s *scope) deleteInternetGateway(ctx context.Context) error {
	return s.remove(ctx, internetGateway)
}

func (s *scope) deleteVPC(ctx context.Context) error { return s.remove(ctx, vpc) }

func (s *scope) removeAndSave(ctx context.Context, r resource) error {
	err := s.remove(ctx, r)
	if !memcloud.Classifier.IsNotFound(err) {
		return err
	}
	return cmp.Or(s.Save(ctx), err)
}
