package cloud_test

import (
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/errclass/cloud"
	"github.com/safedelete/safedelete/internal/testenv"
)

func TestAWSCodes(t *testing.T) {
	backward := slices.Clone(rules)
	slices.Reverse(backward)
	classifiers := []errclass.Classifier{errclass.New(cloud.AWS), errclass.New(rules...), errclass.New(backward...)}
	for _, tc := range awsCodeCases {
		for code := range strings.FieldsSeq(tc.codes) {
			t.Run(tc.service+"/"+code, func(t *testing.T) {
				want := tc.class.String() + " (" + code + ")"
				for _, c := range classifiers {
					testenv.Equal(t, "from v2", want, c.Summary(awsFailure("", "Delete", code)))
					wantOfV1 := want
					if slices.Contains(oftenAboutOthers, code) {
						wantOfV1 = "Unknown (" + code + ")"
					}
					testenv.Equal(t, "from v1", wantOfV1, c.Summary(&legacy{io.EOF, code}))
					testenv.Equal(t, "inside a 200", want, c.Summary(coded(code)))
				}
			})
		}
	}
}

func TestAWSCodesThatAreGoneOnlyInsideA200(t *testing.T) {
	for _, code := range []string{"NotFound", "ResourceNotFoundException"} {
		t.Run(code, func(t *testing.T) {
			for _, c := range []errclass.Classifier{errclass.New(cloud.AWS), errclass.New(rules...)} {
				testenv.Equal(t, "inside a 200", errclass.NotFound, c.Of(coded(code)))
				testenv.Equal(t, "from v2", errclass.Unknown, c.Of(awsFailure("Lambda", "DeleteAlias", code)))
				testenv.Equal(t, "from v1", errclass.Unknown, c.Of(&legacy{io.EOF, code}))
			}
		})
	}
}

// oftenAboutOthers has the codes that need the name of an operation.
var oftenAboutOthers = strings.Fields(`
	InvalidAddress.NotFound InvalidDhcpOptionID.NotFound InvalidDhcpOptionsID.NotFound InvalidGroup.NotFound
	InvalidNetworkAclID.NotFound InvalidPrefixListID.NotFound InvalidPrefixListId.NotFound InvalidRouteTableID.NotFound
	InvalidRouteTableId.NotFound InvalidSecurityGroupID.NotFound InvalidSecurityGroupRuleId.NotFound InvalidSubnetID.NotFound
	InvalidSubnetId.NotFound LoadBalancerNotFound NoSuchDelegationSet NoSuchHealthCheck NoSuchTrafficPolicyInstance
	NoSuchBucket NoSuchKey ParameterNotFound ResourceDataSyncNotFoundException`)

var awsCodeCases = []struct {
	service string
	class   errclass.Class
	codes   string
}{
	{"any service", errclass.InUse, `ResourceInUse ResourceInUseException`},
	{"any service", errclass.Conflict, `ConcurrentModification ConcurrentModificationException`},
	{"any service", errclass.Throttled, `
		BandwidthLimitExceeded EC2ThrottledException LimitExceededException ProvisionedThroughputExceededException
		RequestLimitExceeded RequestThrottled RequestThrottledException SlowDown ThrottledException Throttling
		ThrottlingException TooManyRequestsException TransactionInProgressException`},
	{"any service", errclass.Transient, `
		InternalError RequestTimeout RequestTimeoutException ServiceUnavailable`},
	{"any service", errclass.Denied, `
		AccessDenied AccessDeniedException ExpiredToken InvalidClientTokenId NotAuthorizedException OptInRequired
		RequestExpired SignatureDoesNotMatch`},
	{"any service", errclass.Invalid, `
		InvalidInput InvalidParameterCombination InvalidParameterValue OperationNotPermitted`},
	{"EC2", errclass.NotFound, `
		Client.InvalidHostID.NotFound InvalidAddress.NotFound InvalidAddressID.NotFound InvalidAllocationID.NotFound
		InvalidAMIID.NotFound InvalidAssociation.NotFound InvalidAssociationID.NotFound InvalidAttachmentID.NotFound
		InvalidCapacityReservationId.NotFound InvalidCarrierGatewayID.NotFound InvalidClientVpnAssociationIdNotFound
		InvalidClientVpnEndpointAuthorizationRuleNotFound InvalidClientVpnEndpointId.NotFound
		InvalidClientVpnRouteNotFound InvalidCustomerGatewayID.NotFound InvalidDhcpOptionID.NotFound
		InvalidDhcpOptionsID.NotFound InvalidEgressOnlyInternetGatewayID.NotFound
		InvalidEgressOnlyInternetGatewayId.NotFound InvalidElasticGpuID.NotFound InvalidFleetId.NotFound
		InvalidFlowLogId.NotFound InvalidFpgaImageID.NotFound InvalidGatewayID.NotFound InvalidGroup.NotFound
		InvalidHostID.NotFound InvalidHostId.NotFound InvalidInstanceConnectEndpointId.NotFound
		InvalidInstanceID.NotFound InvalidInternetGateway.NotFound InvalidInternetGatewayID.NotFound
		InvalidIpamId.NotFound InvalidIpamPoolAllocationId.NotFound InvalidIpamPoolId.NotFound
		InvalidIpamResourceDiscoveryAssociationId.NotFound InvalidIpamResourceDiscoveryId.NotFound
		InvalidIpamScopeId.NotFound InvalidKeyPair.NotFound InvalidLaunchTemplateId.NotFound
		InvalidLaunchTemplateName.NotFoundException InvalidLocalGatewayRouteTableID.NotFound
		InvalidLocalGatewayRouteTableVpcAssociationID.NotFound InvalidNatGatewayID.NotFound
		InvalidNetworkAclEntry.NotFound InvalidNetworkAclID.NotFound InvalidNetworkInsightsAnalysisId.NotFound
		InvalidNetworkInsightsPathId.NotFound InvalidNetworkInterface.NotFound InvalidNetworkInterfaceID.NotFound
		InvalidPlacementGroup.Unknown InvalidPoolID.NotFound InvalidPrefixListID.NotFound InvalidPrefixListId.NotFound
		InvalidPublicIpv4PoolID.NotFound InvalidReservationID.NotFound InvalidRoute.NotFound
		InvalidRouteServerEndpointId.NotFound InvalidRouteServerId.NotFound InvalidRouteTableID.NotFound
		InvalidRouteTableId.NotFound InvalidSecondaryNetworkId.NotFound InvalidSecondarySubnetId.NotFound
		InvalidSecurityGroupID.NotFound InvalidSecurityGroupRuleId.NotFound InvalidSnapshot.NotFound
		InvalidSpotDatafeed.NotFound InvalidSpotFleetRequestId.NotFound InvalidSpotInstanceRequestID.NotFound
		InvalidSubnetCidrReservationID.NotFound InvalidSubnetID.NotFound InvalidSubnetId.NotFound
		InvalidTrafficMirrorFilterId.NotFound InvalidTrafficMirrorFilterNotFound
		InvalidTrafficMirrorFilterRuleId.NotFound InvalidTrafficMirrorFilterRuleNotFound
		InvalidTrafficMirrorSessionId.NotFound InvalidTrafficMirrorSessionNotFound
		InvalidTrafficMirrorTargetId.NotFound InvalidTrafficMirrorTargetNoFound
		InvalidTransitGatewayAttachmentID.NotFound InvalidTransitGatewayConnectPeerID.NotFound
		InvalidTransitGatewayID.NotFound InvalidTransitGatewayMulticastDomainAssociation.NotFound
		InvalidTransitGatewayMulticastDomainId.NotFound InvalidTransitGatewayPolicyTableAssociation.NotFound
		InvalidTransitGatewayPolicyTableId.NotFound InvalidVerifiedAccessEndpointId.NotFound
		InvalidVerifiedAccessGroupId.NotFound InvalidVerifiedAccessInstanceId.NotFound
		InvalidVerifiedAccessTrustProviderId.NotFound InvalidVolume.NotFound InvalidVpcCidrBlockAssociationID.NotFound
		InvalidVpcEndpoint.NotFound InvalidVpcEndpointId.NotFound InvalidVpcEndpointService.NotFound
		InvalidVpcEndpointServiceId.NotFound InvalidVpcID.NotFound InvalidVpcPeeringConnectionID.NotFound
		InvalidVpnConnectionID.NotFound InvalidVpnGatewayID.NotFound NatGatewayNotFound
		TransitGatewayRouteTablePropagation.NotFound fleetIdDoesNotExist fleetRequestIdDoesNotExist
		launchTemplateIdDoesNotExist launchTemplateNameDoesNotExist launchTemplateVersionDoesNotExist`},
	{"EC2", errclass.InUse, `
		AnalysisExistsForNetworkInsightsPath DependencyViolation ExistingVpcEndpointConnections IncorrectInstanceState
		IncorrectState InvalidGroup.InUse InvalidIPAddress.InUse InvalidNetworkInterface.InUse
		InvalidPlacementGroup.InUse InvalidSnapshot.InUse TrafficMirrorFilterInUse TrafficMirrorTargetInUseException
		VolumeInUse`},
	{"EC2", errclass.AlreadyExists, `
		InvalidGroup.Duplicate InvalidKeyPair.Duplicate InvalidPermission.Duplicate RouteAlreadyExists`},
	{"EC2", errclass.Conflict, `ConcurrentTagAccess`},
	{"EC2", errclass.Throttled, `ConcurrentMutationLimitExceeded SnapshotCreationPerVolumeRateExceeded`},
	{"EC2", errclass.Denied, `AuthFailure Blocked UnauthorizedOperation`},
	{"EC2", errclass.Transient, `Unavailable`},
	{"load balancers", errclass.NotFound, `
		ListenerNotFound LoadBalancerNotFound RuleNotFound TargetGroupNotFound TrustStoreNotFound`},
	{"load balancers", errclass.InUse, `TrustStoreInUse`},
	{"load balancers", errclass.AlreadyExists, `
		DuplicateListener DuplicateLoadBalancerName DuplicateTargetGroupName PriorityInUse`},
	{"load balancers", errclass.Throttled, `DependencyThrottle`},
	{"load balancers", errclass.Invalid, `
		AllocationIdNotFound ALPNPolicyNotFound CertificateNotFound InvalidTarget SSLPolicyNotFound SubnetNotFound`},
	{"Route 53", errclass.NotFound, `
		NoSuchCidrCollectionException NoSuchCidrLocationException NoSuchDelegationSet NoSuchHealthCheck
		NoSuchHostedZone NoSuchKeySigningKey NoSuchQueryLoggingConfig NoSuchTrafficPolicy NoSuchTrafficPolicyInstance
		VPCAssociationAuthorizationNotFound VPCAssociationNotFound`},
	{"Route 53", errclass.InUse, `
		CidrBlockInUseException CidrCollectionInUseException DelegationSetInUse HealthCheckInUse HostedZoneNotEmpty
		KeySigningKeyInParentDSRecord KeySigningKeyInUse TrafficPolicyInUse`},
	{"Route 53", errclass.AlreadyExists, `HealthCheckAlreadyExists HostedZoneAlreadyExists`},
	{"Route 53", errclass.Conflict, `HealthCheckVersionMismatch`},
	{"Route 53", errclass.Throttled, `PriorRequestNotComplete`},
	{"Route 53", errclass.Invalid, `LastVPCAssociation`},
	{"IAM", errclass.NotFound, `NoSuchEntity`},
	{"IAM", errclass.InUse, `DeleteConflict EntityTemporarilyUnmodifiable`},
	{"IAM", errclass.AlreadyExists, `EntityAlreadyExists`},
	{"IAM", errclass.Transient, `ServiceFailure`},
	{"IAM", errclass.Invalid, `UnmodifiableEntity`},
	{"S3", errclass.NotFound, `NoSuchBucket NoSuchKey NoSuchUpload`},
	{"S3", errclass.InUse, `BucketNotEmpty`},
	{"S3", errclass.Conflict, `OperationAborted`},
	{"Auto Scaling", errclass.NotFound, `AutoScalingGroup.NotFound`},
	{"Auto Scaling", errclass.InUse, `InstanceRefreshInProgress ScalingActivityInProgress`},
	{"SQS", errclass.NotFound, `AWS.SimpleQueueService.NonExistentQueue QueueDoesNotExist`},
	{"SQS", errclass.InUse, `AWS.SimpleQueueService.PurgeQueueInProgress PurgeQueueInProgress`},
	{"SQS", errclass.Throttled, `KmsThrottled`},
	{"SSM", errclass.NotFound, `
		AssociationDoesNotExist OpsItemNotFoundException OpsItemRelatedItemAssociationNotFoundException
		OpsMetadataNotFoundException ParameterNotFound ResourceDataSyncNotFoundException`},
	{"SSM", errclass.InUse, `
		AssociatedInstances InvalidDocumentOperation OpsItemConflictException TargetInUseException`},
	{"SSM", errclass.Conflict, `ResourcePolicyConflictException`},
	{"SSM", errclass.Throttled, `TooManyUpdates`},
}
