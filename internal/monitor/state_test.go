package monitor

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rdmastatd/rdmastatd/counters"
)

func readFile(t *testing.T, path string) []byte {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func stateDirWith(t *testing.T, data []byte) string {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, stateFileName), data, 0o600); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestWrapIsSavedBeforeItIsShown(t *testing.T) {
	host, dir := &stub{}, filepath.Join(t.TempDir(), "new")
	for range 5 {
		host.set(func() { host.value += 2e9 })
		if got := newRig(t, &stub{value: host.value}, dir).total(); got != host.value { // a new daemon each time
			t.Fatalf("the total is %d, want %d", got, host.value)
		}
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("the directory holds %v", entries)
	}
}

func TestStateOfAnotherBootIsNotApplied(t *testing.T) {
	if entries, err := decodeState(readFile(t, "testdata/state-v1.jsonl"), "another"); err != nil || len(entries) > 0 {
		t.Errorf("%d entries, error %v", len(entries), err)
	}
}

// Each released format has a file in testdata, which must open whole for ever.
func TestReleasedFormats(t *testing.T) {
	saved := readFile(t, "testdata/state-v1.jsonl")
	var header stateHeader
	first, _, _ := bytes.Cut(saved, []byte("\n"))
	if err := json.Unmarshal(first, &header); err != nil {
		t.Fatal(err)
	}
	entries, err := decodeState(saved, header.BootID)
	if err != nil || len(entries) == 0 {
		t.Fatalf("%d entries, error %v", len(entries), err)
	}
	for _, e := range entries {
		var ledger counters.Ledger
		if err := ledger.Restore(e.Ledger); err != nil {
			t.Fatal(err)
		}
		if e.Ledger, err = ledger.Save(); err != nil {
			t.Fatal(err)
		}
	}
	if again := encodeState(entries, header.BootID); !bytes.Equal(again, saved) {
		t.Errorf("opened and saved again, it is:\n%s", again)
	}
}

func TestUnusableStateIsKeptAndReportedOnce(t *testing.T) {
	good := readFile(t, "testdata/state-v1.jsonl")
	for name, c := range map[string]struct {
		data  []byte
		cause string
	}{
		"empty":           {nil, "not a state file"},
		"foreign":         {[]byte(`{"a":1}`), "not a state file"},
		"cut at a line":   {good[:bytes.IndexByte(good, '\n')+1], "checksum"},
		"one other digit": {bytes.Replace(good, []byte("14700000000"), []byte("14700000001"), 1), "checksum"},
		"newer":           {bytes.Replace(good, []byte(`"version":1`), []byte(`"version":2`), 1), "format version 2"},
	} {
		dir := stateDirWith(t, c.data)
		r := newRig(t, &stub{value: 1e9}, dir)
		if got, log := r.total(), r.log.String(); got != 1e9 || strings.Count(log, "state file;") != 1 || !strings.Contains(log, c.cause) {
			t.Errorf("%s: the total is %d, and the log:\n%s", name, got, log)
		}
		if kept := readFile(t, filepath.Join(dir, stateFileName+".unusable")); !bytes.Equal(kept, c.data) {
			t.Errorf("%s: the file was not kept", name)
		}
	}
}
