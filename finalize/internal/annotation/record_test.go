package annotation_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/internal/testenv"
)

const (
	finalizer = "example.com/ours"
	// Every later release must read these two as they stand.
	storedRecord = `{"version":3,"object":{"kind":"Widget","name":"web","uid":"uid"},"token":"t","formerTokens":["old"],"late":true,` +
		`"finalizers":{"example.com/ours":{"revision":7,"instance":"blue","account":"sha256:16477688c0e00699c6cfa4497a3612d7",` +
		`"parent":{"kind":"Parent","name":"p"},"keys":["east"],"sharedRetained":[""],"retained":"annotation","clusterPaused":true,"tracked":["subnet"],` +
		`"entries":[{"name":"subnet","key":"a","locator":"east/a","id":"s-1","at":"2026-01-02T03:04:05Z"},` +
		`{"name":"subnet","key":"b","operation":"op","state":"uncertain","at":"2026-01-02T03:04:05Z","overlaps":true}],` +
		`"progress":{"own":{"done":["drain"],"blocked":{"subnet":"2026-01-02T03:04:05Z"}}}}},"unlisted":{"server":"2026-01-02T03:04:05Z"}}`
	storedBackup = `version=3 uid=uid token=t
also {"formerTokens":["old"],"late":true}
finalizer example.com/ours {"revision":7,"instance":"blue","account":"sha256:16477688c0e00699c6cfa4497a3612d7","parent":{"kind":"Parent","name":"p"},` +
		`"keys":["east"],"sharedRetained":[""],"retained":"annotation","clusterPaused":true,"progress":{"own":{"done":["drain"],"blocked":{"subnet":"2026-01-02T03:04:05Z"}}}}
- {"name":"subnet","key":"a","locator":"east/a","id":"s-1"}
- {"name":"subnet","key":"b","operation":"op","state":"uncertain"}`
)

func read(t testing.TB, record string) annotation.Reading {
	t.Helper()
	reading, err := annotation.Read(annotated(annotation.RecordKey, record), "Widget", "")
	testenv.Must(t, err)
	return reading
}

func TestFormat3IsReadWhole(t *testing.T) {
	reading := read(t, storedRecord)
	testenv.Equal(t, "the record", storedRecord, reading.Encode())
	testenv.Equal(t, "its backup", storedBackup, reading.Backup(finalizer, 32768))

	backup, valid := annotation.ParseBackup(storedBackup, "uid")
	backup.Object.UID = "uid"
	testenv.Equal(t, "the backup is valid", true, valid)
	testenv.Equal(t, "the backup of the backup", storedBackup, backup.Backup(finalizer, 32768))
	_, valid = annotation.ParseBackup(storedBackup, "ui")
	testenv.Equal(t, "it is valid for another UID", false, valid)
}

func randomRecord(t testing.TB, random *rand.Rand) annotation.Record {
	texts := []string{"a", "", "line\nbreak", `"quoted"`, "- {}", "finalizer x", "é☃"}
	part := annotation.Part{Revision: 1 + random.IntN(9)}
	for i := range random.IntN(300) {
		part.Entries = append(part.Entries, annotation.Entry{Name: "subnet", Key: fmt.Sprint(i), Locator: texts[random.IntN(len(texts))]})
	}
	record := read(t, storedRecord).Clone()
	record.SetPart(finalizer, part)
	return record
}

func TestABackupFitsAndHasTheTokenAndTheFirstEntries(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		record, limit := randomRecord(t, random), 200+random.IntN(20000)
		text := record.Backup(finalizer, limit)
		backup, _ := annotation.ParseBackup(text, "uid")
		all, kept := record.Finalizers[finalizer].Entries, backup.Finalizers[finalizer].Entries
		testenv.Equal(t, "it fits", true, len(text) <= limit)
		testenv.Equal(t, "the token", record.Token, backup.Token)
		testenv.Equal(t, "the entries", true, slices.Equal(all[:len(kept)], kept))
		testenv.Equal(t, "it says that some are left out", len(kept) < len(all), strings.HasSuffix(text, "and more entries"))
	}
}

func TestAMergeLosesNoEntryOfANewerBackup(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 1))
		record, backup := randomRecord(t, random), randomRecord(t, random)
		reading := read(t, record.Encode())
		reading.Merge(backup, finalizer)
		want := record.Finalizers[finalizer].Entries
		if backup.Finalizers[finalizer].Revision >= record.Finalizers[finalizer].Revision {
			want = slices.Concat(want, backup.Finalizers[finalizer].Entries)
		}
		for _, entry := range want {
			testenv.Equal(t, "the entry", entry, reading.Finalizers[finalizer].Entry(entry))
		}
		testenv.Equal(t, "a second merge changes it", false, reading.Merge(backup, finalizer))
	}
}

// checkParsers holds for any input: nothing panics, a refusal is short, and what is accepted can be stored and read again.
func checkParsers(t *testing.T, record, create, backup string) {
	obj := annotated(annotation.RecordKey, record)
	annotation.Set(obj, annotation.RecordKey, record)
	annotation.Set(obj, "safedelete/create", create)
	reading, err := annotation.Read(obj, "Widget", backup)
	if err != nil {
		testenv.Equal(t, "the message fits an event", true, len(err.Error()) < 2048)
		return
	}
	if parsed, valid := annotation.ParseBackup(backup, obj.UID); valid {
		reading.Merge(parsed, finalizer)
	}
	testenv.Equal(t, "the record, stored and read again", reading.Encode(), read(t, reading.Encode()).Encode())
}

const (
	earlierCreate = `{"version":1,"object":"web","token":"t","resources":{"server":{"started":"2020-01-01T00:00:00Z"}}}`
	earlierBackup = "version=1 uid=uid\nsafedelete/create=" + earlierCreate + "\nsafedelete/account=none\nsafedelete/progress="
)

func FuzzParsers(f *testing.F) {
	f.Add(storedRecord, "", storedBackup)
	f.Add("", earlierCreate, earlierBackup)
	f.Add("none", earlierCreate, storedBackup)
	f.Fuzz(checkParsers)
}

func TestParsersOnDamagedInput(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	damaged := func(texts ...string) string {
		text := texts[random.IntN(len(texts))]
		for range random.IntN(3) {
			from := random.IntN(len(text) + 1)
			to := min(len(text), from+random.IntN(12))
			text = text[:from] + []string{"", "null", `"`, "{}", "0", "\n", "\xff", "-1"}[random.IntN(8)] + text[to:]
		}
		return text
	}
	for range 10000 {
		checkParsers(t, damaged(storedRecord, storedRecord, ""), damaged(earlierCreate, "", ""), damaged(storedBackup, earlierBackup))
	}
}

func TestACommandKeepsNamesAsText(t *testing.T) {
	got := annotation.Command(annotation.Identity{Kind: "Role.rbac.authorization.k8s.io", Namespace: "ns", Name: "it's $(x)"}, annotation.AbandonKey, "dns record")
	testenv.Equal(t, "the command", `kubectl annotate --overwrite -n ns 'role.rbac.authorization.k8s.io/it'\''s $(x)' 'safedelete/abandon=dns record'`, got)
}
