package cloud

import (
	"slices"
	"unicode"

	"github.com/safedelete/safedelete/errclass"
)

// GoneIf says which codes mean that the caller's own resource is gone, as
// opposed to something that the request refers to. It returns err, with its
// text and chain intact:
//
//   - as NotFound if, by rule, every branch has one of the codes;
//   - as Unknown if it is any other NotFound;
//   - otherwise as it is. Nil stays nil.
//
// A code may be one that is Unknown by default, such as "Gateway.NotAttached", one
// of the service's that is Invalid or InUse, such as "InvalidTarget", or that of a
// read, which then finishes a step's Delete. Where the API sends no codes, it may be the
// status "404", "409" or "410". Naming any other status, a throttle, an outage or a denial has
// no effect. A proxy's page, anything beneath a *url.Error and a failure to get
// credentials never become NotFound.
//
// Call it once, on the SDK's error: a branch that has its class from
// [errclass.Mark] or an earlier GoneIf does not count as having a code.
func GoneIf(rule errclass.Rule, err error, codes ...string) error {
	// A branch that rule does not judge, such as a missing Secret, can be
	// NotFound in the first pass, but cannot then change class in the second.
	if errclass.New(listedAs(errclass.NotFound, rule, codes)).IsNotFound(err) &&
		errclass.New(listedAs(errclass.Invalid, rule, codes)).Of(err) == errclass.Invalid {
		return errclass.Mark(err, errclass.NotFound)
	}
	// The caller's classifier may hold more rules than this one.
	if errclass.New(rule, All).IsNotFound(err) {
		return errclass.Mark(err, errclass.Unknown)
	}
	return err
}

// listedAs returns a rule that gives class to what rule finds to have one of
// the codes, and Unknown to the rest of what it finds.
func listedAs(class errclass.Class, rule errclass.Rule, codes []string) errclass.Rule {
	return func(node error) (v errclass.Verdict, ok bool) {
		if rule != nil {
			v, ok = rule(node)
		}
		if e, inBody := node.(*bodyError); inBody && !ok {
			v, ok = errclass.Verdict{Code: e.code}, true
		}
		if v.Code != "" && slices.Contains(codes, v.Code) && canBeNamed(v) {
			return errclass.Verdict{Class: class}, ok
		}
		return errclass.Verdict{}, ok
	}
}

// localCodes are those of failures that the service never saw.
var localCodes = []string{awsValidationCode, "NotInCatalog", "ReadError", "RequestError", "ResponseTimeout"}

// canBeNamed reports whether GoneIf accepts v by its code.
func canBeNamed(v errclass.Verdict) bool {
	if isStatus := v.Code != "" && unicode.IsDigit(rune(v.Code[0])); isStatus {
		return v.Class == errclass.NotFound || offersOptIn(v) || v.Code == "409" && mayBeGone(v)
	}
	isRefusal := v.Class == errclass.Invalid || v.Class == errclass.InUse
	return mayBeGone(v) || isRefusal && publishable(v.Code) && !slices.Contains(localCodes, v.Code)
}

func mayBeGone(v errclass.Verdict) bool {
	// InUse is only a guess where a 409 comes with no code.
	return v.Class == errclass.NotFound || v.Class == errclass.Unknown || v.Class == errclass.InUse && v.Code == "409"
}
