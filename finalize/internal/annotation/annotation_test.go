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

func TestReadPolicies(t *testing.T) {
	for text, want := range map[string]annotation.Policy{"retain": annotation.Retain, "\tRetain\n": annotation.Retain, "DELETE": annotation.Delete, "Destroy": annotation.Destroy, "": "", "keep": ""} {
		got, err := annotation.ReadPolicies(annotated(annotation.DeletionPolicyKey, text), "")
		testenv.Equal(t, text, annotation.Policies{Annotation: want}, got)
		testenv.Equal(t, text+" fails", want == "", err != nil)
	}
}

func TestOnlyAnotherPolicyWithdrawsARetain(t *testing.T) {
	for name, tt := range map[string]struct {
		noted    annotation.RetainedBy
		now      annotation.Policies
		vanished bool
	}{
		"there has never been one":           {},
		"it stands":                          {noted: annotation.ByAnnotation, now: annotation.Policies{Annotation: annotation.Retain}},
		"the annotation is removed":          {noted: annotation.ByAnnotation, vanished: true},
		"the same, beside a standing field":  {noted: annotation.ByAnnotation, now: annotation.Policies{Field: annotation.Delete}, vanished: true},
		"the annotation says delete":         {noted: annotation.ByAnnotation, now: annotation.Policies{Annotation: annotation.Delete}},
		"the field is emptied":               {noted: annotation.ByField, vanished: true},
		"the field says delete":              {noted: annotation.ByField, now: annotation.Policies{Field: annotation.Delete}},
		"the annotation withdraws the field": {noted: annotation.ByField, now: annotation.Policies{Annotation: annotation.Destroy}},
	} {
		testenv.Equal(t, name, tt.vanished, tt.now.HasVanished(tt.noted))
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
