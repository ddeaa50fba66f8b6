package kube

import (
	"context"
	"errors"
	"net/url"
	"reflect"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/test/sim/internal/stage"
	"github.com/safedelete/safedelete/test/sim/internal/trait"
)

// liveClient is a process's way to the server. Its requests take time, and can fail.
type liveClient struct {
	client.Client
	process *Process
}

func (c liveClient) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	return c.request(ctx, "get "+key.Name, func() error { return c.Client.Get(ctx, key, obj, opts...) })
}

func (c liveClient) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	return c.request(ctx, "list", func() error { return c.Client.List(ctx, list, opts...) })
}

func (c liveClient) Update(ctx context.Context, obj client.Object, opts ...client.UpdateOption) error {
	return c.write(ctx, obj, func(sent client.Object) error { return c.Client.Update(ctx, sent, opts...) })
}

func (c liveClient) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
	return c.write(ctx, obj, func(sent client.Object) error { return c.Client.Patch(ctx, sent, patch, opts...) })
}

func (c liveClient) Delete(ctx context.Context, obj client.Object, opts ...client.DeleteOption) error {
	return c.write(ctx, obj, func(sent client.Object) error { return c.Client.Delete(ctx, sent, opts...) })
}

func (c liveClient) Status() client.SubResourceWriter {
	return liveStatus{SubResourceWriter: c.Client.Status(), live: c}
}

type liveStatus struct {
	client.SubResourceWriter
	live liveClient
}

func (s liveStatus) Update(ctx context.Context, obj client.Object, opts ...client.SubResourceUpdateOption) error {
	return s.live.write(ctx, obj, func(sent client.Object) error { return s.SubResourceWriter.Update(ctx, sent, opts...) })
}

func (s liveStatus) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.SubResourcePatchOption) error {
	return s.live.write(ctx, obj, func(sent client.Object) error { return s.SubResourceWriter.Patch(ctx, sent, patch, opts...) })
}

type countsLeft struct{}

// CountedAtMost tells the witness of only so many of the writes under ctx.
func CountedAtMost(ctx context.Context, writes int) context.Context {
	return context.WithValue(ctx, countsLeft{}, &writes)
}

// write sends a copy, so that obj learns nothing from a reply that is lost.
func (c liveClient) write(ctx context.Context, obj client.Object, send func(client.Object) error) error {
	server, sent := c.process.server, Copy(obj)
	err := c.request(ctx, "write "+obj.GetName(), func() error {
		if left, isLimited := ctx.Value(countsLeft{}).(*int); isLimited && *left > 0 {
			*left--
			server.witness.Wrote(KeyOf(obj))
		} else if !isLimited {
			server.witness.Wrote(KeyOf(obj))
		}
		return server.write(sent, true, func(context.Context) error { return send(sent) })
	})
	if err == nil {
		reflect.ValueOf(obj).Elem().Set(reflect.ValueOf(sent).Elem())
	}
	return err
}

func (c liveClient) request(ctx context.Context, text string, serve func() error) error {
	server := c.process.server
	s := server.stage
	s.Lock()
	defer s.Unlock()
	if err := errors.Join(ctx.Err(), c.process.ctx.Err()); err != nil {
		return err
	}
	s.NoteCall()
	latency := s.Duration(text, 300*time.Microsecond, 5*time.Millisecond)
	if err := s.Pass(ctx, latency); err != nil {
		return err
	}

	fails := server.faults.ErrorOdds > 0 && s.Chance("error "+text, server.faults.ErrorOdds) && s.Use(trait.APIErrors)
	var err error
	if !fails || s.Chance("takes effect "+text, 0.5) {
		err = serve()
	}
	if fails {
		s.Note(server.Name + ": " + text + ": the controller gets an error")
		err = stage.Pick[error](s, "which error "+text,
			apierrors.NewInternalError(errors.New("etcd is unavailable")),
			apierrors.NewTooManyRequests("too many requests", 1),
			&url.Error{Op: "Send", URL: server.Name, Err: context.DeadlineExceeded})
	}
	if ended := s.Pass(ctx, latency); ended != nil {
		return ended
	}
	return err
}

// cachedClient is a manager's client, which reads the cache.
type cachedClient struct {
	liveClient
	cache *processCache
}

func (c cachedClient) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	return c.cache.Get(ctx, key, obj, opts...)
}

func (c cachedClient) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	return c.cache.List(ctx, list, opts...)
}
