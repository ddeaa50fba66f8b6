package annotation

import (
	"regexp"
	"strings"
)

// Command returns the kubectl command that sets an annotation on an object.
func Command(on Identity, key, value string) string {
	words := []string{"kubectl annotate --overwrite"}
	if on.Namespace != "" {
		words = append(words, "-n", quote(on.Namespace))
	}
	return strings.Join(append(words, quote(strings.ToLower(on.Kind)+"/"+on.Name), quote(key+"="+value)), " ")
}

var plainWord = regexp.MustCompile(`^[\w./:=,-]+$`)

// quote keeps a shell from reading anything into a name.
func quote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
