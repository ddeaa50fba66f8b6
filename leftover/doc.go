// Package leftover reports cloud resources that no object claims, as after
// someone has stripped a finalizer or restored etcd from an old backup. It never deletes.
//
// Tag each resource with its scope, and with the token of its object. Then give
// [New] a function that lists one scope, and add the [Scanner] to the manager.
//
// # Guarantees
//
//   - The cloud is listed first, and then the objects, from the API server.
//   - A resource is reported only if two looks, a create window apart, both found it unclaimed.
//   - An error, a pause or a move voids the scan of a scope.
//
// # Assumptions
//
// [Config.Owners] has every kind whose objects make resources in the scope. The
// function that lists a scope returns an error if it cannot list all of it.
package leftover
