package cloud

import (
	"net/http"
	"regexp"
	"strconv"

	"github.com/safedelete/safedelete/errclass"
)

// MAAS is the rule for github.com/spectrocloud/maas-client-go. That client has
// no error type, so this rule alone reads text: a plain error that starts with
// "status: 404, message: ". The Code is the status.
//
// A 404 is Unknown, because MAAS also sends it for an unknown endpoint and for
// an address that is taken. On a get or delete by ID, opt in with
// GoneIf(MAAS, err, "404"), which still refuses an HTML page. A 409 is InUse.
func MAAS(node error) (errclass.Verdict, bool) { return first(node, maasText) }

var maasPrefix = regexp.MustCompile(`^status: ([3-5]\d\d), message: (\s*<)?`)

func maasText(node error) (errclass.Verdict, bool) {
	// This is what fmt.Errorf makes when it wraps nothing. Other types are not
	// asked for their text: their Error may recurse, or write without a lock.
	if !viewOf(node).is("errors", "errorString") {
		return errclass.Verdict{}, false
	}
	match := maasPrefix.FindStringSubmatch(node.Error())
	if match == nil {
		return errclass.Verdict{}, false
	}
	status, _ := strconv.Atoi(match[1])
	v := statusVerdict(status)
	switch isPage := match[2] != ""; {
	case status == http.StatusBadRequest:
		v.Class = errclass.Invalid
	case status == http.StatusConflict:
		v.Class = errclass.InUse
	case status == http.StatusNotFound && isPage:
		v.Code = pageCode
	}
	return v, true
}
