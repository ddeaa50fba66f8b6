package finalize

// The conditions that the package writes, beside pause.ConditionPaused.
const (
	// ConditionDeleting is True while a deletion is held, with the reason of the [Outcome].
	ConditionDeleting = "Deleting"
	// ConditionReady is False meanwhile, with [ReasonDeleting], under [Config.MarkNotReady].
	ConditionReady = "Ready"
	// ConditionOrphaned is True, with [ReasonNoParent], on a member that nobody has
	// deleted and whose parent is gone. It is False, with [ReasonParentFound], afterwards.
	ConditionOrphaned = "Orphaned"
	// ConditionFinalizerAdded is False, with the reason of the [Outcome], while a new object waits
	// for its finalizer. It is True, with [ReasonAdded], afterwards. An object that never waits has none.
	ConditionFinalizerAdded = "FinalizerAdded"
	// ConditionRecordsCopied is True, with [ReasonCopied]. Its message is a backup of
	// the object's record, which a replace would wipe.
	ConditionRecordsCopied = "RecordsCopied"
)

// The reasons of an [Outcome]. docs/operators.md gives the remedy for each.
const (
	ReasonWaiting           = "Waiting"           // For the cloud, or for what the message names.
	ReasonStepFailed        = "StepFailed"        // A step returned an error.
	ReasonPlanFailed        = "PlanFailed"        // The cleanup cannot start.
	ReasonInvalidPlan       = "InvalidPlan"       // The controller has a bug.
	ReasonPaused            = "Paused"            // The object, or a related one, is paused or moving.
	ReasonClusterMissing    = "ClusterMissing"    // The Cluster that the object names does not exist.
	ReasonWaitingForParent  = "WaitingForParent"  // The parent's teardown covers the object.
	ReasonNoParent          = "NoParent"          // A member's parent cannot be found.
	ReasonCreateWindow      = "CreateWindow"      // A create is too recent for absence to be trusted.
	ReasonWrongAccount      = "WrongAccount"      // The credentials lead to another account.
	ReasonOwnerUnknown      = "OwnerUnknown"      // Nothing shows whether a resource is the object's.
	ReasonCRDDeleted        = "CRDDeleted"        // An uninstall has deleted the object.
	ReasonLeftBehind        = "LeftBehind"        // The Cluster has vanished while it was paused.
	ReasonRetainVanished    = "RetainVanished"    // The policy retain was removed, and not withdrawn.
	ReasonOtherInstance     = "OtherInstance"     // The object is, or may be, another instance's.
	ReasonInvalidValue      = "InvalidValue"      // An annotation or a policy cannot be used.
	ReasonAPIError          = "APIError"          // A request to the API server failed.
	ReasonObjectChanging    = "ObjectChanging"    // The object changes faster than the cleanup runs.
	ReasonRequeued          = "Requeued"          // The pass ended only to start afresh.
	ReasonDeletionCompleted = "DeletionCompleted" // The finalizer is off.
)

// The reasons that no Outcome has.
const (
	// ReasonDeleting is that of [ConditionReady].
	ReasonDeleting    = "Deleting"
	ReasonParentFound = "ParentFound" // Of [ConditionOrphaned].
	ReasonAdded       = "Added"       // Of [ConditionFinalizerAdded].
	ReasonCopied      = "Copied"      // Of [ConditionRecordsCopied].
	// ReasonResourcesAbandoned is that of the Warning event which names what was given up.
	ReasonResourcesAbandoned = "ResourcesAbandoned"
)

// The annotations. docs/formats.md describes their values.
const (
	AnnotationDeletionPolicy = "safedelete/deletion-policy" // An operator's: "retain", "delete" or "destroy".
	AnnotationAbandon        = "safedelete/abandon"         // An operator's: "all", or names of steps.
	AnnotationAccount        = "safedelete/account"         // An operator's: accepts a change of account.
	AnnotationToken          = "safedelete/token"           // An operator's: takes retained resources back.
	AnnotationTakeOver       = "safedelete/take-over"       // An operator's: lets a copy replace its original.
	AnnotationInstance       = "safedelete/instance"        // An operator's: gives the object to an instance.
	AnnotationRecord         = "safedelete/record"          // Written with the finalizer.
)
