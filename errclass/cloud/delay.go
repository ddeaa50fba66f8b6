package cloud

import (
	"cmp"
	"net/http"
	"strconv"
	"time"
)

// retryAfter reads the standard header, which holds seconds or a date.
func retryAfter(h http.Header) time.Duration {
	value := h.Get("Retry-After")
	if at, err := http.ParseTime(value); err == nil {
		return max(time.Until(at), 0)
	}
	return count(value, time.Second)
}

// retryAfterMillis prefers headers that hold milliseconds to the standard one.
func retryAfterMillis(h http.Header, names ...string) (delay time.Duration) {
	for _, name := range names {
		delay = cmp.Or(delay, count(h.Get(name), time.Millisecond))
	}
	return cmp.Or(delay, retryAfter(h))
}

// count returns a number of units, or zero if value is not such a number.
func count(value string, unit time.Duration) time.Duration {
	n, err := strconv.ParseUint(value, 10, 32) // 32 bits of seconds cannot overflow.
	if err != nil {
		return 0
	}
	return time.Duration(n) * unit
}
