package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Shell runs commands in a folder, with the kubectl that lies beside the servers and an administrator's rights on this one. It returns what they print.
func (s *Server) Shell(t testing.TB, dir, commands string) (string, error) {
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", commands)
	cmd.Dir = dir
	cmd.Env = []string{
		"PATH=" + os.Getenv("KUBEBUILDER_ASSETS") + string(os.PathListSeparator) + os.Getenv("PATH"),
		"KUBECONFIG=" + s.Kubeconfig,
		"HOME=" + filepath.Dir(s.Kubeconfig), // For its cache.
	}
	printed, err := cmd.CombinedOutput()
	return string(printed), err
}
