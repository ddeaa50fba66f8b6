package safedelete_test

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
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
		if path == "docs/tutorial.md" { // test/tutorial builds and runs it.
			continue
		}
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
	pages := files(t, ".md")
	for path, text := range pages {
		text = regexp.MustCompile("(?s)```.*?```").ReplaceAllString(text, "")
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`).FindAllStringSubmatch(text, -1) {
			target := filepath.Join(filepath.Dir(path), cmp.Or(link[1], filepath.Base(path)))
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", path, err)
			}
			if link[2] != "" && !slices.Contains(anchors(pages[target]), link[2]) {
				t.Errorf("%s: %s has no heading %q", path, target, link[2])
			}
		}
	}
}

// anchors returns the names by which a page's headings are linked to.
func anchors(page string) (names []string) {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(page, -1) {
		words := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
		names = append(names, strings.ReplaceAll(words, " ", "-"))
	}
	return names
}

// changedLines returns the lines of a that b lacks, leaving out all that comes before the code.
func changedLines(a, b string) []string {
	body := func(text string) []string {
		_, code, _ := strings.Cut(text, "\n)\n")
		return strings.Split(code, "\n")
	}
	changed := body(a)
	for _, line := range body(b) {
		if i := slices.Index(changed, line); i >= 0 {
			changed = slices.Delete(changed, i, i+1)
		}
	}
	return changed
}

func TestTheMigrationDiffIsWholeAndShort(t *testing.T) {
	if _, err := os.Stat("examples"); err != nil {
		t.Skip("the examples module is not part of a downloaded module")
	}
	code := files(t, ".go")
	before, after := code["examples/migrating/before/controller.go"], code["examples/migrating/after/controller.go"]
	diff := regexp.MustCompile("(?s)```diff\n(.*?)```").FindStringSubmatch(files(t, ".md")["docs/migrating.md"])[1]
	shown := map[byte][]string{}
	for line := range strings.Lines(diff) {
		shown[line[0]] = append(shown[line[0]], strings.TrimSuffix(line[1:], "\n"))
	}
	for sign, want := range map[byte][]string{'-': changedLines(before, after), '+': changedLines(after, before)} {
		for _, line := range want {
			testenv.Equal(t, "the diff shows "+string(sign)+line, true, slices.Contains(shown[sign], line))
		}
	}
	for sign, file := range map[byte]string{'-': before, '+': after} {
		testenv.Contains(t, "the file", file, shown[sign]...)
	}
	if changed := max(len(shown['-']), len(shown['+'])); changed > 15 {
		t.Errorf("the diff adds or removes %d lines, want at most 15", changed)
	}
}

func TestExamplesCanBeCopied(t *testing.T) {
	examples := 0
	for path, text := range files(t, ".go") {
		if strings.HasSuffix(path, "_test.go") && regexp.MustCompile(`(?m)^func Example`).MatchString(text) {
			examples++
			testenv.Equal(t, path+" imports an internal package", false, strings.Contains(text, "/internal/"))
		}
	}
	testenv.Equal(t, "there are examples", true, examples > 0)
}
