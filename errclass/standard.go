package errclass

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"os"
	"syscall"
)

// standard judges the errors of the standard library.
func standard(err error) (Verdict, bool) {
	switch e := err.(type) {
	case *net.DNSError:
		if is(e.UnwrapErr, context.Canceled) {
			return Verdict{Class: Canceled}, true
		}
		return Verdict{Class: Transient, Code: "DNS"}, true // Its IsNotFound is about the host.
	case *net.OpError:
		if is(e.Err, context.Canceled) {
			return Verdict{Class: Canceled}, true
		}
		return Verdict{Class: Transient, Code: "Network"}, true
	case syscall.Errno:
		broken := e == syscall.ECONNREFUSED || e == syscall.ECONNRESET || e == syscall.EPIPE || e == syscall.EHOSTUNREACH
		return Verdict{Class: Transient, Code: "Network"}, broken
	case *tls.CertificateVerificationError, x509.UnknownAuthorityError, x509.HostnameError, x509.CertificateInvalidError:
		return Verdict{Class: Denied, Code: "Certificate"}, true
	case tls.RecordHeaderError:
		return Verdict{Class: Invalid, Code: "NotTLS"}, true
	}
	switch err {
	case context.Canceled:
		return Verdict{Class: Canceled}, true
	case context.DeadlineExceeded, os.ErrDeadlineExceeded:
		return Verdict{Class: Transient, Code: "Timeout"}, true
	case io.ErrUnexpectedEOF:
		return Verdict{Class: Transient, Code: "EOF"}, true
	case http.ErrSchemeMismatch:
		return Verdict{Class: Invalid, Code: "NotTLS"}, true
	}
	// The timeouts of net and net/http are unexported types.
	if _, ok := err.(net.Error); ok && is(err, context.DeadlineExceeded) {
		return Verdict{Class: Transient, Code: "Timeout"}, true
	}
	return Verdict{}, false
}

// is is errors.Is for one node.
func is(err, target error) bool {
	e, ok := err.(interface{ Is(error) bool })
	return err == target || ok && e.Is(target)
}
