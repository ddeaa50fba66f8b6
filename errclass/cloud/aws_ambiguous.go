package cloud

// awsGoneOnlyIn has, by service, the codes that mean other things elsewhere, each
// with the operations in which it says that the subject or its parent is gone.
//
// ResourceNotFoundException, for one, is also a missing update in EKS's
// DescribeUpdate and a missing version in GetSecretValue. NoSuchVersion is a
// wrong API version in EC2.
var awsGoneOnlyIn = map[string]map[string][]string{
	"EC2": {
		"InvalidAMIID.Unavailable": {"DeregisterImage"},
		"InvalidBundleID.NotFound": {"CancelBundleTask"},
		"InvalidConnectionNotification": {
			"DeleteVpcEndpointConnectionNotifications", "DescribeVpcEndpointConnectionNotifications",
		},
		"InvalidExportTaskID.NotFound": {"CancelExportTask"},
	},
	"Elastic Load Balancing": {
		"PolicyNotFound": {"DescribeLoadBalancerPolicies"},
	},
	"Elastic Load Balancing v2": {
		"AssociationNotFound":  {"DeleteSharedTrustStoreAssociation"},
		"ResourceNotFound":     {"GetResourcePolicy"},
		"RevocationIdNotFound": {"GetTrustStoreRevocationContent"},
	},
	"S3": {
		"NoSuchVersion": {"DeleteObject", "GetObjectAttributes"},

		// A read of one of these settings may come before a live bucket's deletion.
		"NoSuchBucketPolicy": {"DeleteBucketPolicy"},
		"NoSuchConfiguration": {
			"DeleteBucketAnalyticsConfiguration", "DeleteBucketIntelligentTieringConfiguration",
			"DeleteBucketInventoryConfiguration", "DeleteBucketMetricsConfiguration",
		},
		"NoSuchCORSConfiguration":                        {"DeleteBucketCors"},
		"NoSuchLifecycleConfiguration":                   {"DeleteBucketLifecycle"},
		"NoSuchPublicAccessBlockConfiguration":           {"DeletePublicAccessBlock"},
		"NoSuchWebsiteConfiguration":                     {"DeleteBucketWebsite"},
		"OwnershipControlsNotFoundError":                 {"DeleteBucketOwnershipControls"},
		"ReplicationConfigurationNotFoundError":          {"DeleteBucketReplication"},
		"ServerSideEncryptionConfigurationNotFoundError": {"DeleteBucketEncryption"},
	},
	"EKS": {
		"NotFoundException": {"ListTagsForResource", "UntagResource"},
		"ResourceNotFoundException": {
			"DeleteAccessEntry", "DeleteAddon", "DeleteCapability", "DeleteCluster", "DeleteEksAnywhereSubscription",
			"DeleteFargateProfile", "DeleteNodegroup", "DeletePodIdentityAssociation", "DeregisterCluster",
			"DescribeAccessEntry", "DescribeAddon", "DescribeCapability", "DescribeCluster",
			"DescribeEksAnywhereSubscription", "DescribeFargateProfile", "DescribeIdentityProviderConfig",
			"DescribeNodegroup", "DescribePodIdentityAssociation", "DisassociateAccessPolicy",
			"DisassociateIdentityProviderConfig", "ListAccessEntries", "ListAddons", "ListAssociatedAccessPolicies",
			"ListFargateProfiles", "ListIdentityProviderConfigs", "ListNodegroups", "ListPodIdentityAssociations",
		},
	},
	"SSM": {
		"DoesNotExistException": {
			"DeregisterTargetFromMaintenanceWindow", "DeregisterTaskFromMaintenanceWindow",
			"DescribeMaintenanceWindowTargets", "DescribeMaintenanceWindowTasks", "GetMaintenanceWindow",
			"GetMaintenanceWindowTask", "GetPatchBaseline",
		},
		"InvalidActivation":               {"DeleteActivation"},
		"InvalidDocument":                 {"DeleteDocument", "DescribeDocument"},
		"ResourceNotFoundException":       {"DeleteResourcePolicy", "GetResourcePolicies"},
		"ResourcePolicyNotFoundException": {"DeleteResourcePolicy"},
	},
	"Secrets Manager": {
		"ResourceNotFoundException": {
			"CancelRotateSecret", "DeleteResourcePolicy", "DeleteSecret", "DescribeSecret", "GetResourcePolicy",
			"ListSecretVersionIds", "UntagResource",
		},
	},
	"EventBridge": {
		"ResourceNotFoundException": {
			"DeactivateEventSource", "DeauthorizeConnection", "DeleteApiDestination", "DeleteArchive",
			"DeleteConnection", "DeleteEndpoint", "DeleteRule", "DescribeApiDestination", "DescribeArchive",
			"DescribeConnection", "DescribeEndpoint", "DescribeEventBus", "DescribeEventSource",
			"DescribePartnerEventSource", "DescribeRule", "DisableRule", "ListRuleNamesByTarget", "ListRules",
			"ListTagsForResource", "ListTargetsByRule", "RemovePermission", "RemoveTargets", "UntagResource",
		},
	},
}
