package terminal_test

import (
	"errors"
	"fmt"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/internal/testkind"
	"github.com/safedelete/safedelete/terminal"
)

// Machine stands for your own API type.
type Machine = testkind.Widget

// A server that was provisioned has vanished. It is reported, and not replaced.
func Example() {
	h, err := terminal.New(terminal.Config{})
	if err != nil {
		panic(err)
	}
	m, lookup := &Machine{}, errclass.Mark(errors.New("no such server"), errclass.NotFound)

	create, err := h.NeedsCreate("i-123", lookup)
	_, err = h.Handle(m, &m.Status.Conditions, err)
	fmt.Println(create, err)
	for _, c := range m.Status.Conditions {
		fmt.Printf("%s=%s %s\n", c.Type, c.Status, c.Reason)
	}
	// Output:
	// false <nil>
	// Terminal=True InstanceNotFound
	// Ready=False InstanceNotFound
}
