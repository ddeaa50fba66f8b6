// Package link finds the parent of a member, and the members of a parent. A held
// dependency counts as the parent of its users. The package only reads.
package link
