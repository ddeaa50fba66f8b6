package object

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// HasNewOrders reports whether someone has changed one of safedelete's annotations.
// Of the record, which the library writes itself, only a removal or a reset counts.
func HasNewOrders(before, after metav1.Object) bool {
	const prefix, recordKey = "safedelete/", "safedelete/record"
	old, now := before.GetAnnotations(), after.GetAnnotations()
	for _, annotations := range [...]map[string]string{old, now} {
		for key := range annotations {
			isRewrite := key == recordKey && strings.HasPrefix(now[key], "{")
			if strings.HasPrefix(key, prefix) && old[key] != now[key] && !isRewrite {
				return true
			}
		}
	}
	return false
}
