package cloud

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/safedelete/safedelete/errclass"
)

const azureSDK = "github.com/Azure/azure-sdk-for-go/sdk/"

// Azure is the rule for azcore and azidentity.
//
// A missing resource group or parent counts as NotFound. A not-found is Unknown on a PUT,
// a PATCH or a POST with a body, where it may be about a reference, and on a read of
// what a blob or a file holds. Opt in with [GoneIf]. See also [OperationPoll].
func Azure(node error) (errclass.Verdict, bool) {
	return judge("Azure", node, azureResponse, azureLogin, azureCredential, azureCodes.inBody)
}

func azureResponse(node error) (errclass.Verdict, bool) {
	e := viewOf(node)
	if !e.is(azureSDK+"azcore/internal/exported", "ResponseError") { // azcore.ResponseError is an alias.
		return errclass.Verdict{}, false
	}
	status := as[int](e.get("StatusCode"))
	v := azureCodes.verdict(as[string](e.get("ErrorCode")), status)
	raw := e.get("RawResponse")
	request := raw.get("Request")
	v.RetryAfter = azureDelay(raw)
	// A failed operation has the status of its poll, and its code may be about
	// anything that the operation touched.
	failedOperation := v.Class == errclass.NotFound && status != http.StatusNotFound
	lostOperation := status == http.StatusNotFound && mayBeGone(v) && !slices.Contains(azureStorageCodes, v.Code) &&
		azurePoll(as[string](request.get("URL").get("Path")))
	if failedOperation || lostOperation {
		return errclass.Verdict{Code: OperationPoll}, true
	}
	v.Read = isRead(as[string](request.get("Method")))
	switch inDoubt := azureMayRefer(request) || azureReadsContent(request); {
	case inDoubt && v.Class == errclass.NotFound:
		// The update that detaches one disk from a VM gets this if another is missing.
		v.Class = errclass.Unknown
	case !inDoubt && status == http.StatusNotFound && slices.Contains(azurePathCodes, v.Code):
		v.Class = errclass.NotFound
	}
	return v, true
}

// azureMayRefer reports whether request can name resources outside its path.
func azureMayRefer(request view) bool {
	method := as[string](request.get("Method"))
	return method == http.MethodPut || method == http.MethodPatch ||
		method == http.MethodPost && as[int64](request.get("ContentLength")) != 0
}

// azureReadsContent reports whether request is a GET that does not go to the Resource Manager.
func azureReadsContent(request view) bool {
	path := strings.ToLower(as[string](request.get("URL").get("Path")))
	isManagement := strings.HasPrefix(path, "/subscriptions/") || strings.Contains(path, "/providers/")
	return as[string](request.get("Method")) == http.MethodGet && path != "" && !isManagement
}

// azurePoll reports whether path is that of an operation record. Types and
// names alternate in it, and only the types count.
func azurePoll(path string) bool {
	for i, segment := range strings.Split(strings.Trim(strings.ToLower(path), "/"), "/") {
		if i%2 == 0 && strings.Contains(segment, "operation") {
			return true
		}
	}
	return false
}

func azureLogin(node error) (errclass.Verdict, bool) {
	e := viewOf(node)
	if !e.is(azureSDK+"azidentity", "AuthenticationFailedError") {
		return errclass.Verdict{}, false
	}
	raw := e.get("RawResponse")
	v := statusVerdict(as[int](raw.get("StatusCode")))
	v.RetryAfter = azureDelay(raw)
	return credentialFailure(v), true
}

// azureCredential judges an answer that a credential got, as from a vault.
// azcore wraps a credential's error as non-retriable, and never the API's.
func azureCredential(node error) (errclass.Verdict, bool) {
	if _, ok := node.(interface{ NonRetriable() }); !ok {
		return errclass.Verdict{}, false
	}
	nodes, ok := subtree(node)
	if !ok {
		return errclass.Verdict{}, true
	}
	for _, node := range nodes {
		if v, ok := azureResponse(node); ok {
			return credentialFailure(v), true
		}
	}
	return credentialFailure(errclass.Verdict{}), errclass.IsNotFound(node) // A missing Secret, for one.
}

func azureDelay(response view) time.Duration {
	return retryAfterMillis(as[http.Header](response.get("Header")), "Retry-After-Ms", "X-Ms-Retry-After-Ms")
}

// azurePathCodes say that a resource or one of its parents is missing. A child
// does not outlive its parent, so either way nothing is at the request's path.
var azurePathCodes = append([]string{
	"DeploymentNotFound", "ParentResourceNotFound", "ResourceGroupNotFound", "RoleAssignmentNotFound",
}, azureStorageCodes...)

// azureStorageCodes come from paths that hold only names, and so may look like a poll's.
var azureStorageCodes = []string{"BlobNotFound", "ContainerNotFound", "ShareNotFound"}

var azureCodes = tableOf(map[errclass.Class][]string{
	errclass.NotFound: {"NotFound", "ResourceNotFound"},
	errclass.InUse: {
		// Another resource depends on it.
		"AccountIsLocked", "CannotDeleteLoadBalancerWithPrivateLinkService", "CannotDeleteResource",
		"InUseNetworkSecurityGroupCannotBeDeleted", "InUsePrefixCannotBeDeleted", "InUseRouteTableCannotBeDeleted",
		"InUseSubnetCannotBeDeleted", "LoadBalancerInUseByVirtualMachineScaleSet", "NatGatewayInUseBySubnet",
		"NicInUse", "NicInUseWithPrivateEndpoint", "NicReservedForAnotherVm",
		"PrivateLinkServiceWithPrivateEndpointConnectionsCannotBeDeleted", "PublicIPAddressCannotBeDeleted",
		"ServiceWithOverlayMappingsCannotBeDeleted", "SnapshotsPresent",
		// Another operation must end first.
		"AnotherOperationInProgress", "OperationPreempted", "ReferencedResourceNotProvisioned",
		"ResourceGroupBeingDeleted",
	},
	errclass.Conflict:  {"PreconditionFailed"},
	errclass.Throttled: {"RetryableError"},
	errclass.Denied: {
		"AuthorizationFailed", "ExpiredAuthenticationToken", "InvalidAuthenticationToken", "LinkedAuthorizationFailed",
		"RequestDisallowedByPolicy", "ScopeLocked",
		"SubscriptionNotFound", // A 404 for the wrong subscription, tenant or cloud.
	},
	errclass.Invalid: {"InvalidResourceReference", "MissingSubscriptionRegistration"},
})
