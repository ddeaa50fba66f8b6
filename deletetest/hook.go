package deletetest

import "context"

// Hook makes the calls of a fake cloud into places for faults:
//
//	func (c *fakeCloud) DeleteServer(id string) error {
//		return c.hook.Delete("delete server", func() error { ... })
//	}
//
// The name must be the same from run to run, so keep random values out of it.
// Take the fake's own locks inside the function, and do not nest hooks. A nil
// Hook just calls the function, so the same fake serves other tests.
//
// For a call that returns a value there are [CallValue] and [DeleteValue], and
// for an SDK that speaks HTTP there are [Hook.Transport] and [Hook.Handler].
type Hook struct{ run *run }

// Call wraps a call that destroys nothing.
func (h *Hook) Call(name string, do func() error) error {
	return h.intercept(cloudCall(name, true, false), do)
}

// Delete wraps a call that deletes or releases something.
func (h *Hook) Delete(name string, do func() error) error {
	return h.intercept(cloudCall(name, true, true), do)
}

// CallValue is [Hook.Call] for a call that returns a value. With an error, the
// value is the zero one, so a lost reply loses the ID.
func CallValue[T any](h *Hook, name string, do func() (T, error)) (T, error) {
	return withValue(h.Call, name, do)
}

// DeleteValue is [CallValue] for [Hook.Delete].
func DeleteValue[T any](h *Hook, name string, do func() (T, error)) (T, error) {
	return withValue(h.Delete, name, do)
}

func withValue[T any](wrap func(string, func() error) error, name string, do func() (T, error)) (T, error) {
	var value, zero T
	err := wrap(name, func() (err error) {
		value, err = do()
		return err
	})
	if err != nil {
		return zero, err
	}
	return value, nil
}

func (h *Hook) intercept(c call, do func() error) error {
	if h == nil {
		return do()
	}
	return h.run.intercept(context.Background(), c, func(Fault) error { return do() })
}
