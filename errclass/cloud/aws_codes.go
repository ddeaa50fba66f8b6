package cloud

import (
	"maps"
	"strings"

	"github.com/safedelete/safedelete/errclass"
)

func awsVerdict(code, message string, status int) errclass.Verdict {
	if code == "UnknownError" || code == "SerializationError" { // What v2 and v1 make of a body with no code.
		return statusVerdict(status)
	}
	v := awsCodes.verdict(code, status)
	if strings.HasSuffix(code, ".Malformed") {
		v.Class = errclass.Invalid
	}
	if v.Class == errclass.NotFound && orNoAccess.MatchString(message) { // As SQS says of another account's queue.
		return errclass.Verdict{Code: code}
	}
	return v
}

// awsCodes has the codes that have a class whatever the service. Those that
// depend on it, such as the not-found of EKS, are in awsGoneOnlyIn.
var awsCodes = mergeAWSCodes(
	awsCommonCodes, ec2Codes, elbCodes, route53Codes, iamCodes, s3Codes, autoScalingCodes, sqsCodes, ssmCodes,
)

// awsItemCodes are those of an [Error]. It adds two that are in doubt as the
// answer to a call, but not for one item inside a 200.
var awsItemCodes = mergeAWSCodes(awsCodes, codeTable{
	"NotFound":                  errclass.NotFound,
	"ResourceNotFoundException": errclass.NotFound,
})

func mergeAWSCodes(tables ...codeTable) codeTable {
	all := codeTable{}
	for _, t := range tables {
		maps.Copy(all, t)
	}
	return all
}

var awsCommonCodes = tableOf(map[errclass.Class][]string{
	errclass.InUse:    {"ResourceInUse", "ResourceInUseException"},
	errclass.Conflict: {"ConcurrentModification", "ConcurrentModificationException"},
	errclass.Throttled: {
		"BandwidthLimitExceeded", "EC2ThrottledException", "LimitExceededException",
		"ProvisionedThroughputExceededException", "RequestLimitExceeded", "RequestThrottled",
		"RequestThrottledException", "SlowDown", "ThrottledException", "Throttling", "ThrottlingException",
		"TooManyRequestsException", "TransactionInProgressException",
	},
	errclass.Transient: {
		"InternalError", "RequestTimeout", "RequestTimeoutException", "ServiceUnavailable",
	},
	errclass.Denied: {
		"AccessDenied", "AccessDeniedException", "ExpiredToken", "InvalidClientTokenId", "NotAuthorizedException",
		"OptInRequired", "RequestExpired", "SignatureDoesNotMatch",
	},
	errclass.Invalid: {
		"InvalidInput", "InvalidParameterCombination", "InvalidParameterValue", "OperationNotPermitted",
	},
})
