package cloud

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/safedelete/safedelete/errclass"
)

var looksGone = regexp.MustCompile(`(?i)not_?(found|exist|attached|associated)|no_?such|non_?existent|\.Unknown$`)

// neverGone has the codes that look so, but are about a route or an operation's record.
var neverGone = []string{"ExtensionsNotFound", "HTTPNotFound", "NoSuchChange"}

const optInHint = "if that is about the resource itself, and not one that the request refers to or the step only reads, " +
	"then where the SDK is called, return "

// withHint says how to opt in to a not-found that does not finish a delete. It keeps a hint that the rule gave.
func withHint(rule string, v errclass.Verdict) errclass.Verdict {
	needsOptIn := v.Class == errclass.NotFound && v.Read ||
		v.Class == errclass.Unknown && looksGone.MatchString(v.Code) && !slices.Contains(neverGone, v.Code)
	if needsOptIn && v.Hint == "" {
		return offerOptIn(rule, v)
	}
	return v
}

// offerOptIn is also how a rule says that a bare status is its API's own, so that GoneIf accepts it.
func offerOptIn(rule string, v errclass.Verdict) errclass.Verdict {
	v.Hint = optInHint + fmt.Sprintf("cloud.GoneIf(cloud.%s, err, %q)", rule, v.Code)
	return v
}

func offersOptIn(v errclass.Verdict) bool { return strings.HasPrefix(v.Hint, optInHint) }
