package finalize

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/engine"
	"github.com/safedelete/safedelete/finalize/internal/plan"
	"github.com/safedelete/safedelete/finalize/internal/records"
	"github.com/safedelete/safedelete/internal/object"
)

// The exported types are generic, and the engine is not. These adapt the
// author's functions to it. Nil stays nil.

func untyped[T client.Object, R any](fn func(T) R) func(client.Object) R {
	if fn == nil {
		return nil
	}
	return func(obj client.Object) R { return fn(obj.(T)) }
}

func untypedWithContext[T client.Object, R any](fn func(context.Context, T) (R, error)) func(context.Context, client.Object) (R, error) {
	if fn == nil {
		return nil
	}
	return func(ctx context.Context, obj client.Object) (R, error) { return fn(ctx, obj.(T)) }
}

func inputRules[T client.Object](ignoreChanges func(T)) plan.InputRules {
	var rules plan.InputRules
	if ignoreChanges != nil {
		rules.Clear = func(obj plan.Object) { ignoreChanges(obj.(T)) }
	}
	return rules
}

// copyOrNil gives an author's function its own copy of a parent, which many may be reading.
func copyOrNil[T client.Object](obj client.Object) T {
	if obj == nil {
		var none T
		return none
	}
	return object.Copy(obj).(T)
}

// untypedCheck is untypedWithContext for a function that returns only an error.
func untypedCheck[T client.Object](check func(context.Context, T) error) func(context.Context, client.Object) error {
	if check == nil {
		return nil
	}
	return func(ctx context.Context, obj client.Object) error { return check(ctx, obj.(T)) }
}

// conditionsOf returns nil if the library keeps no conditions on the kind.
func conditionsOf[T client.Object](list func(T) *[]metav1.Condition, set func(T, metav1.Condition)) records.ConditionAccess {
	switch {
	case list != nil:
		return engine.ConditionList(untyped(list))
	case set != nil:
		return engine.ConditionSetter(func(obj client.Object, condition metav1.Condition) { set(obj.(T), condition) })
	}
	return nil
}
