package siblings

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/engine"
	"github.com/safedelete/safedelete/finalize/internal/link"
)

// What the cache shows of an object's relatives, for whose changes no pass is early. If it fails, a pass waits for its time.

func (g *Group) newsOfMembers(ctx context.Context, parent client.Object) (news engine.News) {
	members, _ := g.link.ListCachedRelatives(ctx, link.RefTo(parent))
	for _, member := range members {
		news = news.Add(g.Members.NewsOf(ctx, member))
	}
	return news
}

func (g *Group) newsOfParent(ctx context.Context, member client.Object) engine.News {
	ref, _ := g.link.CachedParentOf(ctx, member)
	if ref.Key.Name == "" {
		return engine.News{}
	}
	parent, found := g.link.GetCachedParent(ctx, ref)
	if !found {
		return engine.News{}
	}
	return g.Parents.NewsOf(ctx, parent)
}

func (g *Group) isCachedAsPaused(ctx context.Context, name client.ObjectKey) bool {
	member := g.Members.Spec.Kind.Blank()
	err := g.Members.Settings.Store.GetCached(ctx, name, member)
	return err == nil && !g.Members.Pauses.IsActive(member)
}
