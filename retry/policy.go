package retry

import (
	"fmt"
	"time"

	"github.com/safedelete/safedelete/errclass"
)

// Policy tunes [Do] and [Policy.Result]. The zero value is a good default.
// A negative field is an error.
type Policy struct {
	// Classifier classifies errors. Default: the built-in rules.
	Classifier errclass.Classifier
	// Poll is the requeue delay for waiting and InUse. Default: 5 seconds.
	Poll time.Duration

	// Attempts is the most calls that Do makes. Default: 4.
	Attempts int
	// Interval is Do's first delay. Each later one is half as long again,
	// and all are jittered by 50%. Default: 200 milliseconds.
	Interval time.Duration
	// Budget is the time after which Do starts no further call. It does not
	// interrupt one. Default: 5 seconds.
	Budget time.Duration
}

func (p Policy) validate() error {
	if p.Poll < 0 || p.Attempts < 0 || p.Interval < 0 || p.Budget < 0 {
		return fmt.Errorf("retry: Policy has a negative field: Poll %v, Attempts %d, Interval %v, Budget %v",
			p.Poll, p.Attempts, p.Interval, p.Budget)
	}
	return nil
}
