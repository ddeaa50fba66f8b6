package cloud

import (
	"encoding/json"
	"net/http"
	"regexp"

	"github.com/safedelete/safedelete/errclass"
)

// STACKIT is the rule for the STACKIT SDK. Its errors have no code and no
// headers, so the Code is the status and there is no delay.
//
// A 404 is NotFound if it has the envelope of the IaaS API, and a 410 if it has that or a
// service broker's. The other services' replies look like a gateway's, and need [GoneIf]. A 409 is Unknown: it means
// "in use" on a delete and "exists" on a create, and the error does not say
// which call it was. A 403 is Denied, though the SDK's waiters take it as gone.
func STACKIT(node error) (errclass.Verdict, bool) { return judge("STACKIT", node, stackitResponse) }

func stackitResponse(node error) (errclass.Verdict, bool) {
	// All three, since gophercloud's error has the first.
	e, ok := node.(interface {
		GetStatusCode() int
		GetBody() []byte
		GetModel() any
	})
	if !ok {
		return errclass.Verdict{}, false
	}
	v := statusVerdict(e.GetStatusCode())
	switch e.GetStatusCode() {
	case http.StatusBadRequest, http.StatusUnprocessableEntity:
		v.Class = errclass.Invalid
	case http.StatusNotFound, http.StatusGone:
		return stackitMissing(v, e.GetStatusCode(), e.GetBody()), true
	}
	return v, true
}

// stackitNotTheResource matches a message that is about a route or about the resource's scope.
var stackitNotTheResource = regexp.MustCompile(`(?i)no route|route not found|not found: (project|region)|^(the )?(project|region)\b`)

func stackitMissing(v errclass.Verdict, status int, body []byte) errclass.Verdict {
	var object map[string]optionalText
	if json.Unmarshal(body, &object) != nil || len(object) == 0 {
		v.Code += " page"
		return v
	}
	_, echoesPath := object["path"] // As a gateway does.
	switch {
	case echoesPath, stackitNotTheResource.MatchString(string(object["msg"] + object["message"] + object["error_msg"])):
		return v
	case object["msg"] != "", status == http.StatusGone && object["description"] != "":
		v.Class = errclass.NotFound
		return v
	}
	return offerOptIn("STACKIT", v)
}
