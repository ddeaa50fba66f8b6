package trait

import (
	"fmt"
	"slices"
	"strings"
)

// Set is the traits of one lifecycle.
type Set map[Trait]bool

// All lists every trait.
func All() []Trait {
	all := make([]Trait, len(rules))
	for i, r := range rules {
		all[i] = r.trait
	}
	return all
}

// Draw chooses traits. Roll gives a number in [0, 1) that depends on its label
// alone, so a new trait leaves the others of each seed as they were.
func Draw(roll func(label string) float64) Set {
	// Some lifecycles are quiet and some are wild: a fault can hide another.
	wildness := []float64{0.3, 1, 2}[int(3*roll("wildness"))]
	set := Set{}
	for _, r := range rules {
		odds := r.odds
		if r.isFault {
			odds *= wildness
		}
		if r.fits(set) && roll(string(r.trait)) < odds {
			set[r.trait] = true
		}
	}
	return set
}

// Of returns a set of the given traits.
func Of(traits ...Trait) Set {
	set := Set{}
	for _, t := range traits {
		set[t] = true
	}
	return set
}

// Parse reads what String gives.
func Parse(text string) (Set, error) {
	set := Set{}
	for name := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return r == ',' || r == ' ' }) {
		if name == none {
			continue
		}
		if !slices.Contains(All(), Trait(name)) {
			return nil, fmt.Errorf("there is no trait %q", name)
		}
		set[Trait(name)] = true
	}
	for _, r := range rules {
		if set[r.trait] && !r.fits(set) {
			return nil, fmt.Errorf("%s needs %v, and cannot go with %v", r.trait, r.needs, r.excludes)
		}
	}
	return set, nil
}

const none = "none"

// List gives the traits in the order of [All].
func (s Set) List() []Trait {
	return slices.DeleteFunc(All(), func(t Trait) bool { return !s[t] })
}

func (s Set) String() string {
	var names []string
	for _, t := range s.List() {
		names = append(names, string(t))
	}
	if names == nil {
		return none
	}
	return strings.Join(names, ",")
}

// Without returns the set less one trait, and less those that need it.
func (s Set) Without(dropped Trait) Set {
	rest := Set{}
	for _, r := range rules {
		if s[r.trait] && r.trait != dropped && r.fits(rest) {
			rest[r.trait] = true
		}
	}
	return rest
}

// HasAny reports whether the set has one of the traits.
func (s Set) HasAny(traits ...Trait) bool {
	return slices.ContainsFunc(traits, func(t Trait) bool { return s[t] })
}

// HasAll reports whether the set has each of the traits.
func (s Set) HasAll(traits ...Trait) bool {
	return !slices.ContainsFunc(traits, func(t Trait) bool { return !s[t] })
}
