// Package cloud is the simulated cloud. It knows nothing of the library.
package cloud

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/safedelete/safedelete/test/sim/internal/stage"
	"github.com/safedelete/safedelete/test/sim/internal/trait"
)

// The sorts of resource. A machine has a VPC, volumes and a server. The members
// of a parent share a zone, and some of them a domain.
const (
	VPC    = "vpc"
	Volume = "volume"
	Server = "server"
	Zone   = "zone"
	Domain = "domain"
)

// The accounts. The credentials of the second cannot create.
const (
	HomeAccount  = "home"
	OtherAccount = "other"
)

// Spec is what a create asks for. Names need not be unique.
type Spec struct {
	Sort string
	// Group and Name make up the resource's name. Those of one machine have one Group.
	Group, Name string
	Tag         string
	// Zone is what a server keeps in use, beside its group's VPC.
	Zone string
}

// Resource is one that exists, has existed, or is being made.
type Resource struct {
	Spec
	ID, Account string
	// Maker is nil for a stranger's.
	Maker *Caller
	// Reads show it from Visible, and it is gone at Gone, if that is set.
	Created, Visible, Gone time.Time
	// Answered is when the call that made it returned.
	Answered time.Time
	// CameBack is when someone last made it again.
	CameBack time.Time

	// ready is when its create ends.
	ready         time.Time
	deletingUntil time.Time
	shownUntil    time.Time
	hasFailed     bool
}

func (r *Resource) String() string { return fmt.Sprintf("%s/%s (%s)", r.Group, r.Name, r.ID) }

// ExistsAt reports whether r exists at the time, or will later.
func (r *Resource) ExistsAt(t time.Time) bool { return r.Gone.IsZero() || r.Gone.After(t) }

func (r *Resource) isShown(now time.Time) bool {
	return !now.Before(r.Visible) && (r.ExistsAt(now) || now.Before(r.shownUntil))
}

// Witness is told what the controller does.
type Witness interface {
	// Called is told of every call, by its text, when it begins.
	Called(caller *Caller, text string)
	// Met is told of each existing resource that a call shows or acts on.
	Met(call Call, r *Resource)
	// Deleted is told before a delete takes effect.
	Deleted(call Call, r *Resource)
	// Scans is told of each scanner at set-up, and Reported of each line that it logs about a resource.
	Scans(scanner trait.Trait)
	Reported(scanner trait.Trait, id string)
}

// Cloud is one lifecycle's. Its own methods and fields need the stage's lock.
type Cloud struct {
	// Odds has, for each fault that is now at work, how likely it is to strike a call.
	Odds map[trait.Trait]float64
	// Attached has the groups whose VPC a stranger keeps in use.
	Attached map[string]bool

	Resources []*Resource

	stage   *stage.Stage
	witness Witness
	limiter *rate.Limiter
	// overrunSince and overrunUntil span the last series of throttled calls that provision.
	overrunSince, overrunUntil time.Time
	// failures are the codes of its broken servers, which get requests in turn or at random.
	failures    []string
	failsInTurn bool
}

// New returns an empty cloud.
func New(s *stage.Stage, witness Witness) *Cloud {
	c := &Cloud{Odds: map[trait.Trait]float64{}, Attached: map[string]bool{}, stage: s, witness: witness}
	if s.Has(trait.RateLimit) {
		burst := s.Number("burst", 3, 10)
		// The README asks that each call of a step can get through by itself.
		if s.Has(trait.ExistingMethod) {
			burst += 16
		}
		c.limiter = rate.NewLimiter(rate.Limit(s.Number("rate", 1, 4)), burst)
	}
	c.failures = []string{Internal, Unavailable, Strange}[s.Number("first failure", 0, 2):]
	c.failsInTurn = s.Chance("fails in turn", 0.5)
	return c
}

// noteProvisioning takes the refusal of a call that provisions, or nil.
func (c *Cloud) noteProvisioning(refusal error) {
	var answer *Error
	if !errors.As(refusal, &answer) || answer.Code != Throttled {
		return
	}
	if time.Since(c.overrunUntil) > time.Minute {
		c.overrunSince = time.Now()
	}
	c.overrunUntil = time.Now()
}

// IsOverrun reports whether provisioning has been over the rate limit for half an hour.
func (c *Cloud) IsOverrun() bool {
	return c.limiter != nil && time.Since(c.overrunUntil) <= time.Minute && time.Since(c.overrunSince) > 30*time.Minute
}

// LiftRateLimit is what the cloud's support does when asked.
func (c *Cloud) LiftRateLimit() { c.limiter = nil }

// Witness returns the one that the cloud was given.
func (c *Cloud) Witness() Witness { return c.witness }

// AddStrangers adds a resource that no object has made.
func (c *Cloud) AddStrangers(account string, spec Spec) *Resource { return c.add(account, spec, nil) }

func (c *Cloud) add(account string, spec Spec, maker *Caller) *Resource {
	r := &Resource{Spec: spec, ID: fmt.Sprint("id-", len(c.Resources)+1), Account: account, Maker: maker, Created: time.Now()}
	c.Resources = append(c.Resources, r)
	return r
}

// BringBack makes a resource that is gone exist again, as it was.
func (c *Cloud) BringBack(r *Resource) {
	r.Gone, r.deletingUntil, r.CameBack = time.Time{}, time.Time{}, time.Now()
}

// Remove deletes a resource by hand.
func (c *Cloud) Remove(r *Resource) { r.Gone = time.Now() }

// isInUse reports whether something keeps r from being deleted.
func (c *Cloud) isInUse(r *Resource) bool {
	if r.Sort == VPC && c.Attached[r.Group] {
		return c.stage.Use(trait.Attachment)
	}
	dependsOnIt := func(other *Resource) bool {
		inVPC := r.Sort == VPC && other.Group == r.Group && other.Tag == r.Tag
		inZone := r.Sort == Zone && other.Zone == r.Group
		return other.Sort == Server && other.Account == r.Account && other.ExistsAt(time.Now()) && (inVPC || inZone)
	}
	return slices.ContainsFunc(c.Resources, dependsOnIt) && c.stage.Use(trait.Dependencies)
}

// startDelete deletes r at once or slowly, or only seems to.
func (c *Cloud) startDelete(r *Resource) {
	s, now := c.stage, time.Now()
	if now.Before(r.deletingUntil) {
		return
	}
	r.deletingUntil = now
	if s.Has(trait.SlowDeletes) && s.Chance("is slow "+r.Name, 0.6) {
		s.Use(trait.SlowDeletes)
		r.deletingUntil = now.Add(s.Duration("delete time "+r.Name, time.Second, 2*time.Minute))
		if !r.hasFailed && s.Chance("fails "+r.Name, 0.5) && s.Use(trait.FailedDeletes) {
			r.hasFailed = true
			s.Note("cloud: the delete of " + r.String() + " will fail")
			return
		}
	}
	r.Gone = r.deletingUntil
	r.shownUntil = r.Gone.Add(c.lag(r))
}

// lag is how long reads miss a change. It is within the library's default create window.
func (c *Cloud) lag(r *Resource) time.Duration {
	if !c.stage.Has(trait.LaggingReads) || c.stage.Chance("no lag "+r.Name, 0.4) {
		return 0
	}
	c.stage.Use(trait.LaggingReads)
	return c.stage.Duration("lag "+r.Name, 200*time.Millisecond, 45*time.Second)
}
