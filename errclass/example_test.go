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
