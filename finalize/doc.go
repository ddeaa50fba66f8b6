// Package finalize keeps a finalizer on an object until its cloud resources
// are gone. Describe the cleanup as a plan of steps, and call [Finalizer.Guard]
// at the top of Reconcile:
//
//	if out := r.machines.Guard(ctx, m); !out.Proceed() {
//		return out.Result()
//	}
//
// # Guarantees
//
//   - Guard lets provisioning proceed only when the finalizer is stored, and
//     the object is neither paused nor deleting.
//   - Cleanup works from a live read of the object and its Cluster, and
//     looks for a pause again before each Delete.
//   - A step is done only when the cloud says that its resource is gone, and a
//     release follows one run of the whole plan, from its first step.
//   - The finalizer is removed only when every step is done or given up, and
//     only if nothing that the plan could read has changed.
//   - No write loses, duplicates or restores a finalizer, or touches a new
//     object of the same name.
//   - Nothing is deleted for an object that is a copy, or that an uninstall, a
//     missing parent or a move may have deleted by mistake.
//   - A held deletion always requeues.
//
// # Assumptions
//
// Steps are idempotent. Each resource is declared, with [Declare], or the plan can
// find it from what is stored on the object. One process reconciles an object at a time, as leader
// election ensures.
//
// # Caveats
//
// Whoever removes the finalizer by hand skips the cleanup, which
// [Finalizer.Watch] records. A pause stops the next Delete, and not a call
// that is under way.
package finalize
