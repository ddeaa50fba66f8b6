package cloud

import (
	"slices"
	"strings"

	"github.com/safedelete/safedelete/errclass"
)

// awsClassIn corrects the class that a code has alone by the operation that gave it.
func awsClassIn(op awsOperation, v errclass.Verdict) errclass.Class {
	name := op.Operation()
	switch {
	case v.Class == errclass.NotFound && awsReference(name, v.Code):
		return errclass.Unknown
	case v.Class == errclass.Unknown && slices.Contains(awsGoneOnlyIn[op.Service()][v.Code], name):
		return errclass.NotFound
	case v.Code == "ResourceInUseException" && hasVerb(name, "Create", "Register"):
		return errclass.Unknown // It may be a name that is taken, which no wait frees.
	}
	return v.Class
}

// awsReference reports whether a not-found code may be about something other
// than the subject of the operation.
func awsReference(operation, code string) bool {
	switch {
	case slices.Contains(awsContentReads, operation), slices.Contains(awsReferenceCodes[operation], code):
		return true
	case hasVerb(operation, awsRemovingVerbs...) || hasVerb(operation, awsReadingVerbs...):
		return false
	}
	return awsSubjectsOfUpdates[operation] != code
}

// awsClassWithoutOperation is for the errors of v1, and for one of v2 that is taken out of its chain.
func awsClassWithoutOperation(v errclass.Verdict) errclass.Class {
	if slices.Contains(awsOftenAboutOthers, v.Code) {
		return errclass.Unknown
	}
	return v.Class
}

func hasVerb(operation string, verbs ...string) bool {
	return slices.ContainsFunc(verbs, func(verb string) bool { return strings.HasPrefix(operation, verb) })
}

var (
	// The subject of a detach is the link, which goes with either end.
	awsRemovingVerbs = []string{
		"Abort", "Cancel", "Deactivate", "Delete", "Deprovision", "Deregister", "Detach", "Disable", "Disassociate",
		"Purge", "Reject", "Release", "Remove", "Revoke", "Terminate", "Unassign", "Untag",
	}
	awsReadingVerbs = []string{"Describe", "Get", "Head", "List", "Search"}
	// A step reads these for what they hold, such as a key or an ID.
	awsContentReads = []string{"GetDocument", "GetObject", "GetParameter", "GetParameterHistory", "GetParameters"}
)

// awsReferenceCodes has, by operation, the codes of what a request only refers
// to: a filter, the start of a page, the peer of a rule.
var awsReferenceCodes = map[string][]string{
	// EC2
	"DeleteRoute":                {"InvalidPrefixListID.NotFound", "InvalidPrefixListId.NotFound"},
	"ReleaseAddress":             {"InvalidAddress.NotFound"}, // It may be in another network border group.
	"RevokeSecurityGroupEgress":  ec2RulePeerCodes,
	"RevokeSecurityGroupIngress": ec2RulePeerCodes,
	// Elastic Load Balancing
	"DescribeTargetGroups": {"LoadBalancerNotFound"},
	// Route 53
	"ChangeResourceRecordSets":               {"NoSuchHealthCheck"},
	"ListHostedZones":                        {"NoSuchDelegationSet"},
	"ListTrafficPolicyInstances":             {"NoSuchTrafficPolicyInstance"},
	"ListTrafficPolicyInstancesByHostedZone": {"NoSuchTrafficPolicyInstance"},
	"ListTrafficPolicyInstancesByPolicy":     {"NoSuchTrafficPolicyInstance"},
	// SSM
	"GetOpsSummary":    {"ResourceDataSyncNotFoundException"},
	"ListNodes":        {"ResourceDataSyncNotFoundException"},
	"ListNodesSummary": {"ResourceDataSyncNotFoundException"},
}

var ec2RulePeerCodes = []string{
	"InvalidGroup.NotFound", "InvalidPrefixListID.NotFound", "InvalidPrefixListId.NotFound", "InvalidSecurityGroupID.NotFound",
	"InvalidSecurityGroupRuleId.NotFound", // One of a batch.
}

// awsSubjectsOfUpdates has the updates with which a deletion may begin, such as one
// that lifts a protection, each with the code of its subject.
var awsSubjectsOfUpdates = map[string]string{
	"ChangeResourceRecordSets":        "NoSuchHostedZone",
	"ModifyImageAttribute":            "InvalidAMIID.NotFound",
	"ModifyInstanceAttribute":         "InvalidInstanceID.NotFound",
	"ModifyLoadBalancerAttributes":    "LoadBalancerNotFound",
	"ModifyNetworkInterfaceAttribute": "InvalidNetworkInterfaceID.NotFound",
	"ModifySnapshotAttribute":         "InvalidSnapshot.NotFound",
	"ModifyVpcEndpoint":               "InvalidVpcEndpointId.NotFound",
	"StopInstances":                   "InvalidInstanceID.NotFound",
}

// awsOftenAboutOthers has the codes that the calls of a deletion also send about what is not being deleted.
var awsOftenAboutOthers = slices.Concat(ec2RulePeerCodes, []string{
	// What is put in the place of the resource, or taken off it, by an update.
	"InvalidDhcpOptionID.NotFound", "InvalidDhcpOptionsID.NotFound", "InvalidNetworkAclID.NotFound",
	"InvalidRouteTableID.NotFound", "InvalidRouteTableId.NotFound", "InvalidSubnetID.NotFound", "InvalidSubnetId.NotFound",
	// The others of awsReferenceCodes.
	"InvalidAddress.NotFound", "LoadBalancerNotFound", "NoSuchDelegationSet", "NoSuchHealthCheck",
	"NoSuchTrafficPolicyInstance", "ResourceDataSyncNotFoundException",
	// Those of awsContentReads.
	"NoSuchBucket", "NoSuchKey", "ParameterNotFound",
})
