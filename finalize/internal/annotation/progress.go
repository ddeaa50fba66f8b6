package annotation

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const progressVersion = 1

// maxHeld bounds the size of the annotation. Beyond it, a record holds every dependency.
const (
	maxHeld         = 100
	everyDependency = "*"
)

// Progress is what must outlive a restart of one finalizer's cleanup.
type Progress struct {
	// Done has the Once steps that are done, by normalized name.
	Done []string `json:"done,omitempty"`
	// Blocked has since when each step with a deadline has been blocked.
	Blocked map[string]time.Time `json:"blocked,omitempty"`
	// Holds has, on a parent, the dependencies that its released members used:
	// "namespace/name", by the finalizer of the Hold.
	Holds map[string][]string `json:"holds,omitempty"`
	// Abandoned has the names in the abandon annotation that are this finalizer's steps.
	Abandoned []string `json:"abandoned,omitempty"`
}

// IsZero reports whether there is nothing to store.
func (p Progress) IsZero() bool { return len(p.Done)+len(p.Blocked)+len(p.Holds)+len(p.Abandoned) == 0 }

// IsDone reports whether a Once step is done.
func (p Progress) IsDone(step string) bool { return slices.Contains(p.Done, Normalize(step)) }

// SetDone notes that a Once step is done.
func (p *Progress) SetDone(step string) {
	if !p.IsDone(step) {
		p.Done = append(p.Done, Normalize(step))
	}
}

// BlockedSince returns when a step was first blocked, if it has been.
func (p Progress) BlockedSince(step string) (time.Time, bool) {
	since, found := p.Blocked[Normalize(step)]
	return since, found
}

// SetBlocked notes when a step was first blocked, unless that is known.
func (p *Progress) SetBlocked(step string, now time.Time) {
	if _, found := p.BlockedSince(step); found {
		return
	}
	if p.Blocked == nil {
		p.Blocked = map[string]time.Time{}
	}
	p.Blocked[Normalize(step)] = now.UTC()
}

// SetUnblocked notes that a step is no longer blocked.
func (p *Progress) SetUnblocked(step string) { delete(p.Blocked, Normalize(step)) }

// IsHeld reports whether the record holds a dependency.
func (p Progress) IsHeld(hold string, dependency types.NamespacedName) bool {
	return slices.Contains(p.Holds[hold], dependency.String()) || slices.Contains(p.Holds[hold], everyDependency)
}

// SetHeld makes the record hold a dependency.
func (p *Progress) SetHeld(hold string, dependency types.NamespacedName) {
	if p.IsHeld(hold, dependency) {
		return
	}
	if p.Holds == nil {
		p.Holds = map[string][]string{}
	}
	p.Holds[hold] = append(p.Holds[hold], dependency.String())
	if len(p.Holds[hold]) > maxHeld {
		p.Holds[hold] = []string{everyDependency}
	}
}

// progressRecord is the value of the annotation.
type progressRecord struct {
	Version int `json:"version"`
	// UID is that of the object, so that a copy ignores the record.
	UID        types.UID           `json:"uid"`
	Finalizers map[string]Progress `json:"finalizers"`
}

// ReadProgress returns the entry under the first of the names that has one.
func ReadProgress(obj metav1.Object, names []string) (Progress, error) {
	record, err := readProgressRecord(obj)
	return record.entry(names), err
}

// ClaimedSteps returns the Abandoned steps of every finalizer. A corrupt record has none.
func ClaimedSteps(obj metav1.Object) []string {
	record, _ := readProgressRecord(obj)
	var claimed []string
	for _, progress := range record.Finalizers {
		claimed = append(claimed, progress.Abandoned...)
	}
	return claimed
}

// EditProgress changes the entry under those names, and stores it under the
// first. An empty entry is removed.
func EditProgress(obj metav1.Object, names []string, change func(*Progress)) error {
	record, err := readProgressRecord(obj)
	if err != nil {
		return err
	}
	progress := record.entry(names)
	change(&progress)
	for _, name := range names {
		delete(record.Finalizers, name)
	}
	if !progress.IsZero() {
		record.Finalizers[names[0]] = progress
	}
	record.writeTo(obj)
	return nil
}

// ClearProgress removes the entries of a finalizer, those of its shared steps
// included. It reports whether there were any. It leaves a corrupt record alone.
func ClearProgress(obj metav1.Object, names []string) (cleared bool) {
	record, err := readProgressRecord(obj)
	if err != nil {
		return false
	}
	for name := range record.Finalizers {
		finalizer, _, _ := strings.Cut(name, "#")
		if slices.Contains(names, finalizer) {
			delete(record.Finalizers, name)
			cleared = true
		}
	}
	if cleared {
		record.writeTo(obj)
	}
	return cleared
}

// writeTo keeps even a record with no entries, since a missing one would be put back from its copy.
func (r progressRecord) writeTo(obj metav1.Object) {
	text, _ := json.Marshal(r) // Strings, numbers and times of this era always encode.
	Set(obj, ProgressKey, string(text))
}

func (r progressRecord) entry(names []string) Progress {
	for _, name := range names {
		if progress, found := r.Finalizers[name]; found {
			return progress
		}
	}
	return Progress{}
}

func readProgressRecord(obj metav1.Object) (progressRecord, error) {
	empty := progressRecord{Version: progressVersion, UID: obj.GetUID(), Finalizers: map[string]Progress{}}
	text, found := lookUpRecord(obj, ProgressKey)
	if !found {
		return empty, nil
	}
	var record progressRecord
	err := json.Unmarshal([]byte(text), &record)
	if err == nil && record.UID != "" && record.UID != obj.GetUID() {
		return empty, nil
	}
	if err != nil || !record.isValidFor(obj) {
		want := fmt.Sprintf("a record of version %d; set it to %s, and the steps that it names start again", progressVersion, Reset)
		return progressRecord{}, badValue(ProgressKey, text, want)
	}
	return record, nil
}

func (r progressRecord) isValidFor(obj metav1.Object) bool {
	for _, progress := range r.Finalizers {
		for _, since := range progress.Blocked {
			if since.IsZero() { // Every deadline would have passed.
				return false
			}
		}
	}
	return r.Version == progressVersion && r.UID == obj.GetUID() && r.Finalizers != nil
}
