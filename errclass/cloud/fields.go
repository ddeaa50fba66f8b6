package cloud

import (
	"reflect"
	"strings"
)

// view reads the exported parts of a value whose type cannot be imported. The
// zero view stands for a part that is missing, and has no parts itself.
type view struct{ value reflect.Value }

func viewOf(v any) view { return view{reflect.ValueOf(v)} }

// is reports whether the value is of the named type, or points to one.
func (v view) is(pkgPath, name string) bool {
	s := reflect.Indirect(v.value)
	return s.IsValid() && s.Type().Name() == name && s.Type().PkgPath() == pkgPath
}

// get returns a field or, for a name that ends in "()", a method's result.
func (v view) get(name string) view {
	s := reflect.Indirect(v.value)
	if !s.IsValid() {
		return view{}
	}
	if name, ok := strings.CutSuffix(name, "()"); ok {
		if m := v.value.MethodByName(name); m.IsValid() {
			return view{m.Call(nil)[0]}
		}
	} else if f, ok := s.Type().FieldByName(name); ok {
		value, _ := s.FieldByIndexErr(f.Index) // Zero if it is behind a nil embedded pointer.
		return view{value}
	}
	return view{}
}

// items returns the elements of a slice.
func (v view) items() (items []view) {
	if v.value.Kind() == reflect.Slice {
		for _, item := range v.value.Seq2() {
			items = append(items, view{item})
		}
	}
	return items
}

// as returns the value as a T, or the zero T. It converts a named string or
// number to its underlying type.
func as[T any](v view) (t T) {
	want := reflect.TypeFor[T]()
	if v.value.IsValid() && v.value.CanConvert(want) && (want.Kind() == v.value.Kind() || want.Kind() == reflect.Interface) {
		t, _ = v.value.Convert(want).Interface().(T)
	}
	return t
}
