package errclass_test

import (
	"errors"
	"fmt"

	"github.com/safedelete/safedelete/errclass"
)

func ExampleNew() {
	errNoServer := errors.New("no such server")
	classifier := errclass.New(errclass.Sentinel(errNoServer, errclass.NotFound))

	gone := fmt.Errorf("deleting web: %w", errNoServer)
	outage := errclass.Mark(errors.New("try later"), errclass.Transient)
	fmt.Println(classifier.Of(gone))
	fmt.Println(classifier.Of(errors.Join(gone, outage)))
	fmt.Println(classifier.Of(errors.New("404 not found")))
	// Output:
	// NotFound
	// Transient
	// Unknown
}

func ExampleExplain() {
	detach := func(interfaceID string) error {
		err := errclass.Mark(errors.New("request 8f2a with key hunter2 was refused"), errclass.InUse)
		return errclass.Explain(err, interfaceID+" is still attached")
	}
	fmt.Println(errclass.Summary(detach("eni-123")))
	// Output: eni-123 is still attached: InUse
}
