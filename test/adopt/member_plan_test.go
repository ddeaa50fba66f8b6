package adopt_test

import (
	"context"
	"net/http"
	"testing"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testenv"
)

func TestMemberPlan(t *testing.T) {
	t.Parallel()
	for name, tt := range map[string]struct {
		cleanUp func(*family, *widget) finalize.Outcome
		// want are the credentials that the step is to use.
		want string
	}{
		"the member leaves": {want: "rotated", cleanUp: func(f *family, member *widget) finalize.Outcome {
			f.Remove(member)
			return f.pass(member)
		}},
		"a teardown": {want: "rotated", cleanUp: func(f *family, _ *widget) finalize.Outcome {
			f.Remove(f.parent)
			return f.teardown()
		}},
		"an orphan": {want: "default", cleanUp: func(f *family, member *widget) finalize.Outcome {
			f.removeParentByForce()
			f.Remove(member)
			return f.pass(member)
		}},
	} {
		t.Run(name+"/plan-sees-parent", func(t *testing.T) {
			run := func(withMemberPlan bool) (used []string, parentReads int) {
				f := newFamily(t)
				deleteWith := func(credentials string, member *widget) []finalize.Step {
					return []finalize.Step{{Name: "server", Immediate: true, Delete: func(ctx context.Context) error {
						used = append(used, credentials)
						return f.cloud.Delete(ctx, member.Name)
					}}}
				}
				f.config.Plan = func(_ context.Context, member *widget) ([]finalize.Step, error) {
					return deleteWith("default", member), nil
				}
				if withMemberPlan {
					f.siblingsConfig.MemberPlan = func(_ context.Context, p *parent, member *widget) ([]finalize.Step, error) {
						return deleteWith(p.Spec.Value, member), nil
					}
				}
				f.start()
				member := f.provisioned("a", "")
				f.Merge(f.parent, `{"spec":{"value":"rotated"}}`)
				f.requests.Take()

				testenv.Equal(t, "released", true, tt.cleanUp(f, member).Released())
				f.cloudHas()
				return used, f.takeRequestsFor(http.MethodGet, "parents")
			}

			_, readsWithout := run(false)
			used, reads := run(true)
			testenv.Equal(t, "the credentials", []string{tt.want}, used)
			testenv.Equal(t, "reads of the parent, against those with a plain Plan", readsWithout, reads)
		})
	}
}
