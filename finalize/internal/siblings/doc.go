// Package siblings is parents and their members. It may list members, lock a
// parent, and run the engines of both kinds. It writes only through those.
//
// A member's pass starts in member_pass.go, and a parent's in teardown.go. Members
// leave by one algorithm, in departure.go, whether by themselves (alone.go) or all
// together (teardown.go). What the members' orders, such as retain, mean for the
// resources that they share is decided by giveUpForShared, in shared.go.
package siblings
