package timeline

import (
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"
)

const (
	kitPackage  = "github.com/safedelete/safedelete/deletetest"
	httpServer  = "net/http.(*conn).serve"
	funcAdapter = "sigs.k8s.io/controller-runtime/pkg/reconcile.TypedFunc[...].Reconcile"
)

// Stack is where a call came from. It is looked up only for a timeline that is shown.
type Stack struct {
	counters []uintptr
	viaHook  bool
}

// Capture records the current stack. ViaHook says that the innermost caller is the fake cloud.
func Capture(viaHook bool) Stack {
	var counters [64]uintptr
	n := runtime.Callers(2, counters[:])
	return Stack{counters: slices.Clone(counters[:n]), viaHook: viaHook}
}

// suffix names the innermost caller in the reconciler's own package, which is
// more use than a line in an SDK or a helper. It is empty if there is none.
func (s Stack) suffix() string {
	frames := s.framesOutsideTheKit()
	if s.viaHook && len(frames) > 0 {
		frames = frames[1:]
	}
	home := reconcilerDirectory(frames)
	i := slices.IndexFunc(frames, func(f runtime.Frame) bool { return path.Dir(f.File) == home })
	if i < 0 {
		return ""
	}
	return fmt.Sprintf("  (%s:%d)", path.Base(frames[i].File), frames[i].Line)
}

func (s Stack) framesOutsideTheKit() (outside []runtime.Frame) {
	frames := runtime.CallersFrames(s.counters)
	for more := len(s.counters) > 0; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if name := packageOf(frame); name != kitPackage && !strings.HasPrefix(name, kitPackage+"/") {
			outside = append(outside, frame)
		}
	}
	return outside
}

// reconcilerDirectory returns that of the innermost Reconcile. In a goroutine that
// a pass has started there is none, and the first caller with a module path must do.
func reconcilerDirectory(frames []runtime.Frame) string {
	for i, frame := range frames {
		if frame.Function == funcAdapter && i > 0 {
			return path.Dir(frames[i-1].File)
		}
		if strings.HasSuffix(frame.Function, ".Reconcile") {
			return path.Dir(frame.File)
		}
	}
	if slices.ContainsFunc(frames, func(f runtime.Frame) bool { return f.Function == httpServer }) {
		return "" // The caller is at the other end of a socket.
	}
	for _, frame := range frames {
		if strings.Contains(packageOf(frame), ".") {
			return path.Dir(frame.File)
		}
	}
	return ""
}

func packageOf(frame runtime.Frame) string {
	directory, function := path.Split(frame.Function)
	name, _, _ := strings.Cut(function, ".")
	return directory + name
}
