package cloud

import (
	"cmp"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/safedelete/safedelete/errclass"
)

// Hetzner is the rule for hcloud-go v2, for both its Error and its ActionError.
// A reply that is not the API's JSON is Unknown, whatever its status. So is a not-found
// that may be about a reference: on a create, on an action that adds or attaches, and of a failed action.
//
// The client's getters return nil and no error for what is missing. A step's Observe must make Absent of that.
func Hetzner(node error) (errclass.Verdict, bool) {
	return judge("Hetzner", node, hetznerError, hetznerCodes.inBody)
}

func hetznerError(node error) (errclass.Verdict, bool) {
	const hcloud = "github.com/hetznercloud/hcloud-go/v2/hcloud"
	e := viewOf(node)
	if !e.is(hcloud, "Error") && !e.is(hcloud, "ActionError") {
		return errclass.Verdict{}, false
	}
	response := e.get("Response()")
	v := hetznerCodes.verdict(as[string](e.get("Code")), as[int](response.get("StatusCode")))
	method, path := as[string](response.get("Request").get("Method")), as[string](response.get("Request").get("URL").get("Path"))
	v.Read = isRead(method)
	switch {
	case v.Class != errclass.NotFound:
	case v.Read && strings.Contains(path, "/actions/"):
		v = errclass.Verdict{Code: OperationPoll}
	case method == http.MethodPost && !hetznerUndoes.MatchString(path), e.is(hcloud, "ActionError") && v.Code == "not_found":
		v.Class = errclass.Unknown
	}
	header := as[http.Header](response.get("Header"))
	v.RetryAfter = retryAfter(header)
	if v.Class == errclass.Throttled { // Every reply has the reset time.
		v.RetryAfter = cmp.Or(v.RetryAfter, hetznerReset(header))
	}
	return v, true
}

// hetznerUndoes matches the actions that name nothing but their resource, or that undo one link, which goes with either end.
var hetznerUndoes = regexp.MustCompile(`/actions/((delete|detach|disable|unassign)\w*|remove_(target|records)|change_protection|poweroff|shutdown)$`)

// hetznerReset is capped because the header says when the whole allowance is
// back, and a retry needs only a part of it.
func hetznerReset(h http.Header) time.Duration {
	at, err := strconv.ParseInt(h.Get("RateLimit-Reset"), 10, 64)
	if err != nil {
		return 0
	}
	return min(max(time.Until(time.Unix(at, 0)), 0), time.Minute)
}

var hetznerCodes = tableOf(map[errclass.Class][]string{
	// A call removes one target. It may remove a firewall from many resources, so
	// firewall_resource_not_found and firewall_already_removed are not here.
	errclass.NotFound: {"load_balancer_target_not_found", "not_found"},
	errclass.InUse: {
		"locked", "must_be_unassigned", "primary_ip_assigned", "resource_in_use", "server_is_load_balancer_target",
		"server_not_stopped", "volume_already_attached",
	},
	errclass.AlreadyExists: {"uniqueness_error"},
	errclass.Conflict:      {"conflict"},
	errclass.Throttled:     {"rate_limit_exceeded"},
	errclass.Transient: {
		"bad_gateway", "maintenance", "resource_unavailable", "robot_unavailable", "server_error", "service_error",
		"timeout",
	},
	errclass.Denied:  {"forbidden", "resource_locked", "token_readonly", "unauthorized"},
	errclass.Invalid: {"deprecated_api_endpoint", "invalid_input", "json_error", "protected", "unsupported_error"},
	errclass.Unknown: {"resource_limit_exceeded"}, // A quota, whatever its status.
})
