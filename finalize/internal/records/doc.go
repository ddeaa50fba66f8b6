// Package records keeps what the library stores on an object: it writes that, keeps
// a copy, and puts it back after a replace. It may read and write the one object.
// Package annotation has the formats.
package records
