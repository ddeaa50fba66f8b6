package cloud

import (
	"regexp"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/internal/errtree"
)

// Google's errors do not show the request, and one code serves for all that is missing. Only the message can rule it out.
var (
	googleNoRoute     = regexp.MustCompile(`(?i)^(method not found|requested method not found|the requested url)`)
	googleNoOperation = regexp.MustCompile(`/operations/|(?i:^(the )?operation\b)`)
	// A path that ends at the project or its location, or a sentence whose subject is the project.
	googleNoScope = regexp.MustCompile(`projects/[^/\s]+(/(zones|regions|locations)/[^/\s]+)?(\s|$)|` +
		`(?i:^(not found: |unknown |failed to find |the requested |requested |the specified |the )?(project|location|zone|region)\b)`)
	// A step may read these for what they hold.
	googleNoContent = regexp.MustCompile(`^No such object|/secrets/`)
)

// googleMissing makes a not-found Unknown if its message is not about a resource that a step deletes.
func googleMissing(v errclass.Verdict, message string) errclass.Verdict {
	switch {
	case v.Class != errclass.NotFound:
	case googleNoRoute.MatchString(message):
		return errclass.Verdict{Code: routeCode, Hint: routeHint}
	case googleNoOperation.MatchString(message):
		return errclass.Verdict{Code: OperationPoll}
	case googleNoScope.MatchString(message), googleNoContent.MatchString(message), orNoAccess.MatchString(message):
		v.Class = errclass.Unknown
	}
	return v
}

// googleStorage judges what cloud.google.com/go/storage makes of any 404: one of its sentinels, joined to the API's error.
func googleStorage(node error) (errclass.Verdict, bool) {
	const noBucket, noObject = "storage: bucket doesn't exist", "storage: object doesn't exist"
	branches, _ := errtree.Causes(node)
	if len(branches) != 2 || !errtree.IsPlain(branches[0]) || branches[0].Error() != noBucket && branches[0].Error() != noObject {
		return errclass.Verdict{}, false
	}
	nodes, _ := subtree(branches[1])
	for _, cause := range nodes {
		if more, _ := errtree.Causes(cause); more != nil || viewOf(cause).is("net/url", "Error") {
			break
		}
		v, ok := googleREST(cause)
		if !ok {
			v, ok = grpcStatus(cause)
		}
		if ok && v.Class == errclass.NotFound && branches[0].Error() == noObject {
			v.Class = errclass.Unknown
		}
		if ok {
			return v, true
		}
	}
	return errclass.Verdict{}, false
}
