// Package cloud holds [errclass.Rule] functions for the errors of cloud SDKs.
//
//	classifier := errclass.New(cloud.All)
//
// Package finalize knows them all without being told.
//
// It imports no SDK. A rule knows an error by its methods or else by its exact
// type, and leaves any other shape Unknown. Rules for different clouds combine in any order.
//
// The service's code decides before the HTTP status, and a bare 404 is never
// NotFound. A verdict's Code is the service's code, or the status if there is
// none. An SDK's failure to get credentials has the Code "Credentials".
//
// A code that a service also sends about something else than the request's target is
// Unknown, unless the error shows what it is about. [GoneIf] says which codes count. [Error] stands for a
// failure that arrives inside a successful response.
package cloud
