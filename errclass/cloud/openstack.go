package cloud

import (
	"encoding/json"
	"net/http"
	"strings"

	"github.com/safedelete/safedelete/errclass"
)

const gophercloud = "github.com/gophercloud/gophercloud/v2"

// OpenStack is the rule for gophercloud v2. The Code is Neutron's exception
// type, or the fault name of Nova or Cinder, such as "itemNotFound". Octavia
// and Glance send no code, so theirs is the status. A not-found is NotFound only if
// its message names a resource of the URL.
//
// A not-found in answer to a POST, PUT or PATCH is Unknown, because it may be
// about a reference. So is the "404" of a missing parent or of another service.
// So is a not-found on a list with a marker, which may be about the marker.
// Opt in with [GoneIf].
//
// Nova and Cinder send itemNotFound for a call that the requested microversion
// lacks. That is Unknown, and its Code is "404 route".
func OpenStack(node error) (errclass.Verdict, bool) {
	// Error is left out: Neutron's SubnetNotFound is another thing than AWS's,
	// and its class must not depend on the order of the rules.
	return judge("OpenStack", node, openStackResponse, openStackClient)
}

func openStackResponse(node error) (errclass.Verdict, bool) {
	e := viewOf(node)
	if !e.is(gophercloud, "ErrUnexpectedResponseCode") {
		return errclass.Verdict{}, false
	}
	request := openStackRequestOf(as[string](e.get("Method")), as[string](e.get("URL")))
	v := openStackVerdict(request, as[int](e.get("Actual")), as[[]byte](e.get("Body")))
	v.RetryAfter, v.Read = retryAfter(as[http.Header](e.get("ResponseHeader"))), isRead(request.method)
	switch {
	case request.last == "tokens":
		return credentialFailure(v), true
	case v.Class == errclass.NotFound && request.mayReferToOthers():
		v.Class = errclass.Unknown
		v = offerOptIn("OpenStack", v)
	}
	return v, true
}

func openStackVerdict(request openStackRequest, status int, body []byte) errclass.Verdict {
	const statusRateLimited = 498
	var reply openStackReply
	isJSON := json.Unmarshal(body, &reply) == nil
	v := neutronCodes.verdict(reply.NeutronError.Type, status)
	switch {
	case status == statusRateLimited:
		v.Class = errclass.Throttled
	case status == http.StatusNotFound && !isJSON:
		return errclass.Verdict{Code: pageCode}
	case status == http.StatusNotFound:
		return openStackNotFound(request, reply, v)
	case status == http.StatusConflict && reply.ConflictingRequest != nil:
		return errclass.Verdict{Class: errclass.InUse, Code: "conflictingRequest"}
	case status == http.StatusConflict && reply.Faultstring != "":
		v.Class = octaviaConflict(request, reply)
	}
	return v
}

// openStackNotFound refines v, the verdict on a 404 by its code alone.
func openStackNotFound(request openStackRequest, reply openStackReply, v errclass.Verdict) errclass.Verdict {
	switch {
	case reply.ItemNotFound != nil && reply.ItemNotFound.Message == webObStockNotFound:
		return errclass.Verdict{Code: routeCode, Hint: routeHint}
	case reply.ItemNotFound != nil && novaLacks(request, string(reply.ItemNotFound.Message)):
		return errclass.Verdict{Class: errclass.NotFound, Code: "itemNotFound"}
	case reply.ItemNotFound != nil && strings.HasPrefix(string(reply.ItemNotFound.Message), "Service "):
		return errclass.Verdict{Code: "404 service"} // It is down, so no opting in makes this mean "gone".
	case reply.ItemNotFound != nil:
		return errclass.Verdict{Code: "itemNotFound"}
	case neutronLacks(request, reply), octaviaLacks(request, reply), glanceLacks(request, reply):
		v.Class = errclass.NotFound
	case v.Class == errclass.NotFound && request.lacksAnIDOf(string(reply.NeutronError.Message)):
		v.Class = errclass.Unknown // As when a port goes while its network is being deleted.
	case reply.isStockNotFound():
		v.Hint = routeHint
	case v.Code == "404" && (reply.Faultstring != "" || reply.Title != ""):
		return offerOptIn("OpenStack", v)
	}
	return v
}

// openStackClient judges the errors that gophercloud makes itself.
func openStackClient(node error) (errclass.Verdict, bool) {
	switch e := viewOf(node); {
	case e.is(gophercloud, "ErrErrorAfterReauthentication"): // Older versions do not unwrap it.
		return openStackResponse(as[error](e.get("ErrOriginal")))
	case e.is(gophercloud, "ErrUnableToReauthenticate"):
		cause := as[error](e.get("ErrReauth"))
		v, ok := openStackResponse(cause)
		if !ok {
			v.Class = causeClass(cause)
		}
		return credentialFailure(v), true
	case e.is(gophercloud, "ErrServiceNotFound"), e.is(gophercloud, "ErrEndpointNotFound"):
		return errclass.Verdict{Class: errclass.Invalid, Code: "NotInCatalog"}, true
	case e.is(gophercloud, "ErrTimeOut"):
		return errclass.Verdict{Class: errclass.Transient, Code: "Timeout"}, true
	}
	return errclass.Verdict{}, false
}
