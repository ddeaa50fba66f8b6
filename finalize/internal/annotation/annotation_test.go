package annotation_test

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/internal/testenv"
)

func annotated(key, value string) *metav1.ObjectMeta {
	return &metav1.ObjectMeta{Name: "web", UID: "uid", Annotations: map[string]string{key: value}}
}

func TestReadRetain(t *testing.T) {
	for _, tt := range []struct {
		text          string
		retain, fails bool
	}{{"retain", true, false}, {" Retain\n", true, false}, {"DELETE", false, false}, {"", false, true}, {"keep", false, true}} {
		retain, err := annotation.ReadRetain(annotated(annotation.DeletionPolicyKey, tt.text))
		testenv.Equal(t, tt.text, []bool{tt.retain, tt.fails}, []bool{retain, err != nil})
	}
}

func TestReadAbandon(t *testing.T) {
	for text, want := range map[string]annotation.Abandon{
		"ALL":               {All: true},
		" DNS record ,disk": {Steps: []string{"dns record", "disk"}},
		"disk,,all":         {All: true, Steps: []string{"disk"}},
		" , ":               {},
	} {
		got, err := annotation.ReadAbandon(annotated(annotation.AbandonKey, text))
		testenv.Equal(t, text, want, got)
		testenv.Equal(t, text+" fails", !want.All && want.Steps == nil, err != nil)
	}
}

func TestReadAccount(t *testing.T) {
	const blue = "sha256:16477688c0e00699c6cfa4497a3612d7"
	testenv.Equal(t, "the fingerprint", blue, annotation.Fingerprint(" Blue\n"))
	for text, want := range map[string]string{blue: blue, strings.ToUpper(blue) + " ": blue, "blue": "", blue + "0": ""} {
		got, err := annotation.Read(annotated(annotation.AccountKey, text), "Widget", "")
		testenv.Equal(t, text, want, got.Account)
		testenv.Equal(t, text+" fails", want == "", err != nil)
	}
}

func TestSet(t *testing.T) {
	obj := &metav1.ObjectMeta{}
	annotation.Set(obj, "a", "1")
	annotation.Set(obj, "b", "2")
	annotation.Set(obj, "a", "")
	testenv.Equal(t, "annotations", map[string]string{"b": "2"}, obj.Annotations)
}
