package cause_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/safedelete/safedelete/deletetest/internal/cause"
	"github.com/safedelete/safedelete/internal/testenv"
)

func TestWithoutIDs(t *testing.T) {
	for text, want := range map[string]string{
		"/v2/droplets/4711":                    "/v2/droplets/*",
		"ec2 instance i-0abc123def":            "ec2 instance i-*",
		"ABCDEFAB-abcd-4bcd-abcd-abcdefabcdef": "*",
		"server default/web":                   "server default/web",
	} {
		testenv.Equal(t, text, want, cause.WithoutIDs(text))
	}
}

func leak(subjects []string, triggers ...string) cause.Cause {
	return cause.Cause{Symptom: "leak", Subjects: sets.New(subjects...), Triggers: sets.New(triggers...)}
}

func TestIsExplainedBy(t *testing.T) {
	disk, ip, both := []string{"disk"}, []string{"ip"}, []string{"disk", "ip"}
	recreate, stuck := leak(disk, "recreate"), leak(disk)
	recreate.Implied, stuck.Symptom = sets.New("delete"), "stuck"
	for name, tt := range map[string]struct {
		c      cause.Cause
		others []cause.Cause
		want   bool
	}{
		"itself":                          {leak(disk, "crash"), []cause.Cause{leak(disk, "crash")}, false},
		"fewer faults":                    {leak(disk, "crash", "delete"), []cause.Cause{leak(both, "crash")}, true},
		"fewer faults, between them":      {leak(both, "crash", "delete"), []cause.Cause{leak(disk, "crash"), leak(ip, "delete")}, true},
		"fewer faults, but less":          {leak(both, "crash", "delete"), []cause.Cause{leak(disk, "crash")}, false},
		"another fault":                   {leak(disk, "crash"), []cause.Cause{leak(disk, "delete")}, false},
		"the same fault, and a part":      {leak(both, "crash"), []cause.Cause{leak(disk, "crash")}, false},
		"the same fault, and more":        {leak(disk, "crash"), []cause.Cause{leak(both, "crash")}, true},
		"the same fault, another thing":   {leak(ip, "crash"), []cause.Cause{leak(disk, "crash")}, false},
		"a part that is itself explained": {leak(both, "crash", "delete"), []cause.Cause{leak(disk, "crash", "delete"), leak(disk, "delete")}, false},
		"an implied fault":                {recreate, []cause.Cause{leak(disk, "delete")}, true},
		"another symptom":                 {leak(disk, "crash"), []cause.Cause{stuck}, false},
	} {
		testenv.Equal(t, name, tt.want, tt.c.IsExplainedBy(tt.others))
	}
}

func TestIsCoveredBy(t *testing.T) {
	c := leak([]string{"disk", "ip"}, "crash", "delete")
	for name, want := range map[string]bool{
		c.String():                             true,
		" LEAK: disk,  ip; after crash\n":      true,
		"leak: disk, ip, server":               true,
		"leak: another disk, ip; after delete": true,
		"leak: disk; after crash":              false,
		"leak: disk, zip":                      false,
		"leak: disk, ip; after pause":          false,
		"leak: disk, ip; after delete-one":     false,
		"leak with no finalizer: disk, ip":     false,
		"leak":                                 false,
	} {
		testenv.Equal(t, name, want, c.IsCoveredBy(name, false))
	}
	testenv.Equal(t, "with any faults", true, c.IsCoveredBy("leak: disk, ip; after pause", true))
}

// However causes explain each other, every symptom is still reported.
func TestSomethingIsAlwaysLeft(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	some := func(all ...string) sets.Set[string] {
		return sets.New(slices.DeleteFunc(all, func(string) bool { return rng.IntN(2) == 0 })...)
	}
	for range 2000 {
		var all []cause.Cause
		for range 1 + rng.IntN(5) {
			c := cause.Cause{Symptom: "leak", Subjects: some("a", "b").Insert("c"), Triggers: some("x", "y", "z")}
			if c.Triggers.Has("z") {
				c.Implied = sets.New("x")
			}
			all = append(all, c)
		}
		if !slices.ContainsFunc(all, func(c cause.Cause) bool { return !c.IsExplainedBy(all) }) {
			t.Fatalf("nothing is left of %#v", all)
		}
	}
}
