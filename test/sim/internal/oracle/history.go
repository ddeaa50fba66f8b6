package oracle

import (
	"slices"
	"time"
)

// span is a time during which something was so. It is still so while until is zero.
type span struct{ since, until time.Time }

// history has the spans of one thing, in order.
type history []span

func (h history) isOpen() bool { return len(h) > 0 && h[len(h)-1].until.IsZero() }

// set opens or closes a span.
func (h *history) set(isSo bool) {
	if isSo && !h.isOpen() {
		*h = append(*h, span{since: time.Now()})
	} else if !isSo && h.isOpen() {
		(*h)[len(*h)-1].until = time.Now()
	}
}

// isOpenSince reports whether it has been so from t until now.
func (h history) isOpenSince(t time.Time) bool { return h.isOpen() && !h[len(h)-1].since.After(t) }

func (h history) overlaps(from, to time.Time) bool {
	return slices.ContainsFunc(h, func(s span) bool { return !s.since.After(to) && (s.until.IsZero() || s.until.After(from)) })
}
