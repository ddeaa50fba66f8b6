package network

import (
	"context"
	"fmt"
	"slices"

	"github.com/safedelete/safedelete/examples/memcloud"
)

const publicIPKind = "ip"

func publicIP(zone string) resource { return resource{publicIPKind, zone} }

func (s *scope) ensurePublicIP(ctx context.Context, zone string) (id string, _ error) {
	ip, err := s.cloud.Ensure(ctx, memcloud.Resource{Kind: publicIPKind, Name: s.name(publicIP(zone)), Needs: s.id(internetGateway)})
	if err != nil {
		return "", err
	}
	s.addToPool(ip.ID)
	return ip.ID, nil
}

// recoverPublicIPs puts back in the pool, in memory, the IPs whose IDs were never saved.
func (s *scope) recoverPublicIPs(ctx context.Context) error {
	for _, zone := range zones {
		ip, err := s.cloud.Find(ctx, publicIPKind, s.name(publicIP(zone)))
		switch {
		case err == nil:
			s.addToPool(ip.ID)
		case !memcloud.Classifier.IsNotFound(err):
			return fmt.Errorf("looking for the public IP of zone %s: %w", zone, err)
		}
	}
	return nil
}

func (s *scope) releasePublicIP(ctx context.Context, id string) error {
	err := s.cloud.Delete(ctx, publicIPKind, id)
	if memcloud.Classifier.IsNotFound(err) {
		s.removeFromPool(id)
	}
	return err
}

func (s *scope) addToPool(id string) {
	if !slices.Contains(s.cluster.Status.PublicIPs, id) {
		s.cluster.Status.PublicIPs = append(s.cluster.Status.PublicIPs, id)
	}
}

func (s *scope) removeFromPool(id string) {
	s.cluster.Status.PublicIPs = slices.DeleteFunc(s.cluster.Status.PublicIPs, func(other string) bool { return other == id })
}
