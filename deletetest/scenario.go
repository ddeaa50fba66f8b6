package deletetest

import "context"

// playScenario is the story of every run: create, settle, delete, settle.
func (r *run) playScenario() {
	r.backend = r.setup.newBackend(r.clock.Now)
	r.unlocked(func() { r.system = r.setup.newSystem(&Hook{run: r}) })
	r.baseline = r.system.inventory()
	if r.only != nil {
		r.createOwnersFirst(r.only)
	} else {
		r.unlocked(r.system.addExisting)
		r.createOwnersFirst(r.setup.allObjects())
	}
	r.startProcess(len(r.history.changes))

	maxIdleRounds := usualIdleRounds
	for !r.hasEnded() {
		if r.actors.pauseStarted() {
			maxIdleRounds = pausedIdleRounds
		}
		r.settle(maxIdleRounds)
		if r.hasEnded() {
			return
		}
		r.noteRest()
		if r.only != nil || r.hasEnded() {
			return
		}
		advanced := r.injectAtRest() || r.advanceActors() || r.collectGarbage(true)
		held := r.heldObjects()
		switch {
		case advanced:
			maxIdleRounds = usualIdleRounds
		case r.actors.moveStarted():
			return // The move is complete, and the resources are the other copy's.
		case r.actors.isMistake():
			r.checkNothingIsLost()
			return
		case len(held) == 0 && r.isProbe:
			r.probeGiven()
			return
		case len(held) == 0:
			r.checkLeak()
			return
		case maxIdleRounds < stuckIdleRounds:
			maxIdleRounds = stuckIdleRounds
		case r.mayWaitForWhatWasForced():
			return
		default:
			r.reportStuck(held)
		}
	}
}

// noteRest is called whenever the controllers have settled.
func (r *run) noteRest() {
	r.actors.replaced = false
	if r.only == nil && !r.isProbe {
		r.checkDuplicates()
	}
	if r.provisioning != nil || r.hasEnded() {
		return
	}
	r.provisioning = &provisioning{resources: r.cloudResources(), timeline: r.timeline}
	for _, last := range r.process.lastPasses {
		if last.err != nil {
			r.provisioning.failed = append(r.provisioning.failed, last)
		}
	}
}

// probeGiven deletes the Given that a controller guards, to see which of the remaining resources are theirs.
func (r *run) probeGiven() {
	before := r.cloudResources()
	if len(before) == 0 {
		return
	}
	for _, obj := range r.existingObjects() {
		if r.hasControllersFinalizer(obj) {
			r.deleteObject(obj)
		}
	}
	r.settle(usualIdleRounds)
	r.goneWithGiven = without(before, r.cloudResources())
}

// cleanUp stops the process, and leaves a real server as the run found it.
func (r *run) cleanUp() {
	r.process.stop()
	if r.setup.server == nil {
		return
	}
	found := r.finding
	r.ctx = context.WithoutCancel(r.ctx)
	r.actors = actors{}
	for _, obj := range r.existingObjects() {
		r.forceDeleteObject(obj)
	}
	r.finding = found // What these removals leave behind is no finding.
}
