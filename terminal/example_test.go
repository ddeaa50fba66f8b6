package terminal_test

import (
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/terminal"
)

// A server that was provisioned has vanished. It is reported, and not replaced.
func Example() {
	h, err := terminal.New(terminal.Config{})
	if err != nil {
		panic(err)
	}
	// A Service stands for your own kind, since it has status.conditions.
	m, lookup := &corev1.Service{}, errclass.Mark(errors.New("no such server"), errclass.NotFound)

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
