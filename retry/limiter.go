package retry

import (
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// RateLimiter returns a limiter for controller.Options whose delay for one
// object doubles from 50 milliseconds up to limit, or up to 30 seconds if limit
// is not positive. The stock limiter reaches 1000 seconds, which outlasts the
// grace periods of parents.
func RateLimiter(limit time.Duration) workqueue.TypedRateLimiter[reconcile.Request] {
	if limit <= 0 {
		limit = 30 * time.Second
	}
	return workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](50*time.Millisecond, limit)
}
