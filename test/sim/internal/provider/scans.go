package provider

import (
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/go-logr/logr/funcr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/leftover"
	"github.com/safedelete/safedelete/test/sim/internal/cloud"
	"github.com/safedelete/safedelete/test/sim/internal/kube"
	"github.com/safedelete/safedelete/test/sim/internal/trait"
)

func (r *reconciler) setUpScans(mgr ctrl.Manager) error {
	installation := leftover.InInstallation(func(ctx context.Context) ([]leftover.Resource, error) { return r.listScope(ctx, "") })
	parents := leftover.InParent(&kube.Network{}, func(ctx context.Context, n *kube.Network) ([]leftover.Resource, error) {
		intent, err := finalize.IntentOf(n)
		if err != nil {
			return nil, err
		}
		return r.listScope(ctx, intent.Token)
	})
	return errors.Join(r.setUpScan(mgr, trait.ScansInstallation, installation), r.setUpScan(mgr, trait.ScansByParent, parents))
}

var reportLine = regexp.MustCompile(`No object claims a resource.*"id"="([^"]+)"`)

func (r *reconciler) setUpScan(mgr ctrl.Manager, name trait.Trait, scope leftover.Scope) error {
	s := r.stage
	if !s.Use(name) {
		return nil
	}
	ids := func(m *kube.Machine) []string { return slices.Collect(maps.Values(m.Status.IDs)) }
	scanner, err := leftover.New(leftover.Config{
		Name: string(name), Manager: mgr, Scope: scope, Owners: []leftover.Owner{leftover.Kind(&kube.Machine{}, ids)},
		// Short ones bring scans into the middle of what people do.
		Interval: s.Duration("interval "+string(name), 2*time.Minute, 10*time.Minute),
	})
	if err != nil {
		return err
	}
	r.cloud.Witness().Scans(name)
	logger := funcr.New(func(_, line string) {
		if match := reportLine.FindStringSubmatch(line); match != nil {
			s.Lock()
			defer s.Unlock()
			r.cloud.Witness().Reported(name, match[1])
		}
	}, funcr.Options{})
	delay := s.Duration("first scan "+string(name), time.Millisecond, 10*time.Second)
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		time.Sleep(delay)
		return scanner.Start(log.IntoContext(ctx, logger))
	}))
}

func (r *reconciler) listScope(ctx context.Context, scope string) ([]leftover.Resource, error) {
	items, err := r.cloud.Connect(cloud.HomeAccount, cloud.Caller{}).ListScope(ctx, scope)
	var resources []leftover.Resource
	for _, item := range items {
		if item.Tag == item.Group { // What is made by hand has a name there, and no token.
			item.Tag = ""
		}
		resources = append(resources, leftover.Resource{ID: item.ID, Token: item.Tag})
	}
	return resources, err
}

// noteScope keeps the parent's token for the creates of a member.
func (r *reconciler) noteScope(parent *kube.Network, m *kube.Machine) {
	if intent, err := finalize.IntentOf(parent); err == nil {
		r.scopes.Store(m.UID, intent.Token)
	}
}
