package waiting_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/internal/testenv"
)

func heapInUse() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // The second empties the pools.
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func TestMemory(t *testing.T) {
	t.Run("moved-objects-are-forgotten", func(t *testing.T) {
		const moved = 5000
		w := newWorld(t)
		f := w.guardWith(w.config())
		busy, idle := &widget{ObjectMeta: w.Meta("busy")}, &widget{ObjectMeta: w.Meta("idle")}
		store(w, busy, idle)
		w.runFor(time.Minute)
		idle = testenv.Live(w.Kube, idle)

		// A steady pass makes no request, so the server need not have had these.
		before := heapInUse()
		for i := range moved {
			obj := object.Copy(idle)
			obj.Name, obj.UID = fmt.Sprint("moved-", i), types.UID(fmt.Sprint("uid-", i))
			record := replacer(idle, obj).Replace(idle.Annotations[finalize.AnnotationRecord])
			obj.Annotations[finalize.AnnotationRecord], obj.Status = record, busy.Status
			testenv.Equal(t, "proceeds", true, f.Guard(w.ctx, obj).Proceed())
		}
		if remembered := (heapInUse() - before) / moved; remembered < 100 {
			t.Fatalf("%.0f bytes are remembered of each, so this test shows nothing", remembered)
		}
		w.beat(busy, 10*time.Minute, time.Hour)
		atMost(t, "bytes for each after an hour", 30, (heapInUse()-before)/moved)

		// What is remembered of an object that is only idle stays.
		w.Merge(idle, `{"metadata":{"annotations":null}}`)
		w.MergeStatus(idle, `{"conditions":null}`)
		w.changed(idle)
		w.runFor(time.Minute)
		testenv.Contains(t, "the record", testenv.Live(w.Kube, idle).Annotations[finalize.AnnotationRecord], `"revision":2`)
	})
}

func replacer(from, to *widget) *strings.Replacer {
	return strings.NewReplacer(string(from.UID), string(to.UID), `"`+from.Name+`"`, `"`+to.Name+`"`)
}
