package cloud

import "net/http"

// S3's answer to a HEAD has no body. Both SDKs make the code NotFound of any
// such 404, so only a request ID tells S3's from a proxy's.

const s3NoBodyCode = "NotFound"

func hasRequestID(header http.Header) bool {
	return header.Get("X-Amz-Request-Id") != "" || header.Get("X-Amzn-Requestid") != ""
}

// s3HeadMissing reports whether a call of the SDK v2 is a HEAD of what is not there.
func s3HeadMissing(c awsCall) bool {
	op := c.operations[0]
	return c.code == s3NoBodyCode && c.status == http.StatusNotFound && op.Service() == "S3" && hasVerb(op.Operation(), "Head")
}

// s3V1Failure is a failure of S3 in the SDK v1, where no other service's has a host ID.
type s3V1Failure interface {
	RequestID() string
	HostID() string
}
