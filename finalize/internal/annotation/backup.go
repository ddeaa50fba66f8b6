package annotation

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// A replace of the whole object wipes its annotations, and leaves its status. So a condition has a backup of the record.

// BackupCondition is the type of that condition.
const BackupCondition = "RecordsCopied"

// The lines of a backup.
const (
	headerLine    = "version=3 uid=%s token=%s"
	recordPrefix  = "also "
	partPrefix    = "finalizer "
	entryPrefix   = "- "
	leftOutPrefix = "and more entries"
)

// recordFields are those of a record that neither the header nor a part has.
type recordFields struct {
	FormerTokens []string `json:"formerTokens,omitempty"`
	Late         bool     `json:"late,omitempty"`
	Account      string   `json:"account,omitempty"`
}

// Backup returns the record as at most limit bytes of text, for people too. It
// always has the token, and then as much as fits, the entries of the given finalizer first.
func (r Record) Backup(finalizer string, limit int) string {
	lines := []string{fmt.Sprintf(headerLine, r.Object.UID, r.Token)}
	if fields := encode(recordFields{FormerTokens: r.FormerTokens, Late: r.Late, Account: r.Account}); fields != "{}" {
		lines = append(lines, recordPrefix+fields)
	}
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(r.Finalizers)), func(name string) bool { return name == finalizer })
	for _, name := range append([]string{finalizer}, others...) {
		part := r.Finalizers[name]
		entries := part.Entries
		part.Entries, part.Tracked = nil, nil
		lines = append(lines, partPrefix+name+" "+encode(part))
		for _, entry := range entries {
			entry.At, entry.Overlaps = time.Time{}, false // Restore opens a window for all.
			lines = append(lines, entryPrefix+encode(entry))
		}
	}
	text := strings.Join(lines, "\n")
	if len(text) <= limit {
		return text
	}
	fits := strings.LastIndexByte(text[:limit-len(leftOutPrefix)], '\n')
	return text[:fits+1] + leftOutPrefix
}

// ParseBackup returns false unless text is a backup for the UID. It passes over the lines that it cannot read.
func ParseBackup(text string, uid types.UID) (Record, bool) {
	if text == "" {
		return Record{}, false
	}
	header, rest, _ := strings.Cut(strings.ToValidUTF8(text, ""), "\n")
	token, isOurs := strings.CutPrefix(header, fmt.Sprintf(headerLine, uid, ""))
	if !isOurs || token == "" {
		return Record{}, false
	}
	r, finalizer := Record{Token: token}, ""
	for line := range strings.SplitSeq(rest, "\n") {
		var fields recordFields
		var part Part
		var entry Entry
		if value, found := strings.CutPrefix(line, recordPrefix); found && decodes(value, &fields) {
			r.FormerTokens, r.Late, r.Account = fields.FormerTokens, fields.Late, fields.Account
		}
		if value, found := strings.CutPrefix(line, partPrefix); found {
			finalizer, value, _ = strings.Cut(value, " ")
			if decodes(value, &part) && part.validate() == nil {
				r.SetPart(finalizer, part)
			}
		}
		if value, found := strings.CutPrefix(line, entryPrefix); found && decodes(value, &entry) && entry.validate() == nil {
			part = r.Finalizers[finalizer]
			part.Entries = append(part.Entries, entry)
			r.SetPart(finalizer, part)
		}
	}
	return r, true
}

func decodes[T any](text string, into *T) bool { return json.Unmarshal([]byte(text), into) == nil }

// Merge adds what a backup has and the reading lacks, and reports whether there was
// any. Of a record that is there it merges one finalizer's part, since the backups
// of the others may be newer. A reset takes nothing back.
func (r *Reading) Merge(backup Record, finalizer string) (restored bool) {
	part, kept := r.Finalizers[finalizer], backup.Finalizers[finalizer].Clone()
	if r.isReset {
		part.Revision = max(part.Revision, kept.Revision)
		r.SetPart(finalizer, part)
		return false
	}
	lacks := func(entries []Entry) func(Entry) bool {
		return func(entry Entry) bool { return !slices.ContainsFunc(entries, entry.Matches) }
	}
	switch {
	case !r.Found:
		r.restoreWhole(backup.Clone())
	case kept.Revision > part.Revision, kept.Revision == part.Revision && slices.ContainsFunc(kept.Entries, lacks(part.Entries)):
		for _, entry := range part.Entries {
			if lacks(kept.Entries)(entry) {
				kept.Entries = append(kept.Entries, entry)
			}
		}
		kept.Tracked = nil
		r.SetPart(finalizer, kept)
		r.addTokensOf(backup)
	default:
		return false
	}
	r.Found, r.Outdated, r.Restored = true, true, true
	return true
}

func (r *Reading) restoreWhole(backup Record) {
	ordered := r.Token // An operator may have given one.
	r.Token, r.FormerTokens, r.Unlisted = backup.Token, backup.FormerTokens, backup.Unlisted
	if ordered != string(r.Object.UID) {
		r.setToken(ordered)
	}
	r.Late = r.Late || backup.Late
	if r.Account != "" && r.Account != backup.Account { // So is this, beside a record.
		r.AcceptedAccount = r.Account
	}
	r.Account = backup.Account
	for name, part := range backup.Finalizers {
		part.Tracked = nil
		r.SetPart(name, part)
	}
}

func (r *Record) addTokensOf(backup Record) {
	for _, token := range append([]string{backup.Token}, backup.FormerTokens...) {
		if !r.HasToken(token) {
			r.FormerTokens = append(r.FormerTokens, token)
		}
	}
}

// NeedsBackup is false if a new record would be as good as this one.
func (r Record) NeedsBackup() bool {
	for _, part := range r.Finalizers {
		part.Revision, part.Tracked, part.FirstHolds = 0, nil, nil
		if encode(part) != encode(Part{}) {
			return true
		}
	}
	return r.Token != string(r.Object.UID) || r.Account != ""
}
