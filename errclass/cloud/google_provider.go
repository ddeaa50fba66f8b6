package cloud

import (
	"net/http"
	"regexp"

	"github.com/safedelete/safedelete/errclass"
)

// GoogleCloudProvider is [Google] for callers of
// GoogleCloudPlatform/k8s-cloud-provider. That module waits for Compute Engine
// operations itself, and keeps the code of a failed one only at the start of a
// message. This rule reads it from there, in an error that no server has sent.
// The bare 404s of that module's mocks stay Unknown: give them the reason "notFound".
func GoogleCloudProvider(node error) (errclass.Verdict, bool) {
	return judge("GoogleCloudProvider", node, failedOperation, Google)
}

var operationCode = regexp.MustCompile(`^([A-Z][A-Z0-9_]*) - `)

func failedOperation(node error) (errclass.Verdict, bool) {
	e := viewOf(node)
	if !e.is("google.golang.org/api/googleapi", "Error") {
		return errclass.Verdict{}, false
	}
	code := codeOfFailedOperation(e)
	return googleMissing(googleCodes.verdict(code, as[int](e.get("Code"))), as[string](e.get("Message"))), code != ""
}

// codeOfFailedOperation returns "" for an error that k8s-cloud-provider has not made.
func codeOfFailedOperation(e view) string {
	fromAServer := as[string](e.get("Body")) != "" || as[http.Header](e.get("Header")) != nil
	code := operationCode.FindStringSubmatch(as[string](e.get("Message")))
	if fromAServer || code == nil {
		return ""
	}
	return code[1]
}
