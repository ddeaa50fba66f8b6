package cloud

import (
	"net/http"

	"github.com/safedelete/safedelete/errclass"
)

// awsV1 judges an awserr.Error. Only the outermost code can give NotFound: the
// SDK nests the answers of credential services beneath codes of its own.
func awsV1(node error) (errclass.Verdict, bool) {
	e, ok := node.(interface {
		Code() string
		Message() string
		OrigErr() error
	})
	if !ok {
		return errclass.Verdict{}, false
	}
	var status int
	if failure, ok := node.(interface{ StatusCode() int }); ok {
		status = failure.StatusCode()
	}
	switch code := e.Code(); code {
	case "NoCredentialProviders", "EC2RoleRequestError", "WebIdentityErr", "CredentialsEndpointError",
		"SharedCredsLoad", "EmptyStaticCreds":
		return credentialFailure(errclass.Verdict{Class: causeClass(e.OrigErr())}), true
	case "RequestCanceled":
		if causeClass(e.OrigErr()) == errclass.Transient { // A deadline.
			return errclass.Verdict{Class: errclass.Transient, Code: code}, true
		}
		return errclass.Verdict{Class: errclass.Canceled, Code: code}, true
	case "RequestError", "ResponseTimeout", "ReadError":
		class := causeClass(e.OrigErr())
		if class != errclass.Denied && class != errclass.Invalid && class != errclass.Canceled {
			class = errclass.Transient
		}
		return errclass.Verdict{Class: class, Code: code}, true
	case "InvalidParameter":
		if status == 0 { // The SDK's own validation.
			return errclass.Verdict{Class: errclass.Invalid, Code: code}, true
		}
	}
	v := awsVerdict(e.Code(), e.Message(), status)
	v.Class = awsClassWithoutOperation(v)
	s3, isS3 := node.(s3V1Failure)
	switch {
	case isS3 && v.Code == s3NoBodyCode && s3.RequestID() == "":
		v.Code = pageCode
	case isS3 && v.Code == s3NoBodyCode && status == http.StatusNotFound:
		v.Class, v.Read = errclass.NotFound, true
	case awsV1Missing(node):
		v.Class = errclass.NotFound
	}
	return v, true
}

// awsV1Missing tells a ResourceNotFoundException by the package of its type. The code alone will
// not do: the SSO credential provider gives it too, and so does a read of a secret.
func awsV1Missing(node error) bool {
	const services, name = "github.com/aws/aws-sdk-go/service/", "ResourceNotFoundException"
	e := viewOf(node)
	return e.is(services+"eks", name) || e.is(services+"eventbridge", name)
}
