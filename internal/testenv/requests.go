package testenv

import (
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"k8s.io/client-go/rest"
)

// Requests logs requests at the HTTP transport.
type Requests struct {
	mu  sync.Mutex
	log []Request
	// BytesRead counts the bodies of the responses.
	BytesRead atomic.Int64
}

// Request is one logged request.
type Request struct{ Method, Path, Body string }

// Wrap returns a copy of cfg whose requests are logged. Watches are left out.
func (r *Requests) Wrap(cfg *rest.Config) *rest.Config {
	cfg = rest.CopyConfig(cfg)
	cfg.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(req *http.Request) (*http.Response, error) {
			if req.URL.Query().Get("watch") == "true" {
				return next.RoundTrip(req)
			}
			r.add(req)
			resp, err := next.RoundTrip(req)
			if err == nil {
				resp.Body = countedBody{ReadCloser: resp.Body, total: &r.BytesRead}
			}
			return resp, err
		})
	})
	return cfg
}

func (r *Requests) add(req *http.Request) {
	var body []byte
	if req.GetBody != nil {
		if reader, err := req.GetBody(); err == nil {
			body, _ = io.ReadAll(reader)
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.log = append(r.log, Request{req.Method, req.URL.Path, string(body)})
}

// Take returns the log and empties it.
func (r *Requests) Take() []Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	log := r.log
	r.log = nil
	return log
}

// Methods is Take, reduced to the methods of requests for objects.
func (r *Requests) Methods() (methods []string) {
	for _, req := range r.Take() {
		if strings.Contains(req.Path, "/namespaces/") { // Not discovery.
			methods = append(methods, req.Method)
		}
	}
	return methods
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

type countedBody struct {
	io.ReadCloser
	total *atomic.Int64
}

func (b countedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.total.Add(int64(n))
	return n, err
}
