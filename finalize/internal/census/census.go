// Package census lets one live list answer many questions of the form "who uses this?". Only a
// label can narrow a list, so a list for each object that goes would cost the square of their number.
package census

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/apistore"
	"github.com/safedelete/safedelete/finalize/internal/keylock"
	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/internal/object"
)

const (
	// keptFrom is the length from which a list is kept. A shorter one is a single page, and is made for each question.
	keptFrom = apistore.FirstPageSize
	// A list serves for a time that grows with its length, and none follows it in the first half of that. So
	// the bytes that are read in a second do not depend on the number of objects.
	lastsPerObject, shortestLife, longestLife = 20 * time.Millisecond, 10 * time.Second, time.Minute
)

// ErrTooSoon asks the caller to come back, when one list can serve it and others.
var ErrTooSoon = errors.New("another list is due in a moment")

// Anything is what an object uses if that cannot be told.
var Anything = client.ObjectKey{Name: "*"}

// Census knows the users of one kind, by what they use. It is safe for concurrent use.
type Census struct {
	store *apistore.Store
	like  func() client.Object
	uses  func(user client.Object) []client.ObjectKey
	// listing lets one list run at a time in each namespace.
	listing keylock.Mutexes

	mu      sync.Mutex
	moments Moment
	// kept and underWay are by the namespace that is listed, which is "" for all.
	kept, underWay map[string]*list
}

// Moment orders lists and other events. The zero value is before all lists.
type Moment uint64

type list struct {
	began   Moment
	at      time.Time
	length  int
	usersOf map[client.ObjectKey][]client.ObjectKey
	// deleting has the users that were.
	deleting map[client.ObjectKey]bool
	// noted has those that may have been made again since a read found them gone.
	noted map[client.ObjectKey]bool
}

func (l *list) life() time.Duration {
	return min(max(time.Duration(l.length)*lastsPerObject, shortestLife), longestLife)
}

// New returns a Census of the objects of like's kind. Like gives an empty one, which may be only metadata.
func New(store *apistore.Store, like func() client.Object, uses func(user client.Object) []client.ObjectKey) *Census {
	return &Census{store: store, like: like, uses: uses, kept: map[string]*list{}, underWay: map[string]*list{}}
}

// Now returns a moment after every list that has begun.
func (c *Census) Now() Moment {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.moments++
	return c.moments
}

// Note adds a user that the lists may lack. Call it for each stored object that this process lets use something.
func (c *Census) Note(user, used client.ObjectKey) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, namespace := range []string{user.Namespace, ""} {
		for _, l := range []*list{c.kept[namespace], c.underWay[namespace]} {
			if l == nil {
				continue
			}
			l.noted[user] = true
			if !slices.Contains(l.usersOf[used], user) {
				l.usersOf[used] = append(l.usersOf[used], user)
			}
		}
	}
}

// Question asks for the users of one thing, in a namespace or, with "", in all.
type Question struct {
	Used      client.ObjectKey
	Namespace string
	// An earlier list shows that there are no more users only if it began After this, and shows
	// Leaver, if that is set, as deleting. So the answer was true at some time during the deletion.
	After  Moment
	Leaver client.ObjectKey
}

// Visit shows live versions of what may be users, for as long as visit returns true. It may show one twice.
func (c *Census) Visit(ctx context.Context, q Question, visit func(client.Object) bool) error {
	listing := c.listing.For(q.Namespace)
	listing.Lock() // A list that is under way may answer this question too.
	users, verdict := c.ask(clock.Now(ctx), q)
	if verdict == mustList {
		defer listing.Unlock()
		return c.visitListed(ctx, q, visit)
	}
	listing.Unlock()

	for _, key := range users {
		user := c.like()
		err := c.store.GetLive(ctx, key, user)
		if errors.Is(err, apistore.ErrGone) {
			c.drop(q, key)
			continue
		}
		if err != nil || !visit(user) {
			return err
		}
	}
	if verdict == mayLack {
		return ErrTooSoon
	}
	return nil
}

type verdict int

const (
	mustList verdict = iota
	hasAll
	mayLack
)

func (c *Census) ask(now time.Time, q Question) ([]client.ObjectKey, verdict) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.kept, func(_ string, l *list) bool { return now.Sub(l.at) > l.life() })
	l := c.kept[q.Namespace]
	switch {
	case l == nil:
		return nil, mustList
	case l.began > q.After && (q.Leaver.Name == "" || l.deleting[q.Leaver]):
		return slices.Concat(l.usersOf[q.Used], l.usersOf[Anything]), hasAll
	case now.Sub(l.at) < time.Duration(l.length)*lastsPerObject/2:
		return slices.Concat(l.usersOf[q.Used], l.usersOf[Anything]), mayLack
	}
	return nil, mustList
}

// drop spares the next question a request.
func (c *Census) drop(q Question, gone client.ObjectKey) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if l := c.kept[q.Namespace]; l != nil && !l.noted[gone] {
		l.usersOf[q.Used] = slices.DeleteFunc(l.usersOf[q.Used], func(user client.ObjectKey) bool { return user == gone })
	}
}

// visitListed stops within the first page if visit has had enough. Past that it reads to the end, and keeps the list.
func (c *Census) visitListed(ctx context.Context, q Question, visit func(client.Object) bool) error {
	l := &list{
		began: c.Now(), at: clock.Now(ctx),
		usersOf: map[client.ObjectKey][]client.ObjectKey{}, deleting: map[client.ObjectKey]bool{}, noted: map[client.ObjectKey]bool{},
	}
	c.mu.Lock()
	c.underWay[q.Namespace] = l
	c.mu.Unlock()

	keepLooking := true
	err := c.store.VisitLive(ctx, c.like(), []client.ListOption{client.InNamespace(q.Namespace)}, func(user client.Object) bool {
		c.add(l, user)
		keepLooking = keepLooking && visit(user)
		return keepLooking || l.length > keptFrom
	})

	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.underWay, q.Namespace)
	if err == nil && l.length > keptFrom {
		c.kept[q.Namespace] = l
	}
	return err
}

func (c *Census) add(l *list, user client.Object) {
	key, uses := client.ObjectKeyFromObject(user), c.uses(user)
	c.mu.Lock()
	defer c.mu.Unlock()
	l.length++
	for _, used := range uses {
		l.usersOf[used] = append(l.usersOf[used], key)
	}
	if object.Deleting(user) {
		l.deleting[key] = true
	}
}
