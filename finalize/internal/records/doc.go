// Package records reads and writes an object's record, and keeps the backups from
// which it is put back after a replace. It may read and write the one object.
// Package annotation has the formats.
package records
