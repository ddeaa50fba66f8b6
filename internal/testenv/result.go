package testenv

import (
	"reflect"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// ResultWithPriority returns a result that has only a priority. It skips the test with a controller-runtime that has none.
func ResultWithPriority(t testing.TB) (result reconcile.Result) {
	field := reflect.ValueOf(&result).Elem().FieldByName("Priority")
	if !field.IsValid() {
		t.Skip("this controller-runtime has no Result.Priority; `make matrix` runs the test")
	}
	priority := 7
	field.Set(reflect.ValueOf(&priority))
	return result
}
