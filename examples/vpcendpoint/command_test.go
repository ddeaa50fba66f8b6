package vpcendpoint_test

import (
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/safedelete/safedelete/examples/internal/harness"
	"github.com/safedelete/safedelete/examples/memcloud"
	"github.com/safedelete/safedelete/examples/vpcendpoint/fakeaws"
	"github.com/safedelete/safedelete/internal/testenv"
)

// The command watches every namespace, so it gets a server of its own.
var commandServer = testenv.Shared{Options: harness.Install}

func TestCommand(t *testing.T) {
	s, cloud, program := commandServer.Get(t), &memcloud.Cloud{}, filepath.Join(t.TempDir(), "vpcendpoint")
	aws := httptest.NewServer(fakeaws.Handler(cloud))
	defer aws.Close()
	if out, err := exec.Command("go", "build", "-o", program, "../cmd/vpcendpoint").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	cmd := exec.CommandContext(t.Context(), program, "-kubeconfig", s.Kubeconfig, "-aws-endpoint", aws.URL)
	testenv.Must(t, cmd.Start())

	k := s.Kube(t, harness.Scheme())
	secret, e := harness.VPCEndpoint(k.Namespace, "a")
	k.Add(secret, e)
	testenv.Eventually(t, "the endpoint", "endpoint-2", func() string { return testenv.Live(k, e).Status.EndpointID })
	k.Remove(e)
	k.AwaitGone(e)
	testenv.Equal(t, "the cloud", nil, cloud.Inventory())
	testenv.Must(t, cmd.Process.Signal(os.Interrupt))
	testenv.Must(t, cmd.Wait())
}
