package annotation

import (
	"crypto/sha256"
	"fmt"
	"regexp"
)

var fingerprintFormat = regexp.MustCompile(`^sha256:[0-9a-f]{32}$`)

// Fingerprint gives the form in which an account is stored.
func Fingerprint(account string) string {
	sum := sha256.Sum256([]byte(Normalize(account)))
	return fmt.Sprintf("sha256:%x", sum[:16])
}

func parseAccount(text string) (string, error) {
	if !fingerprintFormat.MatchString(Normalize(text)) {
		return "", badValue(AccountKey, text, `"sha256:" and 32 hex digits`)
	}
	return Normalize(text), nil
}
