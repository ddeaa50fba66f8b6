package resources

import (
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/apistore"
	"github.com/safedelete/safedelete/finalize/internal/engine"
	"github.com/safedelete/safedelete/finalize/internal/plan"
)

// Prune deletes the resources of the entries that obj no longer wants, and then drops those entries.
func (s *Sort[R]) Prune(ctx context.Context, obj client.Object) error {
	record, err := s.newestRecord(ctx, obj)
	if err != nil {
		return err
	}
	wanted, err := s.wanted(ctx, obj)
	if err != nil {
		return err
	}
	unwanted := slices.DeleteFunc(s.recorded(record), func(entry annotation.Entry) bool { return slices.ContainsFunc(wanted, entry.Matches) })
	if len(unwanted) == 0 {
		return nil
	}
	spared, err := s.idsOf(ctx, obj, record, wanted)
	if err != nil {
		return err
	}

	isRetained, blockers := s.engine.RunOnLivingObject(ctx, obj, func(target engine.Target) []plan.Step {
		return []plan.Step{{Name: s.spec.Name, Declared: true, List: func(ctx context.Context) (items []plan.Item) {
			for _, entry := range unwanted {
				items = append(items, (&removal[R]{subject: s.subjectFor(ctx, obj, target.Record, entry), deletes: true, spared: spared}).item())
			}
			return items
		}}}
	})
	if isRetained || blockers != nil {
		return blockers.ErrWithMessage()
	}
	write, err := s.engine.EditRecord(ctx, obj, func(record *engine.Record) error {
		for _, entry := range unwanted {
			record.Own.ReplaceEntry(entry, annotation.Entry{})
		}
		return nil
	})
	if err != nil {
		return apistore.GoneAsChanged(err)
	}
	s.engine.ShareEdit(ctx, write, obj)
	for _, entry := range unwanted {
		s.engine.Records.WindowsOf(ctx, record).Forget(entry)
	}
	return nil
}

// idsOf returns the IDs of the wanted resources. An edit of the spec may have given one of them a new entry.
func (s *Sort[R]) idsOf(ctx context.Context, obj client.Object, record engine.Record, wanted []annotation.Entry) (ids []string, _ error) {
	for _, entry := range wanted {
		if id := record.Own.Entry(entry).ID; id != "" {
			ids = append(ids, id)
			continue
		}
		resources, err := s.spec.Find(ctx, s.subjectFor(ctx, obj, record, entry).call())
		if err != nil && !plan.IsCloudNotFound(s.engine.Settings.Policy.Classifier, err) {
			return nil, err
		}
		for _, resource := range resources {
			ids = append(ids, s.spec.Describe(resource).ID)
		}
	}
	return ids, nil
}
