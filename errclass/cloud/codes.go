package cloud

import (
	"net/http"
	"regexp"
	"strconv"

	"github.com/safedelete/safedelete/errclass"
)

// codeTable holds the classes of a cloud's codes. A code listed as Unknown
// stays so whatever the status.
type codeTable map[string]errclass.Class

func tableOf(byClass map[errclass.Class][]string) codeTable {
	t := codeTable{}
	for class, codes := range byClass {
		for _, code := range codes {
			t[code] = class
		}
	}
	return t
}

// verdict judges an answer by its code and, if that is not listed, its status.
func (t codeTable) verdict(code string, status int) errclass.Verdict {
	class, listed := t[code]
	// A code for bad input may be about the login, as Google's "required" is on a 401.
	badLogin := class == errclass.Invalid && status == http.StatusUnauthorized
	if listed && !badLogin {
		return errclass.Verdict{Class: class, Code: code}
	}
	v := statusVerdict(status)
	if publishable(code) {
		v.Code = code
	}
	return v
}

// inBody is the rule for an [Error] with a listed code.
func (t codeTable) inBody(node error) (errclass.Verdict, bool) {
	if e, ok := node.(*bodyError); ok {
		if class, ok := t[e.code]; ok {
			return errclass.Verdict{Class: class, Code: e.code}, true
		}
	}
	return errclass.Verdict{}, false
}

// The Codes of 404s that are plainly about no resource. GoneIf accepts neither.
const (
	pageCode  = "404 page"  // It is not the API's.
	routeCode = "404 route" // It is about the call.
)

const routeHint = "this 404 names no resource, so check the endpoint and the version of the API"

// OperationPoll is the Code of a not-found from the poll of a long operation. Either the
// operation's record has expired or the operation has failed, so it is over. The class is Unknown.
const OperationPoll = "OperationPoll"

// orNoAccess matches a message which says that the resource may be there, and hidden from the caller.
var orNoAccess = regexp.MustCompile(`(?i)\bor\b.*\b(access|permission|authorized)`)

// isRead reports whether an HTTP method only reads.
func isRead(method string) bool { return method == http.MethodGet || method == http.MethodHead }

// statusVerdict judges by status alone. 400, 404 and 409 stay Unknown, since
// most clouds use each for several things.
func statusVerdict(status int) (v errclass.Verdict) {
	if status >= http.StatusMultipleChoices {
		v.Code = strconv.Itoa(status)
	}
	switch {
	case status == http.StatusTooManyRequests:
		v.Class = errclass.Throttled
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		v.Class = errclass.Denied
	case status == http.StatusRequestTimeout, status >= http.StatusInternalServerError:
		v.Class = errclass.Transient
	}
	return v
}

// A name has few digits, as in "InvalidIpv6Route53". An ID or a key has more.
var codeName = regexp.MustCompile(`^[A-Za-z][A-Za-z._]*(\d[A-Za-z._]*){0,3}$`)

// publishable reports whether a code from a server looks like a name, and not
// like a message or an ID.
func publishable(code string) bool {
	const maxLength = 80
	return len(code) <= maxLength && codeName.MatchString(code)
}
