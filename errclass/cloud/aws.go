package cloud

import (
	"net/http"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/internal/errtree"
)

// AWS is the rule for the AWS SDK, v2 and v1. It knows the codes of EC2, both
// Elastic Load Balancing APIs, Route 53, IAM, S3, EKS, Auto Scaling, SQS, SSM,
// Secrets Manager and EventBridge, and those that all services share. Use
// [GoneIf] for the not-found codes of other services.
//
// Errors of v2 name their operation, so a not-found code is NotFound only where it is
// about that operation's subject: never on a create or an attach, nor on a read of what
// a parameter, an object or a secret holds. Errors of v1 name none. There the codes that a
// deletion may meet about another resource, such as InvalidGroup.NotFound, need [GoneIf].
//
// Codes that say that a link is already undone, such as Gateway.NotAttached,
// InvalidTarget and IncorrectState, need [GoneIf].
func AWS(node error) (errclass.Verdict, bool) {
	return judge("AWS", node, awsV2, awsV1, awsItemCodes.inBody)
}

// awsValidationCode is that of a request that the SDK itself refuses.
const awsValidationCode = "InvalidParameter"

// The SDK v2 spreads one failure over a chain of these three.
type (
	awsOperation interface {
		Service() string
		Operation() string
	}
	awsResponse interface{ HTTPStatusCode() int }
	awsAPIError interface {
		ErrorCode() string
		ErrorMessage() string
	}
)

func awsV2(node error) (errclass.Verdict, bool) {
	switch node.(type) {
	case awsOperation, awsResponse, awsAPIError:
	default:
		return errclass.Verdict{Class: errclass.Invalid, Code: awsValidationCode},
			viewOf(node).is("github.com/aws/smithy-go", "InvalidParamsError")
	}
	nodes, ok := subtree(node)
	if !ok {
		return errclass.Verdict{}, true
	}
	return readAWSCall(nodes).verdict()
}

// awsCall is what the chain of one call holds.
type awsCall struct {
	operations []awsOperation
	code       string
	message    string
	status     int
	header     http.Header
	forks      bool
	kubernetes bool // As when a credential provider reads a Secret.
}

func readAWSCall(nodes []error) (c awsCall) {
	for _, node := range nodes {
		switch e := node.(type) {
		case *url.Error:
			return c // What lies beneath is not this call's answer.
		case awsOperation:
			c.operations = append(c.operations, e)
		case awsResponse:
			c.status = e.HTTPStatusCode()
			c.header = as[http.Header](viewOf(e).get("Response").get("Header"))
		case awsAPIError:
			c.code, c.message = e.ErrorCode(), e.ErrorMessage()
		case apierrors.APIStatus:
			c.kubernetes = true
		}
		branches, _ := errtree.Causes(node)
		c.forks = c.forks || len(branches) > 1
	}
	return c
}

func (c awsCall) verdict() (errclass.Verdict, bool) {
	if c.code == "" && c.status < http.StatusMultipleChoices && !c.kubernetes {
		return errclass.Verdict{}, false // No answer: the cause decides.
	}
	v := awsVerdict(c.code, c.message, c.status)
	v.RetryAfter = retryAfterMillis(c.header, "X-Amz-Retry-After")
	switch {
	case len(c.operations) > 1, len(c.operations) == 1 && c.status == 0:
		// The call was never sent. This is the answer of STS or the like.
		return credentialFailure(v), true
	case c.forks && (mayBeGone(v) || canBeNamed(v)):
		return errclass.Verdict{}, true
	case len(c.operations) == 0:
		v.Class = awsClassWithoutOperation(v)
		return v, true
	case c.code == s3NoBodyCode && !hasRequestID(c.header):
		v.Code = pageCode
	case s3HeadMissing(c):
		v.Class = errclass.NotFound
	default:
		v.Class = awsClassIn(c.operations[0], v)
	}
	v.Read = hasVerb(c.operations[0].Operation(), awsReadingVerbs...)
	return v, true
}
