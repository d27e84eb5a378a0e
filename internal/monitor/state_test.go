package monitor

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/validate"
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
// In this one, the first device's totals were being held.
func TestReleasedFormats(t *testing.T) {
	entries, err := decodeState(readFile(t, "testdata/state-v1.jsonl"), "2ad84020-de1a-4b5d-9e97-48c6bd948c5b")
	if err != nil || len(entries) != 2 {
		t.Fatalf("%d entries, error %v", len(entries), err)
	}
	names := []string{"rx_write_requests", "packet_seq_err", "np_cnp_sent"}
	job := counters.Dynamic{Identity: counters.Identity{ID: 5, QPType: "RC", Thread: 205}, QPs: 1,
		Values: counters.Values{Names: names, Numbers: counters.Numbers{605032704 + 1, 21, 0}}}
	for registration, c := range map[uint64]struct {
		sample counters.Numbers
		live   []counters.Dynamic
		want   string
	}{
		15766: {counters.Numbers{3*605032704 + 1, 63, 18446744073709551557}, []counters.Dynamic{job},
			"[14700000001 63 18446744073709551557] [{RC 4900000001}] [{7 4900000001}]"},
		16000: {counters.Numbers{5, 0, 0}, nil, "[17179869189 0 0] [] []"},
	} {
		ledger := counters.Ledger{Owners: counters.OwnerLimits{Names: names, Max: 1}}
		if err := ledger.Restore(entries[registration].Ledger); err != nil {
			t.Fatal(err)
		}
		got := ledger.Apply(&counters.Reading{Device: counters.Device{Driver: "mlx5_core"}, Ports: []counters.Port{{Number: 1, Hardware: counters.Hardware{
			Layout: validate.Layout{Names: names}, Samples: []counters.Values{{Names: names, Numbers: c.sample}}, Dumps: []counters.Dump{{Counters: c.live}},
		}}}}).Ports[0]
		var sums, owners []string
		for _, s := range got.Sums {
			sums = append(sums, fmt.Sprintf("{%s %d}", s.QPType, s.Numbers[0]))
		}
		for _, o := range got.Owners {
			owners = append(owners, fmt.Sprintf("{%s %d}", o.Owner.Name, o.Numbers[0]))
		}
		if restored := fmt.Sprint(got.Counters.Numbers, sums, owners); restored != c.want {
			t.Errorf("device %d gives %s, want %s", registration, restored, c.want)
		}
	}
}

func TestReplacedRegistrationLeavesTheFile(t *testing.T) {
	dir := t.TempDir()
	for reloads := range uint64(3) {
		newRig(t, &stub{reloads: reloads}, dir).total()
	}
	if entries, err := decodeState(readFile(t, filepath.Join(dir, stateFileName)), "boot"); err != nil || len(entries) != 1 {
		t.Errorf("%d entries, error %v", len(entries), err)
	}
}

func TestDefaultStateDir(t *testing.T) {
	empty, used := t.TempDir(), stateDirWith(t, nil)
	defer func(dir string) { unitRuntimeDir = dir }(unitRuntimeDir)
	t.Setenv("XDG_CACHE_HOME", "/cache")
	for _, c := range []struct{ state, runtime, unit, want string }{
		{"/state:/other", empty, empty, "/state"},
		{"/state", used, empty, used},
		{"", "/runtime", empty, "/runtime"},
		{"", "", empty, empty},
		{"", "", "/nowhere", "/cache/rdmastatd"},
	} {
		t.Setenv("STATE_DIRECTORY", c.state)
		t.Setenv("RUNTIME_DIRECTORY", c.runtime)
		unitRuntimeDir = c.unit
		if got, err := DefaultStateDir(); got != c.want || err != nil {
			t.Errorf("%+v: %q, error %v", c, got, err)
		}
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
