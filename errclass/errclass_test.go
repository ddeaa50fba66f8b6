package errclass_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/internal/testenv"
)

var (
	secrets  = schema.GroupResource{Resource: "secrets"}
	errPlain = errors.New("404 not found")
	notFound = apierrors.NewNotFound(secrets, "creds")
	internal = apierrors.NewInternalError(errPlain)
	invalid  = apierrors.NewBadRequest("no")
	denied   = apierrors.NewForbidden(secrets, "creds", errPlain)
	exists   = apierrors.NewAlreadyExists(secrets, "creds")
)

func wrap(err error) error      { return fmt.Errorf("wrapped: %w", err) }
func transport(err error) error { return &url.Error{Op: "Get", URL: "http://u:secret@h", Err: err} }

type cycle struct{ branches int }

func (c *cycle) Error() string   { return "cycle" }
func (c *cycle) Unwrap() []error { return slices.Repeat([]error{c}, c.branches) }

type panicky struct{}

func (panicky) Error() string { panic("Error") }
func (panicky) Unwrap() error { panic("Unwrap") }

// hashicorp has the shape of go-multierror, whose Unwrap gives one branch.
type hashicorp []error

func (h hashicorp) Error() string          { return "multi" }
func (h hashicorp) WrappedErrors() []error { return h }
func (h hashicorp) Unwrap() error          { return h[0] }

func TestOf(t *testing.T) {
	terminating := apierrors.NewForbidden(secrets, "creds", errPlain)
	terminating.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: "NamespaceTerminating"}}
	webhook := func(code int32) error { return &apierrors.StatusError{ErrStatus: metav1.Status{Code: code}} }

	for name, tt := range map[string]struct {
		err  error
		want errclass.Class
	}{
		"nil":                        {nil, errclass.Unknown},
		"text never decides":         {errPlain, errclass.Unknown},
		"not found, wrapped":         {wrap(wrap(notFound)), errclass.NotFound},
		"404 page":                   {apierrors.NewGenericServerResponse(404, "GET", secrets, "creds", "", 0, true), errclass.Unknown},
		"404 of an unknown route":    {apierrors.NewNotFound(secrets, ""), errclass.Unknown},
		"404 of a webhook":           {webhook(404), errclass.Unknown},
		"403 of a webhook":           {webhook(403), errclass.Denied},
		"500 of a webhook":           {webhook(500), errclass.Transient},
		"kind not served":            {&meta.NoKindMatchError{}, errclass.Unknown},
		"410 is not gone":            {apierrors.NewResourceExpired("old"), errclass.Transient},
		"conflict":                   {apierrors.NewConflict(secrets, "creds", errPlain), errclass.Conflict},
		"already exists":             {exists, errclass.AlreadyExists},
		"throttled":                  {apierrors.NewTooManyRequests("slow", 1), errclass.Throttled},
		"forbidden":                  {denied, errclass.Denied},
		"namespace terminating":      {terminating, errclass.InUse},
		"bad request":                {invalid, errclass.Invalid},
		"cancelled":                  {transport(context.Canceled), errclass.Canceled},
		"cancelled dial":             {&net.OpError{Err: context.Canceled}, errclass.Canceled},
		"deadline":                   {wrap(context.DeadlineExceeded), errclass.Transient},
		"no such host":               {&net.DNSError{IsNotFound: true}, errclass.Transient},
		"refused":                    {wrap(syscall.ECONNREFUSED), errclass.Transient},
		"missing file":               {&fs.PathError{Err: syscall.ENOENT}, errclass.Unknown},
		"bare EOF":                   {io.EOF, errclass.Unknown},
		"EOF in transport":           {transport(io.EOF), errclass.Transient},
		"unknown in transport":       {transport(errPlain), errclass.Unknown},
		"not found in transport":     {transport(wrap(notFound)), errclass.Unknown},
		"marked in transport":        {transport(errclass.Mark(errPlain, errclass.NotFound)), errclass.Unknown},
		"certificate":                {transport(x509.UnknownAuthorityError{}), errclass.Denied},
		"not TLS":                    {transport(tls.RecordHeaderError{}), errclass.Invalid},
		"mark overrides":             {errclass.Mark(notFound, errclass.InUse), errclass.InUse},
		"mark with no such class":    {errclass.Mark(notFound, 99), errclass.Unknown},
		"join of 404 and 500":        {errors.Join(notFound, internal), errclass.Transient},
		"join of 404 and text":       {errors.Join(notFound, errPlain), errclass.Unknown},
		"join of 404 and 400":        {errors.Join(notFound, invalid), errclass.Unknown},
		"join of 404 and 403":        {errors.Join(notFound, denied), errclass.Denied},
		"join of 404s":               {errors.Join(notFound, wrap(notFound)), errclass.NotFound},
		"two %w":                     {fmt.Errorf("%w: %w", context.Canceled, notFound), errclass.Canceled},
		"aggregate of one 404":       {utilerrors.NewAggregate([]error{notFound}), errclass.NotFound},
		"hashicorp's second branch":  {hashicorp{notFound, internal}, errclass.Transient},
		"typed nil":                  {(*apierrors.StatusError)(nil), errclass.Unknown},
		"typed nil wrapper":          {(*url.Error)(nil), errclass.Unknown},
		"typed nil vetoes":           {errors.Join(notFound, (*apierrors.StatusError)(nil)), errclass.Unknown},
		"methods that panic":         {panicky{}, errclass.Unknown},
		"empty multi-error":          {&cycle{0}, errclass.Unknown},
		"cycle":                      {&cycle{1}, errclass.Unknown},
		"cycle that forks":           {&cycle{3}, errclass.Unknown},
		"thousands of 404s are fine": {errors.Join(slices.Repeat([]error{notFound}, 10_000)...), errclass.NotFound},
	} {
		t.Run(name, func(t *testing.T) {
			testenv.Equal(t, "class", tt.want, errclass.Of(tt.err))
			testenv.Equal(t, "IsNotFound", tt.want == errclass.NotFound, errclass.IsNotFound(tt.err))
			testenv.Equal(t, "ignored", tt.err == nil || tt.want == errclass.NotFound, errclass.IgnoreNotFound(tt.err) == nil)
			if tt.err != nil {
				testenv.Contains(t, "summary", errclass.Summary(tt.err), tt.want.String())
			}
		})
	}
}

func TestRealHTTPFailures(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer server.Close()
	withCause, cancel := context.WithCancelCause(t.Context())
	cancel(notFound)

	for name, tt := range map[string]struct {
		ctx  context.Context
		want errclass.Class
	}{
		"the client times out":           {t.Context(), errclass.Transient},
		"the context's cause is our 404": {withCause, errclass.Unknown},
	} {
		t.Run(name, func(t *testing.T) {
			req, err := http.NewRequestWithContext(tt.ctx, http.MethodGet, server.URL, nil)
			testenv.Must(t, err)
			_, err = (&http.Client{Timeout: 10 * time.Millisecond}).Do(req) //nolint:bodyclose // It fails.
			testenv.Equal(t, "class", tt.want, errclass.Of(err))
		})
	}
}

type sdkError struct{ code, requestID string }

func (e *sdkError) Error() string { return e.code + " " + e.requestID }

func TestRules(t *testing.T) {
	errGone := errors.New("gone")
	c := errclass.New(
		nil,
		errclass.Sentinel(errGone, errclass.NotFound),
		errclass.Sentinel(fs.ErrPermission, errclass.Denied),
		errclass.Sentinel(hashicorp{errPlain}, errclass.Invalid), // Comparing it would panic.
		errclass.Type(func(e *sdkError) errclass.Verdict {
			return errclass.Verdict{Class: errclass.Throttled, Code: e.code, RetryAfter: time.Second}
		}))
	for name, tt := range map[string]struct {
		err     error
		summary string
		delay   time.Duration
	}{
		"nil":                     {nil, "", 0},
		"sentinel":                {wrap(errGone), "NotFound", 0},
		"sentinel by Is":          {syscall.EACCES, "Denied", 0},
		"sentinel in aggregate":   {utilerrors.NewAggregate([]error{errGone, errPlain}), "Unknown", 0},
		"sentinel in transport":   {transport(errGone), "Unknown", 0},
		"uncomparable":            {hashicorp{notFound}, `NotFound (secrets "creds")`, 0},
		"type, without its ID":    {wrap(&sdkError{"Slow", "req-1"}), "Throttled (Slow)", time.Second},
		"type, typed nil":         {(*sdkError)(nil), "Unknown", 0},
		"mark keeps code, delay":  {errclass.Mark(&sdkError{"Slow", ""}, errclass.InUse), "InUse (Slow)", time.Second},
		"verdict sets them":       {errclass.Verdict{Code: "Mine", RetryAfter: time.Hour}.Mark(denied), "Unknown (Mine)", time.Hour},
		"the longest delay wins":  {errors.Join(apierrors.NewTooManyRequests("", 7), &sdkError{"Slow", ""}), "Throttled (Slow, TooManyRequests)", 7 * time.Second},
		"a long code is cut":      {&sdkError{strings.Repeat("é", 500), ""}, "Throttled (" + strings.Repeat("é", 126) + "...)", time.Second},
		"a URL is never quoted":   {transport(syscall.ECONNRESET), "Transient (Network)", 0},
		"a zero delay is no hint": {apierrors.NewServerTimeout(secrets, "get", 0), "Transient (ServerTimeout)", 0},
	} {
		t.Run(name, func(t *testing.T) {
			delay, ok := c.RetryAfter(tt.err)
			testenv.Equal(t, "summary", tt.summary, c.Summary(tt.err))
			testenv.Equal(t, "delay", tt.delay, delay)
			testenv.Equal(t, "has a delay", tt.delay > 0, ok)
		})
	}
}

func TestMarkKeepsTheError(t *testing.T) {
	marked := errclass.Mark(errPlain, errclass.InUse)
	testenv.Equal(t, "text", errPlain.Error(), marked.Error())
	testenv.Equal(t, "errors.Is", true, errors.Is(marked, errPlain))
	testenv.Must(t, errclass.Mark(nil, errclass.InUse))
}

func TestTreeProperties(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	pool := []error{
		notFound, notFound, notFound, invalid, invalid, denied, exists, errPlain, internal, context.Canceled,
		apierrors.NewTooManyRequests("", 3), apierrors.NewTooManyRequests("", 9), errclass.Mark(errPlain, errclass.InUse),
	}
	var tree func(leaves []error) error
	tree = func(leaves []error) error {
		if len(leaves) == 1 {
			return wrap(leaves[0])
		}
		cut := 1 + rng.IntN(len(leaves)-1)
		halves := []error{tree(leaves[:cut]), tree(leaves[cut:])}
		return []error{errors.Join(halves...), utilerrors.NewAggregate(halves), hashicorp(halves)}[rng.IntN(3)]
	}
	for range 2000 {
		leaves := make([]error, 1+rng.IntN(4))
		var longest time.Duration
		for i := range leaves {
			leaves[i] = pool[rng.IntN(len(pool))]
			delay, _ := errclass.RetryAfter(leaves[i])
			longest = max(longest, delay)
		}
		first := tree(leaves)
		rng.Shuffle(len(leaves), func(i, j int) { leaves[i], leaves[j] = leaves[j], leaves[i] })
		testenv.Equal(t, "summary in another shape", errclass.Summary(first), errclass.Summary(tree(leaves)))
		classed := slices.DeleteFunc(slices.Clone(leaves), func(err error) bool { return err == errPlain }) // It may be a label.
		for _, final := range []errclass.Class{errclass.NotFound, errclass.Invalid, errclass.AlreadyExists} {
			counted := classed
			if final == errclass.NotFound || len(classed) == 0 {
				counted = leaves
			}
			all := !slices.ContainsFunc(counted, func(err error) bool { return errclass.Of(err) != final })
			testenv.Equal(t, fmt.Sprint(leaves, " is ", final), all, errclass.Of(first) == final)
		}
		if slices.ContainsFunc(classed, func(err error) bool { return errclass.Of(err).Retryable() }) {
			testenv.Equal(t, fmt.Sprint(leaves, " is retryable"), true, errclass.Of(first).Retryable())
		}
		delay, _ := errclass.RetryAfter(first)
		testenv.Equal(t, "delay", longest, delay)
	}
}

func TestOfDoesNotAllocate(t *testing.T) {
	err := wrap(wrap(wrap(notFound)))
	testenv.Equal(t, "allocations", 0, testing.AllocsPerRun(100, func() { errclass.Of(err) }))
}
