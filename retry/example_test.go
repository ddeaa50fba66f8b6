package retry_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/retry"
)

func ExampleResult() {
	result, err := retry.Result(retry.Wait(0, "the server is booting"))
	fmt.Println(result.RequeueAfter.Truncate(time.Second), err)
	// Output: 5s <nil>
}

func ExampleDo() {
	calls := 0
	err := retry.Do(context.Background(), retry.Policy{}, func(context.Context) error {
		if calls++; calls == 1 {
			return errclass.Mark(errors.New("503"), errclass.Transient)
		}
		return nil
	})
	fmt.Println(calls, err)
	// Output: 2 <nil>
}
