package annotation

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Formats 1 and 2 had three annotations where there is now the record. Format 2 had a backup of them in the status.

// earlierVersion is what both formats wrote into each of their JSON values.
const earlierVersion = 1

// absorbEarlier also reads an operator's account, which has the key that those formats wrote.
func (r *Reading) absorbEarlier(obj metav1.Object, backup string) error {
	if backup == "" && !HasCorrections(obj) {
		return nil
	}
	values, hadRecord := map[string]string{}, r.Found
	for _, key := range []string{createKey, AccountKey, progressKey} {
		if value, found := obj.GetAnnotations()[key]; found {
			values[key] = value
		}
	}
	if !hadRecord && !r.isReset {
		r.Restored = restoreEarlier(values, backup, obj.GetUID())
		r.Outdated = r.Outdated || r.Restored
	}

	if text, found := values[createKey]; found && !isReset(text) && !r.isReset {
		if err := r.absorbCreate(text); err != nil {
			return err
		}
	}
	if text, found := values[progressKey]; found {
		if err := r.absorbProgress(text, obj.GetUID()); err != nil {
			return err
		}
	}
	if text, found := values[AccountKey]; found {
		return r.absorbAccount(text, hadRecord)
	}
	return nil
}

// restoreEarlier adds to values what they lack, if backup is a whole one of format 2 for the UID.
func restoreEarlier(values map[string]string, backup string, uid types.UID) (restored bool) {
	lines := strings.Split(backup, "\n")
	if lines[0] != "version=1 uid="+string(uid) || !strings.Contains(backup, "\n"+progressKey+"=") {
		return false
	}
	_, rest, _ := strings.Cut(backup, "\n"+createKey+"=")
	create, rest, _ := strings.Cut(rest, "\n"+AccountKey+"=")
	account, progress, _ := strings.Cut(rest, "\n"+progressKey+"=")
	if present, found := values[createKey]; found && present != create { // A later refusal has taken the account back.
		account = ""
	}
	for key, value := range map[string]string{createKey: create, AccountKey: account, progressKey: progress} {
		if _, found := values[key]; !found && value != "" {
			values[key], restored = value, true
		}
	}
	return restored
}

func (r *Reading) absorbCreate(text string) error {
	var create struct {
		Version                        int
		Object, Namespace, Kind, Token string
		Resources                      map[string]struct {
			Started time.Time
			Refused struct{ At time.Time }
		}
	}
	err := json.Unmarshal([]byte(text), &create)
	if err != nil || create.Version != earlierVersion || create.Token == "" || create.Object == "" || len(create.Resources) == 0 {
		return badValue(createKey, text, fmt.Sprintf("a record of version %d; restore it, or set it to %s if nothing was created", earlierVersion, Reset))
	}
	for name, attempt := range create.Resources {
		if attempt.Started.IsZero() && attempt.Refused.At.IsZero() {
			return badValue(createKey, text, "a time for each resource")
		}
		if !attempt.Started.IsZero() {
			r.AddUnlisted(name, attempt.Started)
		}
	}
	if !r.Found {
		r.Token = "" // Nothing carries the UID.
		r.Object.Name, r.Object.Namespace, r.Object.Kind = create.Object, cmp.Or(create.Namespace, r.Object.Namespace), cmp.Or(create.Kind, r.Object.Kind)
	}
	r.setToken(create.Token)
	r.Found = true
	return nil
}

// AddUnlisted notes a create that has no entry.
func (r *Record) AddUnlisted(name string, at time.Time) {
	if r.Unlisted == nil {
		r.Unlisted = map[string]time.Time{}
	}
	r.Unlisted[name] = at.UTC()
}

func (r *Reading) absorbProgress(text string, uid types.UID) error {
	if isReset(text) {
		for name, part := range r.Finalizers {
			part.Progress = nil
			r.Finalizers[name] = part
		}
		return nil
	}
	var stored struct {
		Version    int
		UID        types.UID
		Finalizers map[string]Progress
	}
	err := json.Unmarshal([]byte(text), &stored)
	if err == nil && stored.UID != "" && stored.UID != uid {
		return nil
	}
	corrupt := badValue(progressKey, text, fmt.Sprintf("a record of version %d; set it to %s, and the steps that it names start again", earlierVersion, Reset))
	if err != nil || stored.Version != earlierVersion || stored.UID != uid || stored.Finalizers == nil {
		return corrupt
	}
	for name, progress := range stored.Finalizers {
		if progress.validate() != nil {
			return corrupt
		}
		finalizer, plan, _ := strings.Cut(name, "#")
		part := r.Finalizers[finalizer]
		part.SetProgress(cmp.Or(plan, OwnPlan), progress)
		r.SetPart(finalizer, part)
	}
	return nil
}

func (r *Reading) absorbAccount(text string, hadRecord bool) error {
	if isReset(text) {
		r.Account, r.AcceptedAccount = "", ""
		for name, part := range r.Finalizers {
			part.Account = ""
			r.Finalizers[name] = part
		}
		return nil
	}
	account, err := parseAccount(text)
	if hadRecord {
		r.AcceptedAccount = account
	} else {
		r.Account = account
	}
	return err
}
