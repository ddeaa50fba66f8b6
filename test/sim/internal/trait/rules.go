package trait

// rule says how likely a trait is. It names only traits that come before it.
type rule struct {
	trait    Trait
	odds     float64
	isFault  bool
	needs    []Trait
	excludes []Trait
}

func feature(t Trait, odds float64) rule { return rule{trait: t, odds: odds} }

func fault(t Trait, odds float64) rule { return rule{trait: t, odds: odds, isFault: true} }

func (r rule) with(traits ...Trait) rule {
	r.needs = traits
	return r
}

func (r rule) without(traits ...Trait) rule {
	r.excludes = traits
	return r
}

func (r rule) fits(s Set) bool { return s.HasAll(r.needs...) && !s.HasAny(r.excludes...) }

var rules = []rule{
	feature(Around, 0.35),
	feature(ExistingMethod, 0.35).with(Around),
	feature(EmptyResult, 0.5).with(ExistingMethod),
	feature(Siblings, 0.4),
	feature(LabelLink, 0.4).with(Siblings),
	feature(SharedKeys, 0.3).with(Siblings),
	feature(MemberPlan, 0.3).with(Siblings).without(Around),
	feature(OrphanPlan, 0.5).with(Siblings),
	feature(TeardownFirst, 0.25).with(Siblings),
	feature(Hold, 0.3),
	feature(HoldFinds, 0.4).with(Hold),
	feature(Cluster, 0.5),

	feature(PlanFromSpec, 0.25),
	feature(PlanFromStatus, 0.33).without(PlanFromSpec),
	feature(PlanFromListing, 0.5).without(PlanFromSpec, PlanFromStatus),
	feature(SharedScope, 0.2),
	feature(NoObserve, 0.25),
	feature(Immediate, 0.3).with(NoObserve),
	feature(IDLists, 0.3),
	feature(Independent, 0.15).without(ExistingMethod),
	feature(Drain, 0.1).without(ExistingMethod),
	feature(BestEffort, 0.05).without(ExistingMethod),
	feature(Deadline, 0.05),

	feature(CreatesByHand, 0.35),
	feature(DeclaredSteps, 0.5).without(CreatesByHand, ExistingMethod),
	feature(CallsInThePass, 0.5).with(Around, DeclaredSteps),
	feature(Prunes, 0.5).without(CreatesByHand),
	feature(FindsByName, 0.4).without(CreatesByHand),
	feature(Adopts, 0.3).with(FindsByName),
	feature(Untagged, 0.2).with(DeclaredSteps, FindsByName),
	feature(Idempotent, 0.2).without(CreatesByHand, Untagged),
	feature(Operations, 0.4).without(CreatesByHand),
	feature(Account, 0.3),
	feature(SaveByUpdate, 0.3),
	feature(PatchHelper, 0.4).without(SaveByUpdate),
	feature(SamePass, 0.3),
	feature(LateFinalizer, 0.3).with(Around),
	feature(Precondition, 0.1),
	feature(OwnCondition, 0.2).with(Around),
	feature(RebuiltConditions, 0.1).with(Around),
	feature(ClearsIDs, 0.3).with(Around),
	feature(NoConditions, 0.2),
	feature(NoWatch, 0.2),
	feature(GenerationFilter, 0.3),
	feature(StockRateLimiter, 0.2),
	feature(IgnoresHeartbeat, 0.3),
	feature(Workers, 0.4),

	feature(SeveralObjects, 0.35),
	feature(ManyVolumes, 0.2),

	fault(SlowDeletes, 0.3),
	fault(FailedDeletes, 0.2).with(SlowDeletes),
	fault(SlowCreates, 0.08),
	fault(RetriedCreates, 0.05).without(CreatesByHand, Idempotent, Untagged),
	fault(RefusedRetries, 0.05).without(CreatesByHand, Idempotent, Untagged),
	fault(LostReplies, 0.1),
	fault(LaggingReads, 0.12),
	fault(Dependencies, 0.3),
	fault(Attachment, 0.12),
	fault(ComesBack, 0.12),
	fault(Strangers, 0.15),
	fault(StrangersID, 0.15).with(Strangers),
	fault(RateLimit, 0.08),
	fault(Throttling, 0.08),
	fault(Errors, 0.2),
	fault(Denied, 0.06),
	fault(MissingParameter, 0.05),
	fault(Hangs, 0.08),

	fault(Restart, 0.2),
	fault(SkewedClock, 0.3).with(Restart),
	fault(StaleCache, 0.15),
	fault(APIErrors, 0.12),
	fault(Pause, 0.1),
	fault(ClusterPause, 0.12).with(Cluster),
	fault(Move, 0.12).with(Cluster),
	fault(LeftBehind, 0.2).with(Move),
	fault(Restore, 0.07).without(Move),
	fault(MembersFirst, 0.4).with(Restore, LabelLink),
	fault(NoOwners, 0.25).with(Restore),
	fault(StaleOwners, 0.25).with(Restore, Siblings).without(LabelLink, NoOwners),
	fault(Replace, 0.1),
	fault(ReplaceOwners, 0.4).with(Replace),
	fault(Copy, 0.05),
	fault(Recreate, 0.06),
	fault(AddToSpec, 0.1),
	fault(DropFromSpec, 0.1),
	fault(ChangeKey, 0.15).with(SharedKeys),
	fault(MistypedParent, 0.12).with(LabelLink),
	fault(DestroysOrphan, 0.3).with(MistypedParent),
	fault(Heartbeat, 0.08),
	fault(Retain, 0.08),
	fault(RetainStripped, 0.25).with(Retain),
	fault(Abandon, 0.06),
	fault(ForcedRemoval, 0.05),
	fault(ForeignFinalizer, 0.1),
	fault(MissingSecret, 0.06),
	fault(OtherAccount, 0.15).with(Account),

	// The manual keeps the scope of an installation for objects that do not move.
	feature(ScansInstallation, 0.9).without(Move),
	feature(ScansByParent, 0.7).with(Siblings),

	feature(DeleteParent, 0.45).with(Siblings),
	feature(DeleteCluster, 0.2).with(Cluster).without(DeleteParent),
	feature(DeleteNamespace, 0.15).without(DeleteParent, DeleteCluster),
	feature(DeleteCRD, 0.05).without(DeleteParent, DeleteCluster, DeleteNamespace),
	feature(Foreground, 0.25).without(DeleteNamespace, DeleteCRD),
}
