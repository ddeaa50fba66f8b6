package network

import (
	"context"
	"fmt"

	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/safedelete/safedelete/finalize"
)

func reconcileNormal(ctx context.Context, s *scope) error {
	err := s.reconcileNetwork(ctx)
	markService(s.cluster, networkReady, err)
	if err != nil {
		return fmt.Errorf("reconciling the network: %w", err)
	}
	err = s.reconcileLoadBalancer(ctx)
	markService(s.cluster, loadBalancerReady, err)
	if err != nil {
		return fmt.Errorf("reconciling the load balancer: %w", err)
	}
	return nil
}

func reconcileDelete(ctx context.Context, s *scope, pass *finalize.Pass) (ctrl.Result, error) {
	if err := s.recoverPublicIPs(ctx); err != nil {
		return ctrl.Result{}, err
	}
	return pass.CleanUp(ctx,
		finalize.Step{Name: "dns-record", Delete: s.deleteDNSRecord},
		finalize.Func("load-balancer", s.deleteLoadBalancer),
		finalize.Step{Name: "security-group", Delete: s.deleteSecurityGroup},
		finalize.Each("nat-gateways", zones, s.deleteNATGateway),
		finalize.Each("public-ips", s.cluster.Status.PublicIPs, s.releasePublicIP),
		finalize.Each("subnets", zones, s.deleteSubnet),
		s.nodeSubnets.Step(),
		finalize.Step{Name: "internet-gateway", Delete: s.deleteInternetGateway},
		finalize.Step{Name: "vpc", Delete: s.deleteVPC},
	)
}
