package cloud_test

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/errclass/cloud"
	"github.com/safedelete/safedelete/internal/testenv"
)

var rules = []errclass.Rule{cloud.AWS, cloud.Azure, cloud.Google, cloud.OpenStack, cloud.Hetzner, cloud.STACKIT, cloud.MAAS, cloud.GoogleCloudProvider, cloud.VSphere}

func maas(status int, body string) error { return fmt.Errorf("status: %d, message: %s", status, body) }

func coded(code string) error { return cloud.Error(code, "text") }

func TestRulesInEitherOrder(t *testing.T) {
	backward := slices.Clone(rules)
	slices.Reverse(backward)
	for name, tc := range map[string]struct {
		err  error
		want string
	}{
		"EC2 item":                {coded("InvalidVpcEndpoint.NotFound"), "NotFound (InvalidVpcEndpoint.NotFound)"},
		"GCE operation":           {coded("RESOURCE_IN_USE_BY_ANOTHER_RESOURCE"), "InUse (RESOURCE_IN_USE_BY_ANOTHER_RESOURCE)"},
		"Hetzner action":          {coded("locked"), "InUse (locked)"},
		"code of two clouds":      {coded("SubnetNotFound"), "Invalid (SubnetNotFound)"},
		"unlisted code":           {coded("Novel"), "Unknown (Novel)"},
		"no code":                 {coded(""), "Unknown"},
		"message for a code":      {coded("token abc is wrong"), "Unknown"},
		"ID for a code":           {coded("a62c49f7347e4fc4"), "Unknown"},
		"MAAS 400":                {maas(400, "text"), "Invalid (400)"},
		"MAAS 401":                {maas(401, "text"), "Denied (401)"},
		"MAAS 403":                {maas(403, "text"), "Denied (403)"},
		"MAAS 404":                {maas(404, "text"), "Unknown (404)"},
		"MAAS 409":                {maas(409, "text"), "InUse (409)"},
		"MAAS 503, wrapped":       {fmt.Errorf("release: %w", maas(503, "text")), "Transient (503)"},
		"MAAS status in the body": {maas(500, "status: 404, message: text"), "Transient (500)"},
		"MAAS text, flattened":    {fmt.Errorf("release: %v", maas(409, "text")), "Unknown"},
		"MAAS status too long":    {maas(4040, "text"), "Unknown"},
	} {
		t.Run(name, func(t *testing.T) {
			testenv.Equal(t, "summary", tc.want, errclass.New(rules...).Summary(tc.err))
			testenv.Equal(t, "summary in reverse", tc.want, errclass.New(backward...).Summary(tc.err))
		})
	}
}

func TestGoneIf(t *testing.T) {
	const vpc, permission = "InvalidVpcID.NotFound", "InvalidPermission.NotFound"
	secret := apierrors.NewNotFound(schema.GroupResource{Resource: "secrets"}, "keys")
	for name, tc := range map[string]struct {
		rule  errclass.Rule
		err   error
		codes []string
		want  errclass.Class
	}{
		"listed":                      {cloud.AWS, coded(vpc), []string{vpc}, errclass.NotFound},
		"not listed":                  {cloud.AWS, coded(vpc), []string{permission}, errclass.Unknown},
		"no codes":                    {cloud.AWS, coded(vpc), nil, errclass.Unknown},
		"every branch":                {cloud.AWS, errors.Join(coded(vpc), coded(permission)), []string{vpc, permission}, errclass.NotFound},
		"one branch":                  {cloud.AWS, errors.Join(coded(vpc), coded("NoSuchEntity")), []string{vpc}, errclass.Unknown},
		"with a plain error":          {cloud.AWS, errors.Join(coded(vpc), io.EOF), []string{vpc}, errclass.Unknown},
		"with a missing Secret":       {cloud.AWS, errors.Join(coded(vpc), secret), []string{vpc}, errclass.Unknown},
		"marked":                      {cloud.AWS, errclass.Mark(io.EOF, errclass.NotFound), []string{vpc}, errclass.Unknown},
		"another cloud's":             {cloud.AWS, coded("not_found"), []string{vpc}, errclass.Unknown},
		"another class":               {cloud.AWS, coded("Throttling"), []string{"Throttling"}, errclass.Throttled},
		"Invalid":                     {cloud.AWS, coded("InvalidTarget"), []string{"InvalidTarget"}, errclass.NotFound},
		"InUse":                       {cloud.AWS, coded("IncorrectState"), []string{"IncorrectState"}, errclass.NotFound},
		"InUse, not listed":           {cloud.AWS, coded("IncorrectState"), []string{"InvalidTarget"}, errclass.InUse},
		"Invalid, and an outage":      {cloud.AWS, errors.Join(coded("InvalidTarget"), coded("Unavailable")), []string{"InvalidTarget", "Unavailable"}, errclass.Transient},
		"Invalid beneath a url.Error": {cloud.AWS, &url.Error{Err: coded("InvalidTarget")}, []string{"InvalidTarget"}, errclass.Invalid},
		"a denial":                    {cloud.AWS, coded("AuthFailure"), []string{"AuthFailure"}, errclass.Denied},
		"a conflict":                  {cloud.AWS, coded("ConcurrentModification"), []string{"ConcurrentModification"}, errclass.Conflict},
		"the SDK's validation":        {cloud.AWS, &legacy{io.EOF, "InvalidParameter"}, []string{"InvalidParameter"}, errclass.Invalid},
		"a bare 400":                  {cloud.MAAS, maas(400, "text"), []string{"400"}, errclass.Invalid},
		"empty code":                  {cloud.AWS, coded(""), []string{""}, errclass.Unknown},
		"beneath a url.Error":         {cloud.AWS, &url.Error{Err: coded(vpc)}, []string{vpc}, errclass.Unknown},
		"no rule":                     {nil, maas(404, "text"), []string{"404"}, errclass.Unknown},
		"MAAS 404":                    {cloud.MAAS, maas(404, "text"), []string{"404"}, errclass.NotFound},
		"MAAS page":                   {cloud.MAAS, maas(404, "\n<html>"), []string{"404"}, errclass.Unknown},
		"MAAS 409 not listed":         {cloud.MAAS, maas(409, "text"), []string{"404"}, errclass.InUse},
		"MAAS 409 listed":             {cloud.MAAS, maas(409, "text"), []string{"409"}, errclass.NotFound},
	} {
		t.Run(name, func(t *testing.T) {
			got := cloud.GoneIf(tc.rule, tc.err, tc.codes...)
			testenv.Equal(t, "class", tc.want, errclass.New(rules...).Of(got))
			testenv.Equal(t, "text", tc.err.Error(), got.Error())
			testenv.Equal(t, "wraps the original", true, errors.Is(got, tc.err))
		})
	}
	testenv.Must(t, cloud.GoneIf(cloud.AWS, nil, vpc))
}

// operation has the methods of an operation error of the AWS SDK v2.
type operation struct{ causes []error }

func (*operation) Service() string   { return "EC2" }
func (*operation) Operation() string { return "DeleteVpc" }
func (o *operation) Error() string   { return o.causes[0].Error() } // Endless in a cycle.
func (o *operation) Unwrap() []error { return o.causes }

// legacy has the methods of an error of the AWS SDK v1.
type legacy struct {
	error
	code string
}

func (l *legacy) Code() string   { return l.code }
func (*legacy) Message() string  { return "text" }
func (l *legacy) OrigErr() error { return l.error }

// ResponseError has the name and fields of Azure's type, in another package.
type ResponseError struct {
	error
	ErrorCode  string
	StatusCode int
}

func TestOddErrorsAreNotGone(t *testing.T) {
	cycle := &operation{}
	cycle.causes = []error{cycle, cycle, coded("InvalidVpcID.NotFound")}
	for name, tc := range map[string]struct {
		err  error
		want errclass.Class
	}{
		"nil":               {nil, errclass.Unknown},
		"typed nil of v2":   {(*operation)(nil), errclass.Unknown},
		"typed nil of v1":   {(*legacy)(nil), errclass.Unknown},
		"cycle":             {cycle, errclass.Unknown},
		"cycle for a cause": {&legacy{cycle, "RequestError"}, errclass.Transient},
		"look-alike":        {&ResponseError{io.EOF, "ResourceNotFound", 404}, errclass.Unknown},
	} {
		t.Run(name, func(t *testing.T) {
			testenv.Equal(t, "class", tc.want, errclass.New(rules...).Of(tc.err))
			for _, rule := range rules { // A Classifier would hide a panic.
				v, _ := rule(tc.err)
				testenv.Equal(t, "NotFound", false, v.Class == errclass.NotFound)
			}
		})
	}
}
