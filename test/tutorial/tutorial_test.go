// Package tutorial_test follows docs/tutorial.md in an empty folder.
package tutorial_test

import (
	"go/format"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	// The tutorial uses these, so a change to one must end the caching of this test's result.
	_ "github.com/safedelete/safedelete/deletetest"
	_ "github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testenv"
	_ "github.com/safedelete/safedelete/terminal"
)

// A block of Go follows the name of its file. A block of text has lines that the commands before it print.
var block = regexp.MustCompile("(?s)(?:`(\\w+\\.go)`:\n\n)?```(\\w+)\n(.*?)```")

func TestTutorial(t *testing.T) {
	root, err := filepath.Abs("../..")
	testenv.Must(t, err)
	text, err := os.ReadFile(filepath.Join(root, "docs", "tutorial.md"))
	testenv.Must(t, err)
	beside := t.TempDir()
	dir := filepath.Join(beside, "buckets")
	testenv.Must(t, os.Symlink(root, filepath.Join(beside, "safedelete")))
	testenv.Must(t, os.Mkdir(dir, 0o700))

	var outcomes []string
	var output string
	for _, match := range block.FindAllStringSubmatch(string(text), -1) {
		switch file, language, content := match[1], match[2], match[3]; language {
		case "go":
			formatted, err := format.Source([]byte(content))
			testenv.Must(t, err)
			testenv.Equal(t, file+" is formatted", string(formatted), content)
			testenv.Must(t, os.WriteFile(filepath.Join(dir, file), []byte(content), 0o600))
		case "sh":
			var outcome string
			output, outcome = run(t, dir, content)
			outcomes = append(outcomes, outcome)
		case "text":
			lines := strings.Split(strings.ReplaceAll(content, "...", ""), "\n")
			testenv.Contains(t, "the output", output, lines...)
		}
	}
	testenv.Equal(t, "the outcomes of the commands", []string{"ok", "failed", "ok", "ok"}, outcomes)
}

func run(t *testing.T, dir, commands string) (output, outcome string) {
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", commands)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "GOFLAGS="+os.Getenv("GOFLAGS")+" -vet=off") // That would first go through all of Kubernetes.
	printed, err := cmd.CombinedOutput()
	t.Cleanup(func() {
		if t.Failed() { // Not otherwise, since one step is meant to print a failing test.
			t.Logf("%s%s", commands, printed)
		}
	})
	if err != nil {
		return string(printed), "failed"
	}
	return string(printed), "ok"
}
