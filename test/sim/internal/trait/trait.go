// Package trait lists what a lifecycle can be made of. A lifecycle with no
// trait is the README's controller, which makes one object on a faultless cloud
// and then deletes it.
package trait

// Trait is one feature of the controller, or one fault.
type Trait string

// The form of the controller.
const (
	Around         Trait = "around"
	ExistingMethod Trait = "existing-method" // The cleanup is a reconcileDelete.
	EmptyResult    Trait = "empty-result"    // That method returns Result{}, nil while a task runs.
	Siblings       Trait = "siblings"
	LabelLink      Trait = "label-link"
	SharedKeys     Trait = "shared-keys"
	MemberPlan     Trait = "member-plan"
	OrphanPlan     Trait = "orphan-plan"
	TeardownFirst  Trait = "teardown-first"
	Hold           Trait = "hold"
	HoldFinds      Trait = "hold-finds" // The Hold looks its Secret up.
	Cluster        Trait = "cluster"
)

// Its plan.
const (
	PlanFromSpec    Trait = "plan-from-spec"
	PlanFromStatus  Trait = "plan-from-status"
	PlanFromListing Trait = "plan-from-listing"
	SharedScope     Trait = "shared-scope"
	NoObserve       Trait = "no-observe"
	Immediate       Trait = "immediate" // Each Delete returns nil only once its resource is gone.
	IDLists         Trait = "id-lists"
	Independent     Trait = "independent"
	Drain           Trait = "drain" // A Once step with a Deadline.
	BestEffort      Trait = "best-effort"
	Deadline        Trait = "deadline"
)

// How it creates, saves and is set up.
const (
	CreatesByHand     Trait = "creates-by-hand"
	DeclaredSteps     Trait = "declared-steps"    // The plan is made of the declared resources.
	CallsInThePass    Trait = "calls-in-the-pass" // The functions are given to Declared.With.
	Prunes            Trait = "prunes"
	FindsByName       Trait = "finds-by-name" // Find also shows what lacks the token.
	Adopts            Trait = "adopts"
	Untagged          Trait = "untagged"
	Idempotent        Trait = "idempotent"
	Operations        Trait = "operations" // A slow create returns a handle.
	Account           Trait = "account"
	SaveByUpdate      Trait = "save-by-update"
	PatchHelper       Trait = "patch-helper"
	SamePass          Trait = "same-pass"
	LateFinalizer     Trait = "late-finalizer"
	Precondition      Trait = "precondition"
	OwnCondition      Trait = "own-condition" // The around function flips one in each pass of a deletion.
	RebuiltConditions Trait = "rebuilt-conditions"
	ClearsIDs         Trait = "clears-ids"
	NoConditions      Trait = "no-conditions"
	NoWatch           Trait = "no-watch"
	GenerationFilter  Trait = "generation-filter"
	StockRateLimiter  Trait = "stock-rate-limiter"
	IgnoresHeartbeat  Trait = "ignores-heartbeat"
	Workers           Trait = "workers"
	ScansInstallation Trait = "scans-installation"
	ScansByParent     Trait = "scans-by-parent"
)

// The size.
const (
	SeveralObjects Trait = "several-objects"
	ManyVolumes    Trait = "many-volumes"
)

// The cloud.
const (
	SlowDeletes      Trait = "slow-deletes"
	FailedDeletes    Trait = "failed-deletes" // A delete is accepted, and later undone.
	SlowCreates      Trait = "slow-creates"
	RetriedCreates   Trait = "retried-creates" // The SDK sends a create twice.
	RefusedRetries   Trait = "refused-retries" // Its first try works, and the second is refused.
	LostReplies      Trait = "lost-replies"
	LaggingReads     Trait = "lagging-reads"
	Dependencies     Trait = "dependencies"
	Attachment       Trait = "attachment" // Something of a stranger's keeps a resource in use.
	ComesBack        Trait = "comes-back"
	Strangers        Trait = "strangers"    // Their resources have our names.
	StrangersID      Trait = "strangers-id" // The spec names one of them.
	RateLimit        Trait = "rate-limit"
	Throttling       Trait = "throttling"
	Errors           Trait = "errors"
	Denied           Trait = "denied"
	MissingParameter Trait = "missing-parameter" // A delete fails at a read, with a not-found.
	Hangs            Trait = "hangs"
)

// The world.
const (
	Restart          Trait = "restart"
	SkewedClock      Trait = "skewed-clock"
	StaleCache       Trait = "stale-cache"
	APIErrors        Trait = "api-errors"
	Pause            Trait = "pause"
	ClusterPause     Trait = "cluster-pause"
	Move             Trait = "move"
	LeftBehind       Trait = "left-behind" // The move leaves an object in the source.
	Restore          Trait = "restore"
	MembersFirst     Trait = "members-first"
	NoOwners         Trait = "restored-without-owners"
	StaleOwners      Trait = "restored-with-old-owners"
	Replace          Trait = "replace"
	ReplaceOwners    Trait = "replace-drops-owners"
	Copy             Trait = "copy"
	Recreate         Trait = "recreate"
	AddToSpec        Trait = "add-to-spec"
	DropFromSpec     Trait = "drop-from-spec"
	ChangeKey        Trait = "change-key"
	MistypedParent   Trait = "mistyped-parent"
	DestroysOrphan   Trait = "destroys-orphan"
	Heartbeat        Trait = "heartbeat"
	Retain           Trait = "retain"
	RetainStripped   Trait = "retain-stripped"
	Abandon          Trait = "abandon"
	ForcedRemoval    Trait = "forced-removal"
	ForeignFinalizer Trait = "foreign-finalizer"
	MissingSecret    Trait = "missing-secret"
	OtherAccount     Trait = "other-account"
)

// What is deleted first. With none of these, it is the objects themselves.
const (
	DeleteParent    Trait = "delete-parent"
	DeleteCluster   Trait = "delete-cluster"
	DeleteNamespace Trait = "delete-namespace"
	DeleteCRD       Trait = "delete-crd"
	Foreground      Trait = "foreground"
)
