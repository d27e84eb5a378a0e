package snapshot

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/counters/role"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Each released format has a file in testdata, which must open whole for ever.
var version1 = must(os.ReadFile("testdata/snapshot-v1.json"))

func load(t *testing.T, data []byte) (Snapshot, error) {
	path := filepath.Join(t.TempDir(), "snapshot.json")
	if err := os.WriteFile(path, data, 0o644); err != nil {
		t.Fatal(err)
	}
	return Load(path)
}

func TestOpensWholeAsUsersSaveIt(t *testing.T) {
	// As jq does it: numbers become floats, and with -S the keys are sorted.
	var generic any
	if err := json.Unmarshal(version1, &generic); err != nil {
		t.Fatal(err)
	}
	pretty := must(json.MarshalIndent(generic, "", "  "))
	windows := bytes.ReplaceAll(pretty, []byte("\n"), []byte("\r\n"))
	for name, data := range map[string][]byte{
		"as written": version1,
		"jq":         pretty,
		"Notepad":    append([]byte("\ufeff"), windows...),
		"PowerShell": must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(windows)),
	} {
		s, err := load(t, data)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if got, _ := s.Readings[0].Ports[0].Hardware.Samples[0].Get("np_cnp_sent"); got != 18446744073709551557 {
			t.Errorf("%s: a 64-bit value became %d", name, got)
		}
		// Nothing is lost, and only the roles are added.
		if again := bytes.ReplaceAll(must(s.Encode()), []byte(`"role":"uplink",`), nil); !bytes.Equal(again, version1) {
			t.Errorf("%s: opened and written again, it is:\n%s", name, again)
		}
	}
}

func TestRefusals(t *testing.T) {
	changed := func(from, to string) []byte { return bytes.Replace(version1, []byte(from), []byte(to), 1) }
	for _, c := range []struct {
		data  []byte
		cause string
	}{
		{[]byte(" \n"), "it is empty"},
		{version1[:len(version1)/2], "cut short"},
		{append(bytes.Clone(version1), version1...), "damaged at byte"},
		{[]byte("# HELP rdma_devices"), "not an rdmastatd snapshot"},
		{[]byte(`[{"ifname":"mlx5_0"}]`), "not an rdmastatd snapshot"},
		{[]byte(`{"readings":{"x":1},"time":7,"version":2,"format":"rdmastatd-snapshot"}`), "format version 2, newer"},
		{[]byte(`{"format":"rdmastatd-snapshot","version":1}`), `"readings" is missing`},
		{changed(`"18446744073709551557"`, `"18446744073709551616"`), "not a whole number of at most 64 bits"},
		{changed(`"18446744073709551557",`, ""), "30 values for 31 names"},
		{changed(`"version":1`, `"version":"1"`), `"version" is not a whole number`},
		{changed(`"readings":[`, `"readings":[`+strings.Repeat("{},", 3<<20)), "more than the limit of 500000 items"},
		{changed(`"readings":[`, `"readings":[`+strings.Repeat("{},", maxReadings)), "more than the limit of 8192 devices"},
		{changed(`"dumps"`, `"other"`), "a sample without a dump"},
	} {
		if _, err := load(t, c.data); !strings.Contains(fmt.Sprint(err), c.cause) {
			t.Errorf("error %v, want %q", err, c.cause)
		}
	}
}

func TestValuesAreNoItems(t *testing.T) {
	if n := countItems([]byte(`{"a":1,"values": [` + strings.Repeat(`"0",`, maxItems) + `"0"],"b":[1,2]}`)); n != 3 {
		t.Errorf("%d items, want 3", n)
	}
}

func TestRolesOfRelease010(t *testing.T) {
	port := func(names ...string) counters.Port {
		p := counters.Port{Link: &counters.Link{Layer: counters.Ethernet}}
		if p.Hardware.Layout.Names = names; names != nil {
			p.Hardware.Path = counters.PortRead
		}
		return p
	}
	var s Snapshot
	add := func(address, parent string, ports ...counters.Port) {
		device := counters.Device{Address: address, ParentAddress: parent, Driver: "mlx5_core", Registration: uint64(len(s.Readings))}
		s.Readings = append(s.Readings, counters.Reading{Device: device, Ports: ports})
	}
	add("dual", "", port("out_of_buffer"), port("out_of_buffer"))
	add("dual", "", port(), port())
	add("vf", "dual", port("out_of_buffer"))
	add("switchdev", "", port("vport_out_of_buffer"), port("vport_out_of_buffer"), port("vport_out_of_buffer"))
	s.inferRoles()
	var got []role.Role
	for _, r := range s.Readings {
		for _, p := range r.Ports {
			got = append(got, p.Role)
		}
	}
	if want := "[uplink uplink plane plane vf representor representor uplink]"; fmt.Sprint(got) != want {
		t.Errorf("roles %v, want %s", got, want)
	}
}

func TestSizeLimit(t *testing.T) {
	f := must(os.Create(filepath.Join(t.TempDir(), "large")))
	if err := errors.Join(f.Truncate(MaxSize+1), f.Close()); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{f.Name(), "/dev/zero"} {
		if _, err := Load(path); !errors.Is(err, errTooLarge) {
			t.Errorf("%s: error %v", path, err)
		}
	}
}

// FuzzDecode wants whatever is accepted to be safe for a Ledger.
func FuzzDecode(f *testing.F) {
	f.Add(version1)
	f.Fuzz(func(t *testing.T, data []byte) {
		s, _ := Decode(data)
		var ledger counters.Ledger
		for i := range s.Readings {
			if totals := ledger.Apply(&s.Readings[i]); len(totals.Ports) != len(s.Readings[i].Ports) {
				t.Errorf("%d totals for %d ports", len(totals.Ports), len(s.Readings[i].Ports))
			}
		}
	})
}
