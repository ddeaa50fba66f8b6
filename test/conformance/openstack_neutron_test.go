package conformance_test

import (
	"fmt"
	"testing"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/routers"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/qos/rules"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/trunks"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"
)

func neutronCases(t *testing.T) []testCase {
	ctx := t.Context()
	answers := func(status int, kind, message string) *gophercloud.ServiceClient {
		return openStackClient(t, reply(status, fmt.Sprintf(`{"NeutronError":{"type":%q,"message":%q,"detail":""}}`, kind, message)))
	}
	lacks := func(kind, id string) *gophercloud.ServiceClient {
		return answers(404, kind, "Thing "+id+" could not be found.")
	}
	remove := func(client *gophercloud.ServiceClient) error { return ports.Delete(ctx, client, ownID).Err }
	detach := func(client *gophercloud.ServiceClient) error {
		return routers.RemoveInterface(ctx, client, ownID, routers.RemoveInterfaceOpts{SubnetID: otherID}).Err
	}
	subports := trunks.RemoveSubportsOpts{Subports: []trunks.RemoveSubport{{PortID: otherID}}}

	cases := []testCase{
		{name: "ID in quotes", err: remove(answers(404, "MeteringLabelNotFound", "Metering label '"+ownID+"' does not exist.")), want: "NotFound (MeteringLabelNotFound)"},
		{name: "subports of a missing trunk", err: trunks.GetSubports(ctx, lacks("TrunkNotFound", ownID), ownID).Err, want: "NotFound (TrunkNotFound)", read: true},
		{name: "interface has a route", err: detach(answers(409, "RouterInterfaceInUseByRoute", "text")), want: "InUse (RouterInterfaceInUseByRoute)"},
		{name: "default firewall group", err: remove(answers(409, "FirewallGroupCannotRemoveDefault", "text")), want: "Invalid (FirewallGroupCannotRemoveDefault)"},
		{name: "port taken on a create", err: trunks.Create(ctx, answers(409, "TrunkPortInUse", "text"), trunks.CreateOpts{PortID: otherID}).Err, want: "Unknown (TrunkPortInUse)"},

		{trap: true, name: "tag of a missing port", err: remove(lacks("TagResourceNotFound", ownID)), want: "Unknown (TagResourceNotFound)", optIn: "TagResourceNotFound"},
		{trap: true, name: "port's missing segment", err: remove(lacks("SegmentNotFound", otherID)), want: "Unknown (SegmentNotFound)"},
		{trap: true, name: "port's missing subnet", err: remove(lacks("SubnetNotFound", otherID)), want: "Unknown (SubnetNotFound)"},
		{trap: true, name: "a gateway's JSON", err: remove(openStackClient(t, reply(404, `{"message":"no Route matched with those values"}`))), want: "Unknown (404)", refuse: []string{"404"}},
		{trap: true, name: "longer ID", err: remove(lacks("SegmentNotFound", ownID+"0")), want: "Unknown (SegmentNotFound)"},
		{trap: true, name: "no interface on the subnet", err: detach(lacks("RouterInterfaceNotFoundForSubnet", ownID)), want: "Unknown (RouterInterfaceNotFoundForSubnet)", optIn: "RouterInterfaceNotFoundForSubnet"},
		{trap: true, name: "one subport of a batch", err: trunks.RemoveSubports(ctx, lacks("SubPortNotFound", otherID), ownID, subports).Err, want: "Unknown (SubPortNotFound)", optIn: "SubPortNotFound"},
		{trap: true, name: "rule of a missing policy", err: rules.DeleteBandwidthLimitRule(ctx, lacks("QosPolicyNotFound", otherID), otherID, ownID).Err, want: "Unknown (QosPolicyNotFound)", optIn: "QosPolicyNotFound"},
		{trap: true, name: "marker of a list", err: errOf(ports.List(lacks("PortNotFound", otherID), ports.ListOpts{Limit: 1, Marker: otherID}).AllPages(ctx)), want: "Unknown (PortNotFound)", optIn: "PortNotFound"},
		{trap: true, name: "extension's type on an update", err: ports.Update(ctx, lacks("QosPolicyNotFound", ownID), ownID, ports.UpdateOpts{}).Err, want: "Unknown (QosPolicyNotFound)"},
	}
	for _, kind := range []string{
		"FloatingIPNotFound", "NetworkNotFound", "PortNotFound", "RouterNotFound", "SecurityGroupNotFound",
		"SecurityGroupRuleNotFound", "SubnetNotFound", "SubnetPoolNotFound", "TrunkNotFound",
		"AddressGroupNotFound", "AddressScopeNotFound", "AgentNotFound", "ConntrackHelperNotFound",
		"DefaultSecurityGroupRuleNotFound", "FirewallGroupNotFound", "FirewallPolicyNotFound", "FirewallRuleNotFound",
		"FlavorNotFound", "IKEPolicyNotFound", "IPsecPolicyNotFound", "IPsecSiteConnectionNotFound",
		"LocalIPAssociationNotFound", "LocalIPNotFound", "LogResourceNotFound", "MeteringLabelNotFound",
		"MeteringLabelRuleNotFound", "NDPProxyNotFound", "NetworkSegmentRangeNotFound", "PortBindingNotFound",
		"PortForwardingNotFound", "QosPolicyNotFound", "QosRuleNotFound", "RbacPolicyNotFound",
		"SecurityGroupDefaultStatefulnessNotFound", "SegmentNotFound", "ServiceProfileNotFound", "TagNotFound",
		"TapFlowNotFound", "TapMirrorNotFound", "TapServiceNotFound", "VPNEndpointGroupNotFound", "VPNServiceNotFound",
	} {
		cases = append(cases, testCase{name: kind, err: remove(lacks(kind, ownID)), want: "NotFound (" + kind + ")", optIn: kind})
	}
	for _, kind := range []string{
		"AddressGroupInUse", "AddressScopeInUse", "EndpointGroupInUse", "FipAssociated",
		"FipInUseByPortForwarding", "FirewallGroupInPendingState", "FirewallGroupInUse", "FirewallPolicyInUse",
		"FirewallRuleInUse", "FlavorInUse", "IKEPolicyInUse", "IPsecPolicyInUse", "LocalIPInUse",
		"NetworkSegmentRangeReferencedByProject", "PortInUseAsSubPort", "PortInUseAsTrunkParent",
		"QosPolicyInUse", "RbacPolicyInUse", "RouterGatewayInUseByNDPProxy", "RouterIPv6GatewayInUse",
		"RouterInterfaceInUseByNDPProxy", "RouterInterfaceInUseByRoute", "SecurityGroupRuleInUse", "SegmentInUse",
		"ServiceProfileInUse", "SubnetInUseByEndpointGroup", "SubnetInUseByIPsecSiteConnection",
		"SubnetInUseByVPNService", "TrunkInUse", "VPNNetworkInUse", "VPNServiceInUse",
	} {
		cases = append(cases, testCase{name: kind, err: remove(answers(409, kind, "text")), want: "InUse (" + kind + ")", optIn: kind})
	}
	return cases
}
