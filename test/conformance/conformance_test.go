// Package conformance_test holds the rules of errclass/cloud against errors
// that the real SDKs make from the replies of loopback servers.
package conformance_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/errclass/cloud"
)

type testCase struct {
	name  string
	err   error
	want  string // The summary.
	delay time.Duration
	// trap says that err looks like a not-found, and the resource may be there.
	trap bool
	// read says that a NotFound answers a read, and so must not finish a delete.
	read bool
	// GoneIf must accept err with optIn, and must refuse it with all of refuse.
	optIn  string
	refuse []string
}

var sdks = []struct {
	name  string
	rule  errclass.Rule
	cases func(*testing.T) []testCase
}{
	{"AWS v2", cloud.AWS, awsCases},
	{"AWS v2 services", cloud.AWS, awsServiceCases},
	{"AWS v1", cloud.AWS, awsV1Cases},
	{"AWS v1 services", cloud.AWS, awsV1ServiceCases},
	{"AWS targets", cloud.AWS, awsTargetCases},
	{"Azure", cloud.Azure, azureCases},
	{"Google REST", cloud.Google, googleCases},
	{"Google targets", cloud.Google, googleTargetCases},
	{"gRPC", cloud.Google, grpcCases},
	{"OpenStack", cloud.OpenStack, openStackCases},
	{"Hetzner", cloud.Hetzner, hetznerCases},
	{"STACKIT", cloud.STACKIT, stackitCases},
	{"MAAS", cloud.MAAS, maasCases},
	{"vSphere", cloud.VSphere, vSphereCases},
}

func TestConformance(t *testing.T) {
	rules := []errclass.Rule{
		cloud.AWS, cloud.Azure, cloud.Google, cloud.GoogleCloudProvider, cloud.Hetzner, cloud.MAAS, cloud.OpenStack, cloud.STACKIT, cloud.VSphere,
	}
	slices.Reverse(rules)
	backward := errclass.New(rules...)

	var cases, traps, falseNotFounds int
	for _, sdk := range sdks {
		t.Run(sdk.name, func(t *testing.T) {
			for _, tc := range sdk.cases(t) {
				cases++
				if tc.trap {
					traps++
				}
				t.Run(tc.name, func(t *testing.T) {
					if tc.err == nil {
						t.Fatal("the SDK gave no error")
					}
					for _, c := range []errclass.Classifier{errclass.New(sdk.rule), errclass.New(cloud.All), backward} {
						falseNotFounds += tc.check(t, c, sdk.rule)
					}
				})
			}
		})
	}
	t.Logf("%d cases, %d traps, %d false NotFounds", cases, traps, falseNotFounds)
	equal(t, "false NotFounds", 0, falseNotFounds)
}

var errLabel = errors.New("cannot delete")

// check returns the number of false NotFounds.
func (tc testCase) check(t *testing.T, c errclass.Classifier, rule errclass.Rule) (falseNotFounds int) {
	err := fmt.Errorf("deleting: %w", tc.err)
	equal(t, "summary of "+err.Error(), tc.want, c.Summary(err))
	delay, _ := c.RetryAfter(err)
	equal(t, "delay", tc.delay, delay)
	if c.IsNotFound(err) {
		equal(t, "is from a read", tc.read, c.IsFromRead(err))
	} else if tc.want != "Unknown" {
		equal(t, "summary with a label", tc.want, c.Summary(fmt.Errorf("%w: %w", errLabel, err)))
	}
	if tc.optIn != "" {
		named := cloud.GoneIf(rule, err, tc.optIn)
		equal(t, "after opting in, is NotFound and from a read", []bool{true, false}, []bool{c.IsNotFound(named), c.IsFromRead(named)})
	}

	notGone := map[string]error{
		"joined with another error": cloud.GoneIf(rule, errors.Join(err, io.ErrClosedPipe), tc.optIn),
		"with the codes to refuse":  cloud.GoneIf(rule, err, tc.refuse...),
	}
	if tc.trap || !strings.HasPrefix(tc.want, "NotFound") {
		notGone["as it is"] = err
	}
	if tc.trap {
		notGone["by its status"] = cloud.GoneIf(rule, err, "400", "404 page", "404 route", "404 service")
	}
	for how, err := range notGone {
		if c.IsNotFound(err) {
			t.Errorf("false NotFound %s", how)
			falseNotFounds++
		}
	}
	return falseNotFounds
}

// These two stand in for internal/testenv, which would compile all of
// controller-runtime into this test.
func equal[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// reply answers every request alike. Its header lists names and values in turn.
func reply(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if strings.HasPrefix(body, "{") {
			w.Header().Set("Content-Type", "application/json")
		}
		for pair := range slices.Chunk(header, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

var (
	proxyPage = reply(404, "<html><body><h1>404 Not Found</h1></body></html>")
	// hangUp closes the connection with no reply.
	hangUp = http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
)

func serve(t *testing.T, h http.Handler) *httptest.Server {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return server
}

// errOf drops the result of a call.
func errOf[T any](_ T, err error) error { return err }
