package annotation

import (
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Claims is all by which an object may own a resource.
type Claims struct {
	Tokens, IDs []string
	Retained    bool
}

// ClaimsOf errs on the side of claiming: it takes the record of a copy too, and the backup beside the record.
func ClaimsOf(obj metav1.Object, backup string) (Claims, error) {
	reading, err := Read(obj, "", backup)
	if copied := (CopyError{}); errors.As(err, &copied) {
		original := &metav1.ObjectMeta{Namespace: copied.Original.Namespace, Name: copied.Original.Name, Annotations: obj.GetAnnotations()}
		reading, err = Read(original, "", "")
	}
	if err != nil {
		return Claims{}, err
	}
	kept, _ := ParseBackup(backup, obj.GetUID())
	policies, _ := ReadPolicies(obj, "") // A value that cannot be read retains nothing.
	claims := Claims{Tokens: []string{string(obj.GetUID())}, Retained: policies.Has(Retain)}
	for _, record := range []Record{reading.Record, kept} {
		claims.Tokens = append(append(claims.Tokens, record.Token), record.FormerTokens...)
		for _, part := range record.Finalizers {
			claims.Retained = claims.Retained || part.Retained == ByField || part.Retained == ByAnnotation && policies.Annotation == ""
			for _, entry := range part.Entries {
				claims.IDs = append(claims.IDs, entry.ID)
			}
		}
	}
	claims.Tokens, claims.IDs = distinct(claims.Tokens), distinct(claims.IDs)
	return claims, nil
}

// distinct sorts the texts, and leaves out repeats and the empty one.
func distinct(texts []string) []string {
	slices.Sort(texts)
	return slices.DeleteFunc(slices.Compact(texts), func(text string) bool { return text == "" })
}
