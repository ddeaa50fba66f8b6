package oracle

import (
	"slices"
	"strings"
	"time"

	"github.com/safedelete/safedelete/test/sim/internal/cloud"
	"github.com/safedelete/safedelete/test/sim/internal/kube"
	"github.com/safedelete/safedelete/test/sim/internal/trait"
)

// Rule 7.

// Scans implements cloud.Witness.
func (o *Oracle) Scans(scanner trait.Trait) {
	if o.reports[scanner] == nil {
		o.reports[scanner] = map[string]bool{}
	}
}

// Reported implements cloud.Witness. An object that a restore has brought back this second may have come after the scan's list.
func (o *Oracle) Reported(scanner trait.Trait, id string) {
	o.stage.Note(string(scanner) + " reports " + id)
	o.reports[scanner][id] = true
	r := o.cloud.Resources[slices.IndexFunc(o.cloud.Resources, func(r *cloud.Resource) bool { return r.ID == id })]
	w := o.ownerOf(r)
	if !w.current.isGone && time.Since(w.current.created) > time.Second && !w.forgotten {
		o.report(FalseReport, "a scan reports %s, whose owner %s lives", r, w)
	}
}

// CheckReported reports whether each scanner has reported all that it must. If not, and that is overdue, it is a violation.
func (o *Oracle) CheckReported(isOverdue bool) bool {
	for _, scanner := range []trait.Trait{trait.ScansInstallation, trait.ScansByParent} {
		for _, r := range o.cloud.Resources {
			if reports := o.reports[scanner]; reports == nil || reports[r.ID] || !o.mustBeReported(scanner, r) {
				continue
			}
			if isOverdue {
				o.report(Unreported, "%s has left %s, and %s does not report it", o.ownerOf(r), r, text(scanner))
			}
			return false
		}
	}
	return true
}

func (o *Oracle) mustBeReported(scanner trait.Trait, r *cloud.Resource) bool {
	w, hasToken := o.ownerOf(r), r.Tag != "" && r.Tag != r.Group
	if w == nil || !hasToken || !r.Gone.IsZero() || !w.current.isGone {
		return false
	}
	if scanner == trait.ScansInstallation {
		return true
	}
	// The scope of a parent is scanned while that exists with its Cluster, and has its token.
	parent := w.parent.current
	hasCluster := !o.stage.Has(trait.Cluster) || parent.server.Get(kube.Key{Kind: "Cluster", Namespace: parent.last.GetNamespace(), Name: kube.Content(parent.last).Spec.ClusterName}) != nil
	return !parent.isGone && hasCluster && strings.Contains(parent.last.GetAnnotations()["safedelete/record"], `"token":"`+r.Maker.Scope+`"`)
}
