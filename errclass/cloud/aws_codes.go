package cloud

import (
	"strings"

	"github.com/safedelete/safedelete/errclass"
)

func awsVerdict(code string, status int) errclass.Verdict {
	if code == "UnknownError" || code == "SerializationError" { // What v2 and v1 make of a body with no code.
		return statusVerdict(status)
	}
	v := awsCodes.verdict(code, status)
	if strings.HasSuffix(code, ".Malformed") {
		v.Class = errclass.Invalid
	}
	return v
}

var awsCodes = tableOf(map[errclass.Class][]string{
	// A list and not the suffix ".NotFound", which also ends codes such as
	// InvalidPermission.NotFound: that one leaves the other rules of its batch.
	errclass.NotFound: {
		// EC2
		"InvalidAddress.NotFound", "InvalidAllocationID.NotFound", "InvalidAMIID.NotFound",
		"InvalidAssociationID.NotFound", "InvalidAttachmentID.NotFound", "InvalidCarrierGatewayID.NotFound",
		"InvalidDhcpOptionID.NotFound", "InvalidGroup.NotFound", "InvalidInstanceID.NotFound",
		"InvalidInternetGateway.NotFound", "InvalidInternetGatewayID.NotFound", "InvalidKeyPair.NotFound",
		"InvalidLaunchTemplateId.NotFound", "InvalidLaunchTemplateName.NotFoundException",
		"InvalidNetworkAclID.NotFound", "InvalidNetworkInterfaceID.NotFound", "InvalidPlacementGroup.Unknown",
		"InvalidRoute.NotFound", "InvalidRouteTableID.NotFound", "InvalidRouteTableId.NotFound",
		"InvalidSecurityGroupRuleId.NotFound", "InvalidSnapshot.NotFound", "InvalidSubnetID.NotFound",
		"InvalidSubnetId.NotFound", "InvalidVolume.NotFound", "InvalidVpcEndpoint.NotFound",
		"InvalidVpcEndpointId.NotFound", "InvalidVpcEndpointServiceId.NotFound", "InvalidVpcID.NotFound",
		"InvalidVpcPeeringConnectionID.NotFound", "NatGatewayNotFound",
		// Elastic Load Balancing
		"ListenerNotFound", "LoadBalancerNotFound", "RuleNotFound", "TargetGroupNotFound", "TrustStoreNotFound",
		// Route 53 and IAM
		"NoSuchHealthCheck", "NoSuchHostedZone", "VPCAssociationNotFound", "NoSuchEntity",
	},
	errclass.InUse: {
		"DependencyViolation", "IncorrectInstanceState", "IncorrectState", "InvalidGroup.InUse",
		"InvalidIPAddress.InUse", "InvalidNetworkInterface.InUse", "InvalidSnapshot.InUse", "VolumeInUse",
		"ResourceInUse", "TrustStoreInUse",
		"DelegationSetInUse", "HealthCheckInUse", "HostedZoneNotEmpty",
		"DeleteConflict", "EntityTemporarilyUnmodifiable",
	},
	errclass.AlreadyExists: {
		"InvalidGroup.Duplicate", "InvalidKeyPair.Duplicate", "InvalidPermission.Duplicate", "RouteAlreadyExists",
		"DuplicateListener", "DuplicateLoadBalancerName", "DuplicateTargetGroupName", "PriorityInUse",
		"HealthCheckAlreadyExists", "HostedZoneAlreadyExists", "EntityAlreadyExists",
	},
	errclass.Conflict: {"ConcurrentModification", "HealthCheckVersionMismatch"},
	errclass.Throttled: {
		"BandwidthLimitExceeded", "EC2ThrottledException", "LimitExceededException", "PriorRequestNotComplete",
		"ProvisionedThroughputExceededException", "RequestLimitExceeded", "RequestThrottled",
		"RequestThrottledException", "SlowDown", "ThrottledException", "Throttling", "ThrottlingException",
		"TooManyRequestsException", "TransactionInProgressException",
	},
	errclass.Transient: {
		"InternalError", "RequestTimeout", "RequestTimeoutException", "ServiceFailure", "ServiceUnavailable",
		"Unavailable",
	},
	errclass.Denied: {
		"AccessDenied", "AccessDeniedException", "AuthFailure", "Blocked", "ExpiredToken", "InvalidClientTokenId",
		"NotAuthorizedException", "OptInRequired", "RequestExpired", "SignatureDoesNotMatch", "UnauthorizedOperation",
	},
	errclass.Invalid: {
		"InvalidInput", "InvalidParameterCombination", "InvalidParameterValue", "InvalidTarget", "LastVPCAssociation",
		"OperationNotPermitted", "UnmodifiableEntity",
		// A load balancer's bad references.
		"AllocationIdNotFound", "ALPNPolicyNotFound", "CertificateNotFound", "SSLPolicyNotFound", "SubnetNotFound",
	},
})
