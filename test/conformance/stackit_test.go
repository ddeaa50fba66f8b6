package conformance_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"testing"

	"github.com/stackitcloud/stackit-sdk-go/core/clients"
	"github.com/stackitcloud/stackit-sdk-go/core/oapierror"
)

// stackitLogin returns the error of a request whose token endpoint is h.
func stackitLogin(t *testing.T, h http.Handler) error {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	must(t, err)
	server, flow := serve(t, h), &clients.KeyFlow{}
	must(t, flow.Init(&clients.KeyFlowConfig{
		ServiceAccountKey: &clients.ServiceAccountKeyResponse{Credentials: &clients.ServiceAccountKeyCredentials{}},
		PrivateKey:        string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
		TokenUrl:          server.URL,
	}))
	response, err := (&http.Client{Transport: flow}).Get(server.URL)
	if err == nil {
		must(t, response.Body.Close())
	}
	return err
}

func stackitCases(t *testing.T) []testCase {
	answer := func(status int, body string) error {
		return oapierror.NewErrorWithBody(status, http.StatusText(status), []byte(body), nil)
	}
	const body = `{"msg":"text"}`
	return []testCase{
		{name: "gone", err: answer(404, body), want: "NotFound (404)", optIn: "404"},
		{name: "410", err: answer(410, body), want: "NotFound (410)", optIn: "410"},
		{name: "a broker's 410", err: answer(410, `{"error":"Gone","description":"text"}`), want: "NotFound (410)"},
		{name: "conflict", err: answer(409, body), want: "Unknown (409)", optIn: "409"},
		{name: "throttled", err: answer(429, body), want: "Throttled (429)"},
		{name: "invalid", err: answer(422, body), want: "Invalid (422)"},
		{name: "outage", err: answer(503, ""), want: "Transient (503)"},

		{trap: true, name: "proxy page", err: answer(404, "<html></html>"), want: "Unknown (404 page)", refuse: []string{"404"}},
		{trap: true, name: "JSON that is no object", err: answer(404, "404"), want: "Unknown (404 page)", refuse: []string{"404"}},
		{trap: true, name: "403 that waiters take as gone", err: answer(403, body), want: "Denied (403)", refuse: []string{"403"}},
		{trap: true, name: "a gateway's JSON", err: answer(404, `{"message":"no Route matched with those values"}`), want: "Unknown (404)", refuse: []string{"404"}},
		{trap: true, name: "a gateway that echoes the path", err: answer(404, `{"path":"/v9/servers/id","status":404,"error":"Not Found"}`), want: "Unknown (404)", refuse: []string{"404"}},
		{trap: true, name: "a service that answers as a gateway does", err: answer(404, `{"message":"zone not found"}`), want: "Unknown (404)", optIn: "404"},
		{trap: true, name: "project", err: answer(404, `{"code":404,"msg":"resource not found: project"}`), want: "Unknown (404)", refuse: []string{"404"}},
		{trap: true, name: "a proxy's 410", err: answer(410, "<html></html>"), want: "Unknown (410 page)", refuse: []string{"410"}},
		{trap: true, name: "token endpoint", err: stackitLogin(t, reply(404, body)), want: "Unknown (404)", refuse: []string{"404"}},
	}
}
