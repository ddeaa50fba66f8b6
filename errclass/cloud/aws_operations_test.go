package cloud_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/errclass/cloud"
	"github.com/safedelete/safedelete/internal/testenv"
)

// These three have the methods of the chain that the AWS SDK v2 makes.
type (
	awsOperationError struct {
		error
		service, operation string
	}
	awsResponseError struct{ error }
	awsAPIError      string
)

func (e awsOperationError) Service() string   { return e.service }
func (e awsOperationError) Operation() string { return e.operation }
func (e awsOperationError) Unwrap() error     { return e.error }

func (awsResponseError) HTTPStatusCode() int { return http.StatusBadRequest }
func (e awsResponseError) Unwrap() error     { return e.error }

func (e awsAPIError) Error() string      { return string(e) }
func (e awsAPIError) ErrorCode() string  { return string(e) }
func (awsAPIError) ErrorMessage() string { return "text" }

func awsFailure(service, operation, code string) error {
	return awsOperationError{awsResponseError{awsAPIError(code)}, service, operation}
}

func TestAWSGoneOnRemovalsAndReads(t *testing.T) {
	for operation, code := range map[string]string{
		"AbortMultipartUpload":                          "NoSuchUpload",
		"CancelCapacityReservation":                     "InvalidCapacityReservationId.NotFound",
		"DeactivateKeySigningKey":                       "NoSuchKeySigningKey",
		"DeleteRoute":                                   "InvalidRoute.NotFound",
		"DeprovisionIpamPoolCidr":                       "InvalidIpamPoolId.NotFound",
		"DeregisterTransitGatewayMulticastGroupMembers": "InvalidTransitGatewayMulticastDomainId.NotFound",
		"DescribeTransitGateways":                       "InvalidTransitGatewayID.NotFound",
		"DetachVpnGateway":                              "InvalidVpnGatewayID.NotFound",
		"DisableVgwRoutePropagation":                    "InvalidGatewayID.NotFound",
		"DisassociateVpcCidrBlock":                      "InvalidVpcCidrBlockAssociationID.NotFound",
		"DeleteParameter":                               "ParameterNotFound",
		"HeadBucket":                                    "NoSuchBucket",
		"ListObjectsV2":                                 "NoSuchBucket",
		"ListTrafficPolicyInstancesByPolicy":            "NoSuchTrafficPolicy",
		"PurgeQueue":                                    "QueueDoesNotExist",
		"RejectVpcEndpointConnections":                  "InvalidVpcEndpointService.NotFound",
		"ReleaseAddress":                                "InvalidAddressID.NotFound",
		"RemovePermission":                              "QueueDoesNotExist",
		"RevokeClientVpnIngress":                        "InvalidClientVpnEndpointAuthorizationRuleNotFound",
		"SearchLocalGatewayRoutes":                      "InvalidLocalGatewayRouteTableID.NotFound",
		"TerminateClientVpnConnections":                 "InvalidClientVpnEndpointId.NotFound",
		"UnassignPrivateNatGatewayAddress":              "InvalidNatGatewayID.NotFound",
		"UntagQueue":                                    "QueueDoesNotExist",
	} {
		t.Run(operation, func(t *testing.T) {
			testenv.Equal(t, "class", errclass.NotFound, errclass.New(cloud.AWS).Of(awsFailure("", operation, code)))
		})
	}
}

func TestAWSGoneOnUpdatesOnlyOfTheSubject(t *testing.T) {
	c := errclass.New(cloud.AWS)
	for operation, code := range map[string]string{
		"ChangeResourceRecordSets":        "NoSuchHostedZone",
		"ModifyImageAttribute":            "InvalidAMIID.NotFound",
		"ModifyInstanceAttribute":         "InvalidInstanceID.NotFound",
		"ModifyLoadBalancerAttributes":    "LoadBalancerNotFound",
		"ModifyNetworkInterfaceAttribute": "InvalidNetworkInterfaceID.NotFound",
		"ModifySnapshotAttribute":         "InvalidSnapshot.NotFound",
		"ModifyVpcEndpoint":               "InvalidVpcEndpointId.NotFound",
		"StopInstances":                   "InvalidInstanceID.NotFound",
	} {
		t.Run(operation, func(t *testing.T) {
			testenv.Equal(t, "its subject", errclass.NotFound, c.Of(awsFailure("", operation, code)))
			testenv.Equal(t, "another resource", errclass.Unknown, c.Of(awsFailure("", operation, "InvalidGroup.NotFound")))
			for _, other := range []string{"ModifyOther", "CreateOther", "AttachOther"} {
				testenv.Equal(t, "on "+other, errclass.Unknown, c.Of(awsFailure("", other, code)))
			}
		})
	}
}

func TestAWSGoneOnlyInSomeOperations(t *testing.T) {
	c := errclass.New(cloud.AWS)
	for _, tc := range []struct{ service, code, operations string }{
		{"EC2", "InvalidAMIID.Unavailable", `DeregisterImage`},
		{"EC2", "InvalidBundleID.NotFound", `CancelBundleTask`},
		{"EC2", "InvalidConnectionNotification", `
			DeleteVpcEndpointConnectionNotifications DescribeVpcEndpointConnectionNotifications`},
		{"EC2", "InvalidExportTaskID.NotFound", `CancelExportTask`},
		{"Elastic Load Balancing", "PolicyNotFound", `DescribeLoadBalancerPolicies`},
		{"Elastic Load Balancing v2", "AssociationNotFound", `DeleteSharedTrustStoreAssociation`},
		{"Elastic Load Balancing v2", "ResourceNotFound", `GetResourcePolicy`},
		{"Elastic Load Balancing v2", "RevocationIdNotFound", `GetTrustStoreRevocationContent`},
		{"S3", "NoSuchBucketPolicy", `DeleteBucketPolicy`},
		{"S3", "NoSuchConfiguration", `
			DeleteBucketAnalyticsConfiguration DeleteBucketIntelligentTieringConfiguration
			DeleteBucketInventoryConfiguration DeleteBucketMetricsConfiguration`},
		{"S3", "NoSuchCORSConfiguration", `DeleteBucketCors`},
		{"S3", "NoSuchLifecycleConfiguration", `DeleteBucketLifecycle`},
		{"S3", "NoSuchPublicAccessBlockConfiguration", `DeletePublicAccessBlock`},
		{"S3", "NoSuchWebsiteConfiguration", `DeleteBucketWebsite`},
		{"S3", "OwnershipControlsNotFoundError", `DeleteBucketOwnershipControls`},
		{"S3", "ReplicationConfigurationNotFoundError", `DeleteBucketReplication`},
		{"S3", "ServerSideEncryptionConfigurationNotFoundError", `DeleteBucketEncryption`},
		{"S3", "NoSuchVersion", `DeleteObject GetObjectAttributes`},
		{"EKS", "NotFoundException", `ListTagsForResource UntagResource`},
		{"EKS", "ResourceNotFoundException", `
			DeleteAccessEntry DeleteAddon DeleteCapability DeleteCluster DeleteEksAnywhereSubscription
			DeleteFargateProfile DeleteNodegroup DeletePodIdentityAssociation DeregisterCluster DescribeAccessEntry
			DescribeAddon DescribeCapability DescribeCluster DescribeEksAnywhereSubscription DescribeFargateProfile
			DescribeIdentityProviderConfig DescribeNodegroup DescribePodIdentityAssociation DisassociateAccessPolicy
			DisassociateIdentityProviderConfig ListAccessEntries ListAddons ListAssociatedAccessPolicies
			ListFargateProfiles ListIdentityProviderConfigs ListNodegroups ListPodIdentityAssociations`},
		{"SSM", "DoesNotExistException", `
			DeregisterTargetFromMaintenanceWindow DeregisterTaskFromMaintenanceWindow DescribeMaintenanceWindowTargets
			DescribeMaintenanceWindowTasks GetMaintenanceWindow GetMaintenanceWindowTask GetPatchBaseline`},
		{"SSM", "InvalidActivation", `DeleteActivation`},
		{"SSM", "InvalidDocument", `DeleteDocument DescribeDocument`},
		{"SSM", "ResourceNotFoundException", `DeleteResourcePolicy GetResourcePolicies`},
		{"SSM", "ResourcePolicyNotFoundException", `DeleteResourcePolicy`},
		{"Secrets Manager", "ResourceNotFoundException", `
			CancelRotateSecret DeleteResourcePolicy DeleteSecret DescribeSecret GetResourcePolicy ListSecretVersionIds
			UntagResource`},
		{"EventBridge", "ResourceNotFoundException", `
			DeactivateEventSource DeauthorizeConnection DeleteApiDestination DeleteArchive DeleteConnection
			DeleteEndpoint DeleteRule DescribeApiDestination DescribeArchive DescribeConnection DescribeEndpoint
			DescribeEventBus DescribeEventSource DescribePartnerEventSource DescribeRule DisableRule
			ListRuleNamesByTarget ListRules ListTagsForResource ListTargetsByRule RemovePermission RemoveTargets
			UntagResource`},
	} {
		for operation := range strings.FieldsSeq(tc.operations) {
			t.Run(tc.service+"/"+operation+"/"+tc.code, func(t *testing.T) {
				testenv.Equal(t, "class", errclass.NotFound, c.Of(awsFailure(tc.service, operation, tc.code)))
				testenv.Equal(t, "in another service", errclass.Unknown, c.Of(awsFailure("Lambda", operation, tc.code)))
				testenv.Equal(t, "in another operation", errclass.Unknown, c.Of(awsFailure(tc.service, "DeleteOther", tc.code)))
			})
		}
	}
}

func TestAWSNeedsOptIn(t *testing.T) {
	const unknown, elbv2 = errclass.Unknown, "Elastic Load Balancing v2"
	for why, cases := range map[string][]struct {
		service, operation, code string
		want                     errclass.Class
	}{
		"already undone": {
			{"EC2", "DetachInternetGateway", "Gateway.NotAttached", unknown},
			{"EC2", "DetachVolume", "IncorrectState", errclass.InUse},
			{"EC2", "DetachVolume", "InvalidAttachment.NotFound", unknown},
			{"EC2", "DetachVpnGateway", "InvalidVpnGatewayAttachment.NotFound", unknown},
			{elbv2, "DeregisterTargets", "InvalidTarget", errclass.Invalid},
			{"Route 53", "DisableHostedZoneDNSSEC", "DNSSECNotFound", unknown},
			{"Auto Scaling", "CancelInstanceRefresh", "ActiveInstanceRefreshNotFound", unknown},
		},
		"one part of a batch": {
			{"EC2", "RevokeSecurityGroupIngress", "InvalidPermission.NotFound", unknown},
			{"EC2", "DeregisterTransitGatewayMulticastGroupMembers", "TransitGatewayMulticastGroupMember.NotFound", unknown},
			{"EC2", "DeregisterTransitGatewayMulticastGroupSources", "TransitGatewayMulticastGroupSource.NotFound", unknown},
			{"Elastic Load Balancing", "DeregisterInstancesFromLoadBalancer", "InvalidInstance", unknown},
			{elbv2, "RemoveTrustStoreRevocations", "RevocationIdNotFound", unknown},
		},
		"a version or a setting of a live resource": {
			{"EC2", "DescribeLaunchTemplateVersions", "InvalidLaunchTemplateId.VersionNotFound", unknown},
			{"S3", "GetBucketCors", "NoSuchCORSConfiguration", unknown},
			{"S3", "GetBucketPolicy", "NoSuchBucketPolicy", unknown},
			{"S3", "GetBucketTagging", "NoSuchTagSet", unknown},
			{"S3", "GetObjectLockConfiguration", "ObjectLockConfigurationNotFoundError", unknown},
			{"SSM", "GetParameter", "ParameterVersionNotFound", unknown},
			{"Secrets Manager", "GetSecretValue", "ResourceNotFoundException", unknown},
		},
		"what a step reads": {
			{"S3", "GetObject", "NoSuchKey", unknown},
			{"S3", "GetObject", "NoSuchVersion", unknown},
			{"SSM", "GetDocument", "InvalidDocument", unknown},
			{"SSM", "GetParameter", "ParameterNotFound", unknown},
		},
		"the record of a task": {
			{"EC2", "DescribeExportTasks", "InvalidExportTaskID.NotFound", unknown},
			{"EKS", "DescribeUpdate", "ResourceNotFoundException", unknown},
			{"SSM", "GetCommandInvocation", "InvocationDoesNotExist", unknown},
			{"SSM", "GetMaintenanceWindowExecution", "DoesNotExistException", unknown},
		},
		"other meanings": {
			{"EC2", "DeleteClientVpnRoute", "InvalidClientVpnActiveAssociationNotFound", unknown},
			{"EC2", "DeleteVpc", "NoSuchVersion", unknown},
			{"Auto Scaling", "DeleteAutoScalingGroup", "ValidationError", unknown},
			{"Secrets Manager", "DeleteSecret", "InvalidRequestException", unknown},
			{"EKS", "CreateCluster", "ResourceInUseException", unknown},
			{"EKS", "RegisterCluster", "ResourceInUseException", unknown},
		},
		"a reference": {
			{"EC2", "AssociateRouteTable", "InvalidGatewayID.NotFound", unknown},
			{"EC2", "AttachVpnGateway", "InvalidVpnGatewayID.NotFound", unknown},
			{"EC2", "DeleteRoute", "InvalidPrefixListID.NotFound", unknown},
			{"EC2", "DeleteRoute", "InvalidPrefixListId.NotFound", unknown},
			{"EC2", "ModifyVpcEndpoint", "InvalidSecurityGroupID.NotFound", unknown},
			{"EC2", "ReplaceRoute", "InvalidNatGatewayID.NotFound", unknown},
			{"EC2", "RevokeSecurityGroupEgress", "InvalidPrefixListId.NotFound", unknown},
			{"EC2", "RevokeSecurityGroupIngress", "InvalidPrefixListID.NotFound", unknown},
			{"EC2", "RevokeSecurityGroupIngress", "InvalidSecurityGroupID.NotFound", unknown},
			{"EC2", "RunInstances", "InvalidSubnetID.NotFound", unknown},
			{elbv2, "DescribeTargetGroups", "LoadBalancerNotFound", unknown},
			{"Route 53", "ChangeResourceRecordSets", "NoSuchHealthCheck", unknown},
			{"Route 53", "ListHostedZones", "NoSuchDelegationSet", unknown},
			{"Route 53", "ListTrafficPolicyInstances", "NoSuchTrafficPolicyInstance", unknown},
			{"Route 53", "ListTrafficPolicyInstancesByHostedZone", "NoSuchTrafficPolicyInstance", unknown},
			{"Route 53", "ListTrafficPolicyInstancesByPolicy", "NoSuchTrafficPolicyInstance", unknown},
			{"S3", "CopyObject", "NoSuchKey", unknown},
			{"S3", "PutObject", "NoSuchBucket", unknown},
			{"EKS", "CreateNodegroup", "ResourceNotFoundException", unknown},
			{"SSM", "GetOpsSummary", "ResourceDataSyncNotFoundException", unknown},
			{"SSM", "ListNodes", "ResourceDataSyncNotFoundException", unknown},
			{"SSM", "ListNodesSummary", "ResourceDataSyncNotFoundException", unknown},
			{"EventBridge", "PutRule", "ResourceNotFoundException", unknown},
		},
	} {
		for _, tc := range cases {
			t.Run(why+"/"+tc.operation+"/"+tc.code, func(t *testing.T) {
				c, err := errclass.New(cloud.AWS), awsFailure(tc.service, tc.operation, tc.code)
				testenv.Equal(t, "by default", tc.want, c.Of(err))
				testenv.Equal(t, "after opting in", errclass.NotFound, c.Of(cloud.GoneIf(cloud.AWS, err, tc.code)))
			})
		}
	}
}
