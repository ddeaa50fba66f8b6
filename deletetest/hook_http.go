package deletetest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"

	"github.com/safedelete/safedelete/deletetest/internal/cause"
)

// HTTPReply is the answer to a call that a fault has stopped. An empty field keeps its default.
type HTTPReply struct {
	Status int
	// Body is sent as application/json if it is JSON.
	Body string
}

func (r HTTPReply) isValid() bool { return r.Status == 0 || r.Status >= 200 && r.Status <= 599 }

func (r HTTPReply) write(w http.ResponseWriter, status int, err error) {
	if json.Valid([]byte(r.Body)) {
		w.Header().Set("Content-Type", "application/json")
	}
	w.WriteHeader(cmp.Or(r.Status, status))
	_, _ = io.WriteString(w, cmp.Or(r.Body, err.Error()))
}

// Handler makes each request to a fake REST API a place for faults. A call is
// named by its method and path, with a star for each number, UUID or long word
// with a digit, as in "DELETE /v2/droplets/*". DELETE counts as [Hook.Delete]. A call that is made
// to fail gets [Config.HTTPFailure] or [Config.HTTPThrottle]. Turn the SDK's retries off.
//
// Where the method does not say what is a delete, as at AWS, use [Hook.Call] and
// [Hook.Delete] inside the fake instead. The same goes for paths with other random parts.
func (h *Hook) Handler(cloud http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		reads := req.Method == http.MethodGet || req.Method == http.MethodHead
		c := cloudCall(req.Method+" "+cause.WithoutIDs(req.URL.Path), !reads, req.Method == http.MethodDelete)
		reply := httptest.NewRecorder()
		err := h.intercept(c, func() error {
			cloud.ServeHTTP(reply, req)
			if reply.Code >= http.StatusBadRequest {
				return fmt.Errorf("%d %s", reply.Code, http.StatusText(reply.Code))
			}
			return nil
		})
		switch {
		case errors.Is(err, errThrottled):
			h.run.setup.httpThrottle.write(w, http.StatusTooManyRequests, err)
		case errors.Is(err, errCloud), errors.Is(err, errCrashed):
			h.run.setup.httpFailure.write(w, http.StatusServiceUnavailable, err)
		default:
			maps.Copy(w.Header(), reply.Header())
			w.WriteHeader(reply.Code)
			_, _ = reply.Body.WriteTo(w) // If the client has left, it does not miss the reply.
		}
	})
}

// Transport is [Hook.Handler] for an SDK that takes an [http.Client]. It calls
// the fake directly, whatever the host, and opens no socket.
func (h *Hook) Transport(cloud http.Handler) http.RoundTripper { return inProcess{h.Handler(cloud)} }

type inProcess struct{ handler http.Handler }

func (t inProcess) RoundTrip(req *http.Request) (*http.Response, error) {
	served := req.Clone(req.Context())
	if served.Body == nil { // As on a server, where it never is.
		served.Body = http.NoBody
	}
	defer func() { _ = served.Body.Close() }()
	if err := req.Context().Err(); err != nil {
		return nil, err
	}
	recorder := httptest.NewRecorder()
	t.handler.ServeHTTP(recorder, served)
	response := recorder.Result()
	response.Request = req
	return response, nil
}
