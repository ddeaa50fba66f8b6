package conformance_test

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	azcloud "github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/fake"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
)

func azureReply(status int, code string, header ...string) http.Handler {
	return reply(status, `{"error":{"code":"`+code+`","message":"text"}}`, header...)
}

func azureDelete(t *testing.T, h http.Handler, credentialErr error) error {
	return azureCall(t, http.MethodDelete, nil, h, credentialErr)
}

// azureCall takes the steps of a generated client's BeginDelete and its like.
func azureCall(t *testing.T, method string, body any, h http.Handler, credentialErr error) error {
	server, credential := serve(t, h), &fake.TokenCredential{}
	if credentialErr != nil {
		credential.SetError(credentialErr)
	}
	client, err := arm.NewClient("conformance", "v1.0.0", credential, &arm.ClientOptions{
		DisableRPRegistration: true,
		ClientOptions: policy.ClientOptions{
			Cloud: azcloud.Configuration{Services: map[azcloud.ServiceName]azcloud.ServiceConfiguration{
				azcloud.ResourceManager: {Endpoint: server.URL, Audience: server.URL},
			}},
			Transport: server.Client(), Retry: policy.RetryOptions{MaxRetries: -1}, InsecureAllowCredentialWithHTTP: true,
		},
	})
	must(t, err)
	// The names must not pass for the path of a poll.
	request, err := runtime.NewRequest(t.Context(), method,
		client.Endpoint()+"/subscriptions/s/resourceGroups/operations/providers/Microsoft.Network/virtualNetworks/operations")
	must(t, err)
	if body != nil {
		must(t, runtime.MarshalAsJSON(request, body))
	}
	response, err := client.Pipeline().Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if !runtime.HasStatusCode(response, http.StatusAccepted) {
		return runtime.NewResponseError(response)
	}
	poller, err := runtime.NewPoller[struct{}](response, client.Pipeline(), nil)
	must(t, err)
	return errOf(poller.PollUntilDone(t.Context(), nil))
}

func azureCases(t *testing.T) []testCase {
	remove := func(h http.Handler) error { return azureDelete(t, h, nil) }
	poll := func(header, collection string, h http.Handler) error {
		return remove(reply(202, "", header, serve(t, h).URL+"/subscriptions/s/providers/Microsoft.Network/locations/l/"+collection+"/id"))
	}
	failed := func(code string) error {
		return poll("Azure-AsyncOperation", "operations", reply(200, `{"status":"Failed","error":{"code":"`+code+`"}}`))
	}
	login := func(status int) error {
		return azureDelete(t, hangUp, &azidentity.AuthenticationFailedError{RawResponse: &http.Response{StatusCode: status, Body: http.NoBody}})
	}
	missing := func(method, code string) error {
		return azureCall(t, method, nil, azureReply(404, code, "X-Ms-Error-Code", code), nil)
	}
	write := func(method, code string) error {
		return azureCall(t, method, map[string]string{"id": "reference"}, azureReply(404, code), nil)
	}
	storedBy := func(method, path, code string) error {
		request := httptest.NewRequestWithContext(t.Context(), method, path, nil)
		return runtime.NewResponseError(&http.Response{
			StatusCode: http.StatusNotFound, Header: http.Header{"X-Ms-Error-Code": {code}}, Body: http.NoBody, Request: request,
		})
	}
	stored := func(path, code string) error { return storedBy(http.MethodDelete, path, code) }
	const group, parent = "ResourceGroupNotFound", "ParentResourceNotFound"
	gone := remove(azureReply(404, "ResourceNotFound"))
	notFound := []string{"ResourceNotFound", "NotFound", "404"}

	cases := []testCase{
		{name: "gone", err: gone, want: "NotFound (ResourceNotFound)", optIn: "ResourceNotFound"},
		{name: "code in a header", err: remove(reply(404, "", "X-Ms-Error-Code", "NotFound")), want: "NotFound (NotFound)"},
		{name: "group on a GET", err: missing(http.MethodGet, group), want: "NotFound (ResourceGroupNotFound)", read: true},
		{name: "blob on a HEAD", err: missing(http.MethodHead, "BlobNotFound"), want: "NotFound (BlobNotFound)", read: true},
		{name: "blob named like a poll", err: stored("/c/x/operation.json", "BlobNotFound"), want: "NotFound (BlobNotFound)"},
		{name: "container named like a poll", err: stored("/operations", "ContainerNotFound"), want: "NotFound (ContainerNotFound)"},
		{name: "share named like a poll", err: stored("/operations", "ShareNotFound"), want: "NotFound (ShareNotFound)"},
		{name: "gone on a POST with no body", err: missing(http.MethodPost, "NotFound"), want: "NotFound (NotFound)"},
		{name: "group on a POST with no body", err: missing(http.MethodPost, group), want: "NotFound (ResourceGroupNotFound)"},
		{name: "preempted", err: failed("OperationPreempted"), want: "InUse (OperationPreempted)"},
		{name: "in use as 400", err: remove(azureReply(400, "InUseSubnetCannotBeDeleted")), want: "InUse (InUseSubnetCannotBeDeleted)"},
		{name: "in use as 200", err: failed("NicInUse"), want: "InUse (NicInUse)"},
		{name: "delay in seconds", err: remove(azureReply(429, "RetryableError", "Retry-After", "7")), want: "Throttled (RetryableError)", delay: 7 * time.Second},
		{name: "milliseconds come first", err: remove(reply(429, "", "Retry-After", "7", "Retry-After-Ms", "20")), want: "Throttled (429)", delay: 20 * time.Millisecond},
		{name: "prefixed milliseconds", err: remove(reply(503, "", "X-Ms-Retry-After-Ms", "30")), want: "Transient (503)", delay: 30 * time.Millisecond},
		{name: "lock as 409", err: remove(azureReply(409, "ScopeLocked")), want: "Denied (ScopeLocked)"},
		{name: "vague conflict", err: remove(azureReply(409, "Conflict")), want: "Unknown (Conflict)"},
		{name: "precondition", err: remove(azureReply(412, "PreconditionFailed")), want: "Conflict (PreconditionFailed)"},
		{name: "no reply", err: remove(hangUp), want: "Transient (EOF)"},
		{name: "login outage", err: login(503), want: "Transient (Credentials)"},

		{trap: true, name: "proxy page", err: remove(proxyPage), want: "Unknown (404)", refuse: []string{"404"}},
		{trap: true, name: "subscription", err: remove(azureReply(404, "SubscriptionNotFound")), want: "Denied (SubscriptionNotFound)"},
		{trap: true, name: "resource type", err: remove(azureReply(404, "InvalidResourceType")), want: "Unknown (InvalidResourceType)"},
		{trap: true, name: "group of a lost operation", err: poll("Azure-AsyncOperation", "operations", azureReply(404, group)), want: "Unknown (OperationPoll)", refuse: []string{group}},
		{trap: true, name: "parent of a lost result", err: poll("Location", "operationResults", azureReply(404, parent)), want: "Unknown (OperationPoll)", refuse: []string{parent}},
		{trap: true, name: "group in a failed operation", err: failed(group), want: "Unknown (ResourceGroupNotFound)", optIn: group},
		{trap: true, name: "group as 400", err: remove(azureReply(400, group)), want: "Unknown (ResourceGroupNotFound)", optIn: group},
		{trap: true, name: "reference on a PATCH", err: write(http.MethodPatch, "ResourceNotFound"), want: "Unknown (ResourceNotFound)", optIn: "ResourceNotFound"},
		{trap: true, name: "reference on a PUT", err: write(http.MethodPut, "ResourceNotFound"), want: "Unknown (ResourceNotFound)"},
		{trap: true, name: "blob that is read", err: storedBy(http.MethodGet, "/c/key", "BlobNotFound"), want: "Unknown (BlobNotFound)", optIn: "BlobNotFound"},
		{trap: true, name: "file that is read", err: storedBy(http.MethodGet, "/share/key", "ResourceNotFound"), want: "Unknown (ResourceNotFound)"},
		{trap: true, name: "a bare 400", err: remove(reply(400, "")), want: "Unknown (400)"},
		{trap: true, name: "another disk on a PUT", err: write(http.MethodPut, "NotFound"), want: "Unknown (NotFound)", optIn: "NotFound"},
		{trap: true, name: "another disk on a PATCH", err: write(http.MethodPatch, "NotFound"), want: "Unknown (NotFound)", optIn: "NotFound"},
		{trap: true, name: "another disk on a POST", err: write(http.MethodPost, "NotFound"), want: "Unknown (NotFound)", optIn: "NotFound"},
		{trap: true, name: "group on a POST", err: write(http.MethodPost, group), want: "Unknown (ResourceGroupNotFound)", optIn: group},
		{trap: true, name: "group on a PATCH", err: write(http.MethodPatch, group), want: "Unknown (ResourceGroupNotFound)", optIn: group},
		{trap: true, name: "parent on a PUT", err: write(http.MethodPut, parent), want: "Unknown (ParentResourceNotFound)", optIn: parent},
		{trap: true, name: "group of the credentials", err: azureDelete(t, hangUp, missing(http.MethodGet, group)), want: "Denied (Credentials)", refuse: []string{group}},
		{trap: true, name: "principal", err: remove(azureReply(400, "PrincipalNotFound")), want: "Unknown (PrincipalNotFound)"},
		{trap: true, name: "lost operation", err: poll("Azure-AsyncOperation", "operations", azureReply(404, "NotFound")), want: "Unknown (OperationPoll)", refuse: notFound},
		{trap: true, name: "lost result", err: poll("Location", "operationResults", azureReply(404, "ResourceNotFound")), want: "Unknown (OperationPoll)", refuse: notFound},
		{trap: true, name: "failed operation", err: failed("ResourceNotFound"), want: "Unknown (OperationPoll)", refuse: notFound},
		{trap: true, name: "login 404", err: login(404), want: "Denied (Credentials)", refuse: notFound},
		{trap: true, name: "credentials from another call", err: azureDelete(t, hangUp, gone), want: "Denied (Credentials)", refuse: notFound},
		{trap: true, name: "credentials from a Secret", err: azureDelete(t, hangUp, missingSecret), want: "Denied (Credentials)"},
	}
	for _, code := range []string{
		group, parent, "BlobNotFound", "ContainerNotFound", "DeploymentNotFound", "RoleAssignmentNotFound", "ShareNotFound",
	} {
		cases = append(cases, testCase{name: code, err: missing(http.MethodDelete, code), want: "NotFound (" + code + ")", optIn: code})
	}
	return cases
}
