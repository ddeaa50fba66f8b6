// Package resources creates and deletes the resources that an author has declared,
// by the entries of the object's record. It may call the author's functions, and
// edit the record through the engine.
//
// Whose a resource is, is decided in ownership.go. The rest is ensure.go and
// create.go for making resources, and remove.go and prune.go for deleting them.
package resources
