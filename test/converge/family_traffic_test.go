package converge_test

import (
	"net/http"
	"sync/atomic"

	"k8s.io/client-go/rest"
)

// familyTraffic stands between a process and the API server.
type familyTraffic struct {
	beforeWrite atomic.Pointer[func(*http.Request) error]
}

// interceptWrites runs a function before each write, which fails with its error.
func (t *familyTraffic) interceptWrites(intercept func(*http.Request) error) {
	t.beforeWrite.Store(&intercept)
}

func (t *familyTraffic) wrap(cfg *rest.Config) *rest.Config {
	cfg = rest.CopyConfig(cfg)
	cfg.Wrap(func(next http.RoundTripper) http.RoundTripper { return familyTransport{traffic: t, next: next} })
	return cfg
}

type familyTransport struct {
	traffic *familyTraffic
	next    http.RoundTripper
}

func (t familyTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	intercept := t.traffic.beforeWrite.Load()
	if intercept != nil && req.Method != http.MethodGet {
		if err := (*intercept)(req); err != nil {
			return nil, err
		}
	}
	return t.next.RoundTrip(req)
}
