package cloud

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/internal/errtree"
)

// MAAS is the rule for juju/gomaasapi v2 and spectrocloud/maas-client-go. The
// latter has no error type, so this rule alone reads text: a plain error that
// starts with "status: 404, message: ". The Code is the status.
//
// A 404 is Unknown, because MAAS also sends it for an unknown endpoint and for
// an address that is taken. On a get or delete by ID, opt in with
// GoneIf(MAAS, err, "404"), which still refuses a proxy's page and an unknown endpoint. A 409 is InUse.
func MAAS(node error) (errclass.Verdict, bool) { return judge("MAAS", node, maasText, maasServerError) }

var maasPrefix = regexp.MustCompile(`^status: ([3-5]\d\d), message: `)

func maasText(node error) (errclass.Verdict, bool) {
	// This is what fmt.Errorf makes when it wraps nothing. Other types are not
	// asked for their text: their Error may recurse, or write without a lock.
	if !errtree.IsPlain(node) {
		return errclass.Verdict{}, false
	}
	text := node.Error()
	match := maasPrefix.FindStringSubmatch(text)
	if match == nil {
		return errclass.Verdict{}, false
	}
	status, _ := strconv.Atoi(match[1])
	return maasVerdict(status, text[len(match[0]):]), true
}

func maasServerError(node error) (errclass.Verdict, bool) {
	for range maxNodes {
		if e := viewOf(node); e.is("github.com/juju/gomaasapi/v2", "ServerError") {
			v := maasVerdict(as[int](e.get("StatusCode")), as[string](e.get("BodyMessage")))
			v.RetryAfter = retryAfter(as[http.Header](e.get("Header")))
			return v, true
		}
		// The version of juju/errors that gomaasapi asks for has no Unwrap.
		wrapper, ok := node.(interface{ Underlying() error })
		if !ok {
			break
		}
		node = wrapper.Underlying()
	}
	return errclass.Verdict{}, false
}

func maasVerdict(status int, body string) errclass.Verdict {
	v := statusVerdict(status)
	switch {
	case status == http.StatusBadRequest:
		v.Class = errclass.Invalid
	case status == http.StatusConflict:
		v.Class = errclass.InUse
	case status == http.StatusNotFound && strings.HasPrefix(body, "Unknown API endpoint"):
		return errclass.Verdict{Code: routeCode, Hint: routeHint}
	case status == http.StatusNotFound && proxyText.MatchString(body):
		v.Code = pageCode
	case status == http.StatusNotFound:
		return offerOptIn("MAAS", v)
	}
	return v
}

// proxyText matches markup, JSON and a status in words. MAAS sends none of these for a missing object.
var proxyText = regexp.MustCompile(`^\s*[<{]|\b404\b`)
