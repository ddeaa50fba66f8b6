package waiting_test

import (
	"fmt"
	"testing"

	"github.com/safedelete/safedelete/internal/testcloud"
)

func BenchmarkWaiting(b *testing.B) {
	for _, tt := range []struct {
		name    string
		sizes   []int
		measure func(testing.TB, contender, int) figures
	}{
		{"alternating-errors/seconds", []int{20, 200}, alternatingErrors},
		{"rebuilt-conditions/seconds", []int{20, 200}, rebuiltConditions},
		{"attached-volume/hours", []int{1, 10}, longWait},
		{"throttled-neighbours/objects", []int{50, 500}, throttledNeighbours(testcloud.Delete)},
		{"rate-limit/objects", []int{50, 100, 400, 4000}, throttledFleet(10, 5)},
		{"held-secrets/objects", []int{50, 500}, heldSecrets},
		{"precondition/seconds", []int{20, 200}, waitBeforeFinalizer},
	} {
		for _, size := range tt.sizes {
			for _, c := range []contender{library, handwritten} {
				b.Run(fmt.Sprintf("%s=%d/%s", tt.name, size, c), func(b *testing.B) {
					sums := figures{"ns/op": 0}
					for range b.N {
						for unit, value := range tt.measure(b, c, size) {
							sums[unit] += value
						}
					}
					for unit, sum := range sums {
						b.ReportMetric(sum/float64(b.N), unit)
					}
				})
			}
		}
	}
}
