package deletetest_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/safedelete/safedelete/deletetest"
	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/internal/testenv"
)

// restAPI keeps servers by name, and calls no hook.
func restAPI(cloud *fakeCloud) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("PUT /v2/projects/{project}/servers/{name}", func(w http.ResponseWriter, r *http.Request) {
		cloud.servers[r.PathValue("name")] = true
		w.Header().Set("Location", "there")
		w.WriteHeader(http.StatusCreated)
		_, _ = io.Copy(w, r.Body)
	})
	mux.HandleFunc("DELETE /v2/projects/{project}/servers/{name}", func(_ http.ResponseWriter, r *http.Request) {
		delete(cloud.servers, r.PathValue("name"))
	})
	return mux
}

// send returns the whole reply as text.
func send(ctx context.Context, c *http.Client, method, base string) (string, error) {
	req, err := http.NewRequestWithContext(ctx, method, base+"/v2/projects/4711/servers/w?token=secret", strings.NewReader("body"))
	if err != nil {
		return "", err
	}
	response, err := c.Do(req)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	return fmt.Sprintf("%d %s %s", response.StatusCode, response.Header.Get("Location"), strings.TrimSpace(string(body))), err
}

func TestHTTP(t *testing.T) {
	const put = " at cloud: PUT /v2/projects/*/servers/w #1"
	for way, connect := range map[string]func(*testing.T, *fakeCloud) (*http.Client, string){
		"Transport": func(_ *testing.T, cloud *fakeCloud) (*http.Client, string) {
			return &http.Client{Transport: cloud.hook.Transport(restAPI(cloud))}, "http://127.0.0.1"
		},
		"Handler": func(t *testing.T, cloud *fakeCloud) (*http.Client, string) {
			server := httptest.NewServer(cloud.hook.Handler(restAPI(cloud)))
			t.Cleanup(server.Close)
			return server.Client(), server.URL
		},
	} {
		for replay, want := range map[string]struct {
			firstReply string
			made       bool
			problems   []deletetest.Problem
		}{
			"clean":                    {firstReply: "201 there body", made: true},
			"fail" + put:               {firstReply: "503  deletetest: injected failure"},
			"lose-reply" + put:         {firstReply: "503  deletetest: injected failure", made: true},
			"pause at get Widget w #2": {firstReply: "201 there body", made: true, problems: []deletetest.Problem{deletetest.DeletedWhilePaused}},
		} {
			t.Run(way+"/"+replay, func(t *testing.T) {
				firstReply, made := "", false
				cfg := byHand(noRequeue(func(ctx context.Context, p widgetPass) error {
					c, base := connect(t, p.cloud)
					if p.deleting() {
						_, err := send(ctx, c, http.MethodDelete, base)
						testenv.Must(t, err)
						return p.release(ctx)
					}
					isNew := len(p.widget.Finalizers) == 0
					testenv.Must(t, p.protect(ctx))
					reply, err := send(ctx, c, http.MethodPut, base)
					if isNew {
						firstReply, made = reply, p.cloud.servers["w"]
					}
					return err
				}))
				cfg.Replay = replay
				testenv.Equal(t, "problems", want.problems, problems(explore(t, cfg)))
				testenv.Equal(t, "the first reply", want.firstReply, firstReply)
				testenv.Equal(t, "the server was made", want.made, made)
			})
		}
	}
}

func TestAThrottledCallSaysSo(t *testing.T) {
	var replies []string
	var direct error
	cfg := before(func(ctx context.Context, p widgetPass) error {
		if len(p.widget.Finalizers) > 0 {
			return nil
		}
		replies = nil
		c := &http.Client{Transport: p.cloud.hook.Transport(restAPI(p.cloud))}
		for range 11 {
			reply, err := send(ctx, c, http.MethodGet, "http://127.0.0.1")
			testenv.Must(t, err)
			replies = append(replies, reply[:3])
		}
		direct = p.cloud.PutServer("w")
		return nil
	})
	cfg.Replay = "throttle at get Widget w #1"
	testenv.Equal(t, "problems", nil, problems(explore(t, cfg)))
	testenv.Equal(t, "the tenth and the eleventh reply", []string{"405", "429"}, replies[9:])
	testenv.Equal(t, "the class without HTTP", errclass.Throttled, errclass.Of(direct))
}

func TestCallsThatReturnAValue(t *testing.T) {
	for replay, want := range map[string]struct {
		value    string
		problems []deletetest.Problem
	}{
		"clean":                           {value: "id"},
		"lose-reply at cloud: look up #1": {value: ""},
		"pause at get Widget w #2":        {value: "id", problems: []deletetest.Problem{deletetest.DeletedWhilePaused}},
	} {
		t.Run(replay, func(t *testing.T) {
			value := "not called"
			cfg := before(func(_ context.Context, p widgetPass) (err error) {
				answer := func() (string, error) { return "id", nil }
				if len(p.widget.Finalizers) == 0 {
					value, _ = deletetest.CallValue(p.cloud.hook, "look up", answer)
				} else if p.deleting() {
					_, err = deletetest.DeleteValue(p.cloud.hook, "start a delete", answer)
				}
				return err
			})
			cfg.Replay = replay
			report := explore(t, cfg)
			testenv.Equal(t, "the value", want.value, value)
			testenv.Equal(t, "problems", want.problems, problems(report))
			for _, v := range report.Violations {
				testenv.Equal(t, "the delete", "cloud: start a delete", v.Detail)
			}
		})
	}
}

func TestTheAuthorChoosesAnHTTPFailure(t *testing.T) {
	for replay, want := range map[string]string{
		"fail at cloud: GET /v2/projects/*/servers/w #1": `500  {"error":"busy"}`,
		"throttle at get Widget w #1":                    "403  deletetest: over the quota",
	} {
		t.Run(replay, func(t *testing.T) {
			var replies []string
			cfg := before(func(ctx context.Context, p widgetPass) error {
				c := &http.Client{Transport: p.cloud.hook.Transport(restAPI(p.cloud))}
				for i := 0; i < 11 && len(p.widget.Finalizers) == 0; i++ {
					reply, err := send(ctx, c, http.MethodGet, "http://127.0.0.1")
					testenv.Must(t, err)
					replies = append(replies, reply)
				}
				return nil
			})
			cfg.HTTPFailure = deletetest.HTTPReply{Status: http.StatusInternalServerError, Body: `{"error":"busy"}`}
			cfg.HTTPThrottle.Status, cfg.Replay = http.StatusForbidden, replay
			explore(t, cfg)
			testenv.Contains(t, "the replies", strings.Join(replies, "\n"), want)
		})
	}
}
