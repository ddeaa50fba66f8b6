// Package related is the other kinds that a cleanup involves: the dependents that
// must go before an object, and the dependencies that must stay until it has gone.
// It may list and delete dependents, and keep a finalizer on dependencies.
package related
