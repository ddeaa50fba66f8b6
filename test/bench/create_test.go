package bench_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/internal/testkind"
)

// BenchmarkCreate counts the writes of a whole lifecycle with Conditions, for objects of several
// sizes. It leaves out the controller's own save of the status, which is made after each pass.
func BenchmarkCreate(b *testing.B) {
	for _, resources := range []int{0, 1, 10} {
		b.Run(fmt.Sprint("resources=", resources), func(b *testing.B) {
			k, requests := server.Get(b).Kube(b, scheme), &testenv.Requests{}
			logged, err := client.New(requests.Wrap(k.Config), client.Options{Scheme: scheme})
			testenv.Must(b, err)
			f, things := declareThings(b, logged, resources)
			clock := testenv.NewClock()
			for i := range b.N {
				w := &testkind.Widget{ObjectMeta: k.Meta(fmt.Sprint("w", i))}
				k.Add(w)
				for range 4 {
					if w = testenv.Live(k, w); f.Guard(b.Context(), w).Proceed() {
						before := object.Copy(w)
						_, err := things.Ensure(b.Context(), w)
						testenv.Must(b, errors.Join(err, k.Status().Patch(b.Context(), w, client.MergeFrom(before))))
					}
				}
				k.Remove(w)
				clock.Sleep(time.Second) // Deletions in quick succession would wait, to share one look at the CRDs.
				testenv.Equal(b, "released", true, f.Guard(clock.Context(b.Context()), testenv.Live(k, w)).Released())
			}
			writes := slices.DeleteFunc(requests.Methods(), func(method string) bool { return method == http.MethodGet })
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(len(writes))/float64(b.N), "writes")
		})
	}
}

type thing = finalize.Description

func declareThings(b *testing.B, c client.Client, count int) (*finalize.Finalizer[*testkind.Widget], *finalize.Declared[*testkind.Widget, thing]) {
	var things *finalize.Declared[*testkind.Widget, thing]
	f, err := finalize.New(finalize.Config[*testkind.Widget]{
		Name: finalizer, Client: c, APIReader: c,
		Conditions: func(w *testkind.Widget) *[]metav1.Condition { return &w.Status.Conditions },
		Plan: func(context.Context, *testkind.Widget) ([]finalize.Step, error) {
			return []finalize.Step{things.Step()}, nil
		},
	})
	testenv.Must(b, err)
	cloud := map[string][]thing{}
	things, err = finalize.Declare(f, finalize.Resource[*testkind.Widget, thing]{
		Name:     "thing",
		Describe: func(found thing) thing { return found },
		Want: func(context.Context, *testkind.Widget) (entries []finalize.Entry, _ error) {
			for i := range count {
				entries = append(entries, finalize.Entry{Key: fmt.Sprint(i)})
			}
			return entries, nil
		},
		Find: func(_ context.Context, _ *testkind.Widget, entry finalize.Entry) ([]thing, error) {
			return cloud[entry.Key], nil
		},
		Create: func(_ context.Context, _ *testkind.Widget, entry finalize.Entry) (thing, error) {
			cloud[entry.Key] = []thing{{ID: entry.Key, Token: entry.Token}}
			return cloud[entry.Key][0], nil
		},
		Delete: func(_ context.Context, _ *testkind.Widget, found thing) error { delete(cloud, found.ID); return nil },
	})
	testenv.Must(b, err)
	return f, things
}
