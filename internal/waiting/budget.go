package waiting

import "time"

// Budget allows a burst, and after that one use in each interval.
type Budget struct {
	Burst int
	Every time.Duration
}

// Spent is what one object has used of a Budget. The zero value is nothing. It does the work of a
// rate.Limiter in a third of the room, for state that every object has.
type Spent struct{ refilledAt time.Time }

// Take reports whether the budget allows one more use, which it then counts.
func (s *Spent) Take(now time.Time, b Budget) bool {
	owed := max(s.refilledAt.Sub(now), 0) + b.Every
	if owed > time.Duration(b.Burst)*b.Every {
		return false
	}
	s.refilledAt = now.Add(owed)
	return true
}
