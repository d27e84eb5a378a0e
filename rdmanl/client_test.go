package rdmanl_test

import (
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	fake "github.com/rdmastatd/rdmastatd/internal/fakekernel"
	"github.com/rdmastatd/rdmastatd/rdmanl"
)

var firstPort = rdmanl.PortID{Device: 0, Port: 1}

func want[T any](t *testing.T, want T) func(T, error) {
	return func(got T, err error) {
		t.Helper()
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("error %v; (-want +got):\n%s", err, diff)
		}
	}
}

func TestRequests(t *testing.T) {
	k := fake.New(t, &fake.Device{Name: "mlx5_0", Threads: []uint32{77}, Ports: []*fake.Port{{
		Names: []string{"b", "a"}, Optional: []string{"off", "on"}, Enabled: []string{"on"}, Default: map[string]uint64{"a": 1},
		Counters: []*fake.Counter{{ID: 9, Thread: 77, QPs: 3, Names: []string{"b", "a"}, Values: map[string]uint64{"a": 5}}},
	}}})
	c := rdmanl.New(k.Dial)
	want(t, []rdmanl.Device{{Name: "mlx5_0", LastPort: 1, Firmware: "1.2.3", NodeGUID: 0xa088c20300000000}})(c.Devices())
	want(t, rdmanl.Port{State: rdmanl.PortActive, PhysicalState: 5})(c.Port(firstPort))
	want(t, rdmanl.CounterNames{Fixed: []string{"b", "a"}, Optional: []string{"off", "on"}, Enabled: []string{"on"}})(c.CounterNames(firstPort))
	want(t, rdmanl.Counters{Names: []string{"b", "a", "on"}, Values: []uint64{0, 6, 0}})(c.PortCounters(firstPort))
	want(t, rdmanl.DynamicCounter{ID: 9, QPType: "RC", Thread: 77, QPs: 3,
		Counters: rdmanl.Counters{Names: []string{"b", "a"}, Values: []uint64{0, 5}}})(c.DynamicCounter(firstPort, 9))
	want(t, rdmanl.Counters{Names: []string{"ctx"}, Values: []uint64{1}})(c.Resources(0))
	for _, k.NoContexts = range []bool{false, true} {
		want(t, []rdmanl.Holder{{ID: 1, Thread: 77}})(c.Holders(0))
	}
	if err := c.SetAutoMode(firstPort, rdmanl.ByType|rdmanl.ByPID); err != nil {
		t.Fatal(err)
	}
	want(t, rdmanl.Mode{Binding: rdmanl.BindAuto, Mask: rdmanl.ByType | rdmanl.ByPID})(c.CounterMode(firstPort))

	if _, err := c.DynamicCounter(firstPort, 10); !errors.Is(err, unix.ENOENT) {
		t.Errorf("an absent counter gives %v", err)
	}
	if err := c.Close(); err != nil || k.Sockets() != 0 {
		t.Errorf("Close gives %v and leaves %d sockets", err, k.Sockets())
	}
}

func TestDynamicCounters(t *testing.T) {
	type result struct{ IDs, Unreadable []uint32 }
	for name, c := range map[string]struct {
		counters []*fake.Counter
		expected []uint32
		want     result
	}{
		"none":     {},
		"repeated": {counters: []*fake.Counter{{ID: 4, Repeated: true}, {ID: 5}}, want: result{IDs: []uint32{4, 5}}},
		"skipped":  {counters: []*fake.Counter{{ID: 4, Skipped: true}, {ID: 6}}, expected: []uint32{4, 5}, want: result{IDs: []uint32{4, 6}}},
		"skipped and too big for a get": {counters: []*fake.Counter{{ID: 4, QPs: 500, Skipped: true}}, expected: []uint32{4},
			want: result{Unreadable: []uint32{4}}},
		"endless": {counters: []*fake.Counter{{ID: 4, QPs: 2000}, {ID: 5, QPs: 3000}, {ID: 6, QPs: 300}, {ID: 255}},
			want: result{IDs: []uint32{4, 255}, Unreadable: []uint32{5, 6}}},
	} {
		t.Run(name, func(t *testing.T) {
			k := fake.New(t, &fake.Device{Name: "d", Ports: []*fake.Port{{Counters: c.counters}}})
			replies := 0
			k.Mangle = func(_ fake.Request, reply []byte) []byte { replies++; return reply }
			dump, err := rdmanl.New(k.Dial).DynamicCounters(firstPort, c.expected...)
			got := result{Unreadable: dump.Unreadable}
			for _, counter := range dump.Counters {
				got.IDs = append(got.IDs, counter.ID)
			}
			want(t, c.want)(got, err)
			if k.Sockets() != 1 || replies > 300 {
				t.Errorf("%d sockets are open after %d replies", k.Sockets(), replies)
			}
		})
	}
}

func TestAMalformedDumpSpoilsNoLaterRequest(t *testing.T) {
	k := fake.New(t, &fake.Device{Name: "d", Ports: []*fake.Port{{Counters: []*fake.Counter{{ID: 4}, {ID: 5}}}}})
	c := rdmanl.New(k.Dial)
	k.Mangle = func(_ fake.Request, reply []byte) []byte { return reply[:len(reply)-4] }
	if _, err := c.DynamicCounters(firstPort); !errors.Is(err, rdmanl.ErrMalformed) {
		t.Fatalf("a cut reply gives %v", err)
	}
	k.Mangle = nil
	want(t, rdmanl.Mode{})(c.CounterMode(firstPort))
}
