package restcloud_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/safedelete/safedelete/deletetest/restcloud"
	"github.com/safedelete/safedelete/internal/testenv"
)

func TestRequests(t *testing.T) {
	const uuid = "00000000-0000-4000-8000-00000000000"
	for name, tt := range map[string]struct {
		// exchanges are "METHOD PATH BODY -> STATUS BODY".
		exchanges []string
		left      []string
	}{
		"an item in envelopes": {exchanges: []string{
			`POST /servers {"name":"a","region":"east"} -> 201 {"server":{"id":3,"name":"a","status":"on"}}`,
			`PATCH /servers/3 {"server":{"status":"off"}} -> 200 {"server":{"id":3,"name":"a","status":"off"}}`,
			`GET /servers?name=a&page=1  -> 200 {"servers":[{"id":3,"name":"a","status":"off"}]}`,
			`GET /servers?name=b  -> 200 {"servers":[]}`,
			`DELETE /servers/3  -> 204 `,
			`DELETE /servers/3  -> 404 {"message":"Not Found"}`,
		}},
		"two of one name": {left: []string{"servers a", "servers a"}, exchanges: []string{
			`POST /servers {"name":"a"} -> 201 {"server":{"id":3,"name":"a","status":"on"}}`,
			`POST /servers {"name":"a"} -> 201 {"server":{"id":4,"name":"a","status":"on"}}`,
		}},
		"a slow delete takes its parts along": {exchanges: []string{
			`POST /databases {} -> 201 {"id":"` + uuid + `3"}`,
			`POST /databases/` + uuid + `3/users {"name":"u"} -> 201 {"name":"u"}`,
			`POST /databases/` + uuid + `3/users {"name":"u"} -> 409 {"message":"Conflict"}`,
			`DELETE /databases/` + uuid + `3  -> 204 `,
			`GET /databases/` + uuid + `3/users  -> 200 [{"name":"u"}]`,
			`GET /databases/` + uuid + `3/users  -> 404 {"message":"Not Found"}`,
		}},
		"bad requests": {exchanges: []string{
			`POST /servers [] -> 400 {"message":"Bad Request"}`,
			`PUT /servers/9 {} -> 404 {"message":"Not Found"}`,
			`POST /databases/missing/users {"name":"u"} -> 404 {"message":"Not Found"}`,
		}},
	} {
		t.Run(name, func(t *testing.T) {
			cloud := restcloud.New(nil,
				restcloud.Collection{Path: "/servers", Item: "server", List: "servers", NumericID: true, Fields: `{"status": "on", "region": null}`},
				restcloud.Collection{Path: "/databases", LingersFor: 1},
				restcloud.Collection{Path: "/databases/{database}/users", ID: "name"},
			)
			for _, exchange := range tt.exchanges {
				request, want, _ := strings.Cut(exchange, " -> ")
				testenv.Equal(t, request, want, send(t, cloud, strings.SplitN(request, " ", 3)))
			}
			cloud.Vanish("servers bystander")
			testenv.Equal(t, "the inventory", append([]string{"databases bystander"}, tt.left...), cloud.Inventory())
		})
	}
}

func send(t *testing.T, cloud *restcloud.Cloud, request []string) string {
	req, err := http.NewRequestWithContext(t.Context(), request[0], "http://127.0.0.1"+request[1], strings.NewReader(request[2]))
	testenv.Must(t, err)
	response, err := cloud.Client().Do(req)
	testenv.Must(t, err)
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	testenv.Must(t, err)
	return fmt.Sprint(response.StatusCode, " ", string(body))
}
