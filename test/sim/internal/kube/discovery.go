package kube

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

// Uninstall makes discovery show a kind as a real server does while its CRD is being deleted.
func (s *Server) Uninstall(kind string) { s.uninstalled = kind }

// GetConfig implements manager.Manager.
func (*Process) GetConfig() *rest.Config { return &rest.Config{Host: "server.invalid", QPS: -1} }

// GetHTTPClient implements manager.Manager. It serves discovery alone, and opens no socket.
func (p *Process) GetHTTPClient() *http.Client { return &http.Client{Transport: discovery{p.live()}} }

type discovery struct{ live liveClient }

func (d discovery) RoundTrip(request *http.Request) (*http.Response, error) {
	list := metav1.APIResourceList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"}}
	err := d.live.request(request.Context(), "discovery", func() error {
		for kind, version := range Versions {
			verbs := metav1.Verbs{"delete", "deletecollection", "get", "list", "watch"}
			if kind != d.live.process.server.uninstalled {
				verbs = append(verbs, "create", "patch", "update")
			}
			if request.URL.Path == "/apis/"+version.String() {
				list.APIResources = append(list.APIResources, metav1.APIResource{Name: kind, Kind: kind, Verbs: verbs})
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	response := httptest.NewRecorder()
	response.Header().Set("Content-Type", "application/json")
	err = json.NewEncoder(response).Encode(list)
	return response.Result(), err
}
