package safedelete_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/safedelete/safedelete/internal/testenv"
)

// files returns the text of the project's files with an extension, by path.
func files(t *testing.T, extension string) map[string]string {
	texts := map[string]string{}
	testenv.Must(t, filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != "." && strings.HasPrefix(entry.Name(), "."):
			return filepath.SkipDir
		case filepath.Ext(path) != extension:
			return nil
		}
		text, err := os.ReadFile(path)
		texts[path] = string(text)
		return err
	}))
	return texts
}

func squeeze(code string) string { return strings.Join(strings.Fields(code), " ") }

func TestDocsQuoteCompiledCode(t *testing.T) {
	if _, err := os.Stat("examples"); err != nil {
		t.Skip("the examples module is not part of a downloaded module")
	}
	var compiled strings.Builder
	for _, text := range files(t, ".go") {
		compiled.WriteString(squeeze(regexp.MustCompile(`(?m)^\s*//\t.*$`).ReplaceAllString(text, "")))
	}
	for path, text := range files(t, ".md") {
		for _, block := range regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(text, -1) {
			if !strings.Contains(compiled.String(), squeeze(block[1])) {
				t.Errorf("%s has code that is in no Go file:\n%s", path, block[1])
			}
		}
	}
}

func TestDocsLinksResolve(t *testing.T) {
	if _, err := os.Stat("examples"); err != nil {
		t.Skip("the examples module is not part of a downloaded module")
	}
	for path, text := range files(t, ".md") {
		for _, link := range regexp.MustCompile(`\]\(([^):#]+)[)#]`).FindAllStringSubmatch(text, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(path), link[1])); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
}
