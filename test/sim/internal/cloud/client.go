package cloud

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/safedelete/safedelete/test/sim/internal/stage"
	"github.com/safedelete/safedelete/test/sim/internal/trait"
)

// Caller says on whose behalf a client calls.
type Caller struct {
	Object types.UID
	// Connected is when the cleanup's plan began, or else when the client was made.
	Connected time.Time
	// CleansUp is false while it provisions.
	CleansUp bool
	// Scope is a second tag, on what the client creates.
	Scope string
}

// Call is one call.
type Call struct {
	*Caller
	// Asked is when the function that makes the call was itself called.
	Asked time.Time
}

// Client is a provider's SDK. Its methods take the stage's lock.
type Client struct {
	cloud   *Cloud
	account string
	caller  *Caller
}

// Connect returns a client for an account.
func (c *Cloud) Connect(account string, caller Caller) *Client {
	if caller.Connected.IsZero() {
		caller.Connected = time.Now()
	}
	return &Client{cloud: c, account: account, caller: &caller}
}

// Item is a resource as a read shows it.
type Item struct {
	Spec
	ID       string
	Deleting bool
}

// Filter selects resources by the fields that are set.
type Filter struct{ ID, Sort, Group, Name, Tag string }

func (f Filter) matches(r *Resource) bool {
	is := func(want, have string) bool { return want == "" || want == have }
	return is(f.ID, r.ID) && is(f.Sort, r.Sort) && is(f.Group, r.Group) && is(f.Name, r.Name) && is(f.Tag, r.Tag)
}

// List returns the resources that match.
func (c *Client) List(ctx context.Context, filter Filter) ([]Item, error) {
	var items []Item
	text := "look for " + filter.ID
	if filter.ID == "" {
		text += filter.Group + "/" + filter.Name + filter.Sort
	}
	err := c.call(ctx, text, func() (string, error) {
		found := c.find(filter)
		var states []string
		for _, r := range found {
			item := Item{Spec: r.Spec, ID: r.ID, Deleting: time.Now().Before(r.deletingUntil)}
			items = append(items, item)
			states = append(states, map[bool]string{false: r.ID, true: r.ID + " (deleting)"}[item.Deleting])
		}
		return "[" + strings.Join(states, ", ") + "]", nil
	})
	if err != nil {
		return nil, err
	}
	return items, nil
}

// ListScope returns what the controller has made: all of it, or what has the tag. It is no cleanup's look, so the witness is not told.
func (c *Client) ListScope(ctx context.Context, scope string) ([]Item, error) {
	var items []Item
	err := c.call(ctx, "list the scope "+scope, func() (string, error) {
		for _, r := range c.cloud.Resources {
			if r.Maker != nil && (scope == "" || r.Maker.Scope == scope) && r.isShown(time.Now()) {
				items = append(items, Item{Spec: r.Spec, ID: r.ID, Deleting: time.Now().Before(r.deletingUntil)})
			}
		}
		return strconv.Itoa(len(items)), nil
	})
	return items, err
}

func (c *Client) find(filter Filter) []*Resource {
	var found []*Resource
	now := time.Now()
	for _, r := range c.cloud.Resources {
		if r.Account != c.account || !filter.matches(r) || !r.isShown(now) {
			continue
		}
		found = append(found, r)
		if r.ExistsAt(now) {
			c.cloud.witness.Met(Call{Caller: c.caller}, r)
		}
	}
	return found
}

// Create makes a resource, even if there is one like it.
func (c *Client) Create(ctx context.Context, spec Spec) (Item, error) {
	item, _, err := c.Start(ctx, spec, How{})
	return item, err
}

// Ensure is Create that makes no second resource.
func (c *Client) Ensure(ctx context.Context, spec Spec) (Item, error) {
	item, _, err := c.Start(ctx, spec, How{Idempotent: true})
	return item, err
}

// How is what a create asks for beside the resource.
type How struct {
	// Idempotent makes no second resource.
	Idempotent bool
	// AsOperation returns the handle of a slow create, and does not wait.
	AsOperation bool
}

// Start is Create with options. It returns the resource, or else the handle of an operation.
func (c *Client) Start(ctx context.Context, spec Spec, how How) (item Item, operation string, _ error) {
	s := c.cloud.stage
	var made *Resource
	err := c.call(ctx, "create "+spec.Group+"/"+spec.Name, func() (string, error) {
		if c.account == OtherAccount {
			return "", &Error{Code: Denied}
		}
		i := slices.IndexFunc(c.cloud.Resources, func(r *Resource) bool {
			return how.Idempotent && r.Account == c.account && r.Spec == spec && r.ExistsAt(time.Now())
		})
		if i < 0 {
			made, i = c.begin(spec, how), len(c.cloud.Resources)-1
		}
		r := c.cloud.Resources[i]
		if time.Now().Before(r.deletingUntil) {
			return "", &Error{Code: InUse}
		}
		c.cloud.witness.Met(Call{Caller: c.caller}, r)
		takes := time.Until(r.ready)
		if takes > 0 && how.AsOperation && s.Use(trait.Operations) {
			operation = r.ID
			return "an operation for " + r.ID, nil
		}
		if takes <= 0 && made != nil && !how.Idempotent && s.Has(trait.RefusedRetries) && s.Chance("refuses "+spec.Name, 0.4) && s.Use(trait.RefusedRetries) {
			s.Note("cloud: the SDK's first try makes " + r.String())
			return "", &Error{Code: Taken}
		}
		item = Item{Spec: r.Spec, ID: r.ID}
		if takes <= 0 || made == nil && isShared(spec) {
			return r.ID, nil
		}
		return r.ID, s.Pass(ctx, takes) // It lands whether or not the caller waits.
	})
	if made != nil {
		s.Lock()
		made.Answered = time.Now()
		s.Unlock()
	}
	if err != nil {
		return Item{}, "", err
	}
	return item, operation, nil
}

func isShared(spec Spec) bool { return spec.Sort == Zone || spec.Sort == Domain }

func (c *Client) begin(spec Spec, how How) *Resource {
	s := c.cloud.stage
	if !how.Idempotent && s.Has(trait.RetriedCreates) && s.Chance("retries "+spec.Name, 0.3) && s.Use(trait.RetriedCreates) {
		s.Note("cloud: the SDK's first try makes " + c.cloud.add(c.account, spec, c.caller).String())
	}
	made := c.cloud.add(c.account, spec, c.caller)
	made.ready = time.Now()
	if s.Has(trait.SlowCreates) && s.Chance("slow create "+spec.Name, 0.4) && s.Use(trait.SlowCreates) {
		made.ready = made.ready.Add(s.Duration("create time "+spec.Name, 5*time.Second, 3*time.Minute))
		s.Note("cloud: starts to create " + spec.Group + "/" + spec.Name)
	}
	made.Visible = made.ready.Add(c.cloud.lag(made))
	return made
}

// IsOver reports whether an operation is.
func (c *Client) IsOver(ctx context.Context, operation string) (isOver bool, _ error) {
	err := c.call(ctx, "poll "+operation, func() (string, error) {
		i := slices.IndexFunc(c.cloud.Resources, func(r *Resource) bool { return r.ID == operation && r.Account == c.account })
		if i < 0 {
			return "", &Error{Code: NotFound}
		}
		isOver = !time.Now().Before(c.cloud.Resources[i].ready)
		return map[bool]string{false: "running", true: "over"}[isOver], nil
	})
	return isOver && err == nil, err
}

// Delete asks for a resource to be deleted. Asked is [Call.Asked].
func (c *Client) Delete(ctx context.Context, id string, asked time.Time) error {
	return c.call(ctx, "delete "+id, func() (string, error) {
		found := c.find(Filter{ID: id})
		switch {
		case c.cloud.strikes(trait.Denied, id):
			return "", &Error{Code: Denied}
		case c.cloud.strikes(trait.MissingParameter, id):
			return "", &Error{Code: NoParameter}
		case len(found) == 0 || !found[0].ExistsAt(time.Now()):
			return "", &Error{Code: NotFound}
		case c.cloud.isInUse(found[0]):
			return "", &Error{Code: InUse}
		}
		c.cloud.witness.Deleted(Call{Caller: c.caller, Asked: asked}, found[0])
		c.cloud.startDelete(found[0])
		return "accepted for " + found[0].Group + "/" + found[0].Name, nil
	})
}

// call takes a request to the cloud and its answer back, through the faults.
func (c *Client) call(ctx context.Context, text string, serve func() (string, error)) error {
	s := c.cloud.stage
	s.Lock()
	defer s.Unlock()
	if err := ctx.Err(); err != nil {
		return err
	}
	s.NoteCall()
	c.cloud.witness.Called(c.caller, text)
	latency := s.Duration(text, 5*time.Millisecond, 40*time.Millisecond)
	if err := s.Pass(ctx, latency); err != nil {
		return err
	}

	answer, err := "", c.cloud.refuse(ctx, text)
	if !c.caller.CleansUp {
		c.cloud.noteProvisioning(err)
	}
	if err == nil {
		answer, err = serve()
	}
	switch {
	case err != nil:
		s.Note("cloud: " + text + ": " + err.Error())
	case c.cloud.strikes(trait.LostReplies, text):
		s.Note("cloud: " + text + ": " + answer + ", but the reply is lost")
		err = &Error{Code: Unavailable}
	default:
		s.Note("cloud: " + text + ": " + answer)
	}
	if ended := s.Pass(ctx, latency); ended != nil {
		return ended
	}
	return err
}

// refuse returns the error of a request that has no effect, if this is one.
func (c *Cloud) refuse(ctx context.Context, text string) error {
	s := c.stage
	switch {
	case c.strikes(trait.Hangs, text):
		s.Note("cloud: " + text + " hangs")
		if err := s.Pass(ctx, s.Duration("hang", 3*time.Second, 8*time.Minute)); err != nil {
			return err
		}
		return &Error{Code: Unavailable}
	case c.strikes(trait.Errors, text):
		if c.failsInTurn {
			c.failures = append(c.failures[1:], c.failures[0])
			return &Error{Code: c.failures[0]}
		}
		return &Error{Code: stage.Pick(s, "error "+text, c.failures...)}
	case c.strikes(trait.Throttling, text):
		return &Error{Code: Throttled, RetryAfter: stage.Pick(s, "delay "+text, 0, time.Second, 20*time.Second)}
	case c.limiter != nil && !c.limiter.Allow():
		s.Use(trait.RateLimit)
		return &Error{Code: Throttled}
	}
	return nil
}

func (c *Cloud) strikes(fault trait.Trait, text string) bool {
	odds := c.Odds[fault]
	return odds > 0 && c.stage.Chance(string(fault)+text, odds) && c.stage.Use(fault)
}
