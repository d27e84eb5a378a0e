package counters

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	fake "github.com/rdmastatd/rdmastatd/internal/fakekernel"
	"github.com/rdmastatd/rdmastatd/internal/release"
)

type numbers = map[string]uint64

const (
	writes  = "rx_write_requests"
	seqErr  = "packet_seq_err"
	cnpSent = "np_cnp_sent"
)

// A rig reads the first selected device of a fake kernel.
type rig struct {
	t      *testing.T
	host   *Host
	reader *Reader
	ledger Ledger
}

func newRig(t *testing.T, k *fake.Kernel, options Options) *rig {
	k.Install()
	host := NewHost(options)
	r := &rig{t: t, host: host, reader: host.NewReader(nil), ledger: Ledger{Owners: OwnerLimits{Names: fake.Q, Max: 4}}}
	t.Cleanup(func() {
		if r.reader.Close(); k.Sockets() != 0 {
			t.Errorf("%d sockets are open between reads", k.Sockets())
		}
	})
	return r
}

func (r *rig) devices() []Device {
	devices, err := r.host.Devices()
	if err != nil {
		r.t.Fatal(err)
	}
	return devices
}

func (r *rig) read() Totals {
	return r.ledger.Apply(new(r.reader.Read(r.devices()[0], Everything, time.Now().Add(time.Minute))))
}

func mlx5(t *testing.T, ports ...*fake.Port) *fake.Kernel {
	return fake.New(t, &fake.Device{Name: "rocep1s0", Ports: ports})
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(Dump{})); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func ops(k *fake.Kernel) string {
	var list []string
	for _, r := range k.Requests() {
		list = append(list, strings.TrimSpace(string(r.Op)+" "+r.Netdev))
	}
	return strings.Join(list, ", ")
}

func TestChecksBeforeItReads(t *testing.T) {
	port := &fake.Port{Names: fake.Fixed, Auto: true, Counters: []*fake.Counter{{ID: 4, Names: fake.Fixed}}}
	k := mlx5(t, port)
	r := newRig(t, k, Options{})
	r.read()
	equal(t, "first read", ops(k), "devices, names, mode, dump, port, dump")

	// A mode answer can be another port's, so it never excuses the dump.
	port.Auto, port.Counters[0].Names = false, fake.Q
	equal(t, "path", r.read().Ports[0].Hardware.Path, SafeAfterMismatch)
	equal(t, "overruns", k.Overruns(), 0)
}

func TestShortCounterThatIsTooBigToSend(t *testing.T) {
	k := mlx5(t, &fake.Port{Names: fake.Fixed, Auto: true, Default: numbers{writes: 3},
		Counters: []*fake.Counter{{ID: 4, QPs: 3000, Names: fake.Q, Values: numbers{cnpSent: 0xffff888000000bad}}}})
	r := newRig(t, k, Options{})
	for range 2 {
		equal(t, "totals", r.read().Ports[0].Counters, Values{fake.Q, Numbers{3, 0, 0}})
	}
	equal(t, "overruns", k.Overruns(), 1)
}

func TestShortCounterThatComesDuringARead(t *testing.T) {
	port := &fake.Port{Names: fake.Fixed, Auto: true, Default: numbers{writes: 3}}
	k := mlx5(t, port)
	k.Before = func(r fake.Request) {
		if r.Op == fake.PortRead {
			port.Counters = []*fake.Counter{{ID: 4, Names: fake.Q, Values: numbers{cnpSent: 0xbad}}}
		}
	}
	equal(t, "totals", newRig(t, k, Options{}).read().Ports[0].Counters, Values{fake.Q, Numbers{3, 0, 0}})
}

func TestSafePathLeavesOutMisplacedNames(t *testing.T) {
	swapped := slices.Concat([]string{fake.Q[0], fake.Q[2], fake.Q[1]}, fake.Wide)
	k := mlx5(t, &fake.Port{Names: fake.Fixed, Counters: []*fake.Counter{{ID: 4, Names: swapped}}})
	equal(t, "names", newRig(t, k, Options{}).read().Ports[0].Counters.Names, fake.Q[:1])
}

func TestKernelWithoutStatus(t *testing.T) {
	for name, c := range map[string]struct {
		port    fake.Port
		path    Path
		failure string
	}{
		"mode none":              {port: fake.Port{}, path: PortRead},
		"a valid counter":        {port: fake.Port{Auto: true, Counters: []*fake.Counter{{ID: 4, Names: fake.Fixed}}}, path: PortRead},
		"a short counter":        {port: fake.Port{Auto: true, Counters: []*fake.Counter{{ID: 4, Names: fake.Q}}}, path: SafeAfterMismatch},
		"no counter yet":         {port: fake.Port{Auto: true}, path: SafeUntilProven},
		"hidden by a namespace":  {port: fake.Port{Auto: true, Counters: []*fake.Counter{{ID: 4, Names: fake.Q, Hidden: true}}}, path: SafeUntilProven},
		"too big to send":        {port: fake.Port{Counters: []*fake.Counter{{ID: 4, Names: fake.Q, QPs: 3000}}}, path: SafeUntilProven},
		"no files and mode none": {port: fake.Port{NoFiles: true}, path: PortRead},
		"no files, hidden": {port: fake.Port{NoFiles: true, Auto: true, Counters: []*fake.Counter{{ID: 4, Names: fake.Q, Hidden: true}}},
			failure: "network namespace"},
	} {
		t.Run(name, func(t *testing.T) {
			c.port.Names, c.port.Default = fake.Fixed, numbers{seqErr: 5, cnpSent: 6}
			k := mlx5(t, &c.port)
			k.NoStatus, k.Release = true, release.Kernel{5, 4}
			got := newRig(t, k, Options{}).read().Ports[0]

			want := numbers{writes: 0, seqErr: 5, "out_of_buffer": 0}
			if c.path == PortRead {
				want[cnpSent], want["rx_icrc_encapsulated"] = 6, 0
			} else if c.failure != "" {
				want = numbers{}
			}
			equal(t, "path", got.Hardware.Path, c.path)
			equal(t, "totals", maps.Collect(got.Counters.All()), want)
			equal(t, "overruns", k.Overruns(), 0)
			if !strings.Contains(got.Hardware.Error, c.failure) {
				t.Errorf("error %q, want %q", got.Hardware.Error, c.failure)
			}
		})
	}
}

func TestOneValidCounterProvesAnOldKernel(t *testing.T) {
	port := &fake.Port{Names: fake.Fixed, Auto: true}
	k := mlx5(t, port)
	k.NoStatus, k.Release = true, release.Kernel{5, 4}
	r := newRig(t, k, Options{})
	var paths []Path
	for _, port.Counters = range [][]*fake.Counter{nil, {{ID: 4, Names: fake.Fixed}}, nil} {
		paths = append(paths, r.read().Ports[0].Hardware.Path)
	}
	equal(t, "paths", paths, []Path{SafeUntilProven, PortRead, PortRead})
}

func TestOptionalNamesBoundToQueuePairs(t *testing.T) {
	const bytes = "rdma_rx_bytes"
	counter := &fake.Counter{ID: 4, Names: append(slices.Clone(fake.Fixed), bytes), Values: numbers{bytes: 1 << 40, seqErr: 2}}
	port := &fake.Port{Names: fake.Fixed, Optional: []string{bytes, "cc_rx_ce_pkts"}, Auto: true, Counters: []*fake.Counter{counter}}
	r := newRig(t, mlx5(t, port), Options{})
	// The counter keeps the name after the port has switched it off.
	for _, port.Enabled = range [][]string{port.Optional, nil} {
		counter.Values[bytes] += 1 << 33
		got := r.read().Ports[0]
		equal(t, "census", got.Dynamic, Census{Valid: 1})
		equal(t, "enabled", got.Hardware.Enabled, port.Enabled)
		equal(t, "sums", got.Sums, []TypeSum{{"RC", Values{append(slices.Clone(fake.Q), bytes), Numbers{0, 2, 0, counter.Values[bytes]}}}})
	}
}

func TestOtherDriversPassThrough(t *testing.T) {
	port := &fake.Port{Names: []string{"a", "b"}, Default: numbers{"a": 1<<32 - 1}, Counters: []*fake.Counter{{ID: 0, Names: []string{"x"}}}}
	r := newRig(t, fake.New(t, &fake.Device{Name: "mlx5_0", Driver: "ionic", Ports: []*fake.Port{port}}), Options{})
	r.read()
	port.Default["a"] = 3
	got := r.read().Ports[0]
	equal(t, "totals", got.Counters.Numbers, Numbers{3, 0})
	equal(t, "census", got.Dynamic, Census{Unchecked: 1})
	equal(t, "sums", got.Sums, nil)
}

func TestMalformedReplyCostsOnePort(t *testing.T) {
	for _, op := range []fake.Op{fake.Names, fake.Dump, fake.PortRead} {
		k := mlx5(t, &fake.Port{Names: fake.Fixed, Counters: []*fake.Counter{{ID: 4, Names: fake.Fixed}}}, &fake.Port{Names: fake.Fixed})
		k.Mangle = func(r fake.Request, reply []byte) []byte {
			if r.Op == op && r.Port == 1 {
				return reply[:len(reply)-4]
			}
			return reply
		}
		got := newRig(t, k, Options{}).read()
		if failure := got.Reading.Failure(CollectHardware); !strings.Contains(failure, "port 1: ") || !strings.Contains(failure, "truncated") {
			t.Errorf("%s: failure %q", op, failure)
		}
		equal(t, "first port", got.Ports[0].Counters, Values{})
		equal(t, "second port", got.Ports[1].Counters.Names, fake.Fixed)
	}
}

func TestSkippedCounterIsNotCountedTwice(t *testing.T) {
	counter := &fake.Counter{ID: 4, Names: fake.Fixed, Values: numbers{writes: 10}}
	r := newRig(t, mlx5(t, &fake.Port{Names: fake.Fixed, Auto: true, Counters: []*fake.Counter{counter}}), Options{})
	for _, counter.Skipped = range []bool{false, true, true, false} {
		equal(t, "sum", r.read().Ports[0].Sums[0].Numbers[0], 10)
		r.reader = r.host.NewReader(&r.ledger) // as after a restart
	}
}

func TestCounterReleasedDuringARead(t *testing.T) {
	port := &fake.Port{Names: fake.Fixed, Auto: true, Default: numbers{}, Counters: []*fake.Counter{{ID: 4, Names: fake.Fixed, Values: numbers{writes: 10}}}}
	k := mlx5(t, port)
	k.Before = func(r fake.Request) {
		if r.Op == fake.PortRead {
			port.Default[writes] = 10 // in the history, and still live
		} else if port.Default[writes] > 0 {
			port.Counters = nil
		}
	}
	equal(t, "total", newRig(t, k, Options{}).read().Ports[0].Counters.Numbers[0], 10)
}

func TestQueryThatFailsOnceIsNoWrap(t *testing.T) {
	for name, between := range map[string]func(*rig){
		"at once":           func(*rig) {},
		"after a fast poll": func(r *rig) { r.ledger.Apply(new(r.reader.Read(r.devices()[0], FastCounters, time.Time{}))) },
		"after a restart":   func(r *rig) { r.reader = r.host.NewReader(&r.ledger) },
	} {
		port := &fake.Port{Names: fake.Fixed, Auto: true, Default: numbers{seqErr: 4e9}}
		for id := range uint32(manyCounters + 1) {
			port.Counters = append(port.Counters, &fake.Counter{ID: id, Names: fake.Fixed, Values: numbers{}})
		}
		failing := port.Counters[0].Values
		failing[seqErr] = 3e9
		k := mlx5(t, port)
		r := newRig(t, k, Options{})
		r.read()
		between(r)
		failures := 1
		k.Before = func(request fake.Request) {
			if failing[seqErr] = 3e9; request.Op == fake.PortRead && failures > 0 {
				failing[seqErr], failures = 0, 0
			}
		}
		equal(t, name, r.read().Ports[0].Counters.Numbers[1], 7e9)
	}
}

func TestQueryThatFailsWhileAWrapIsConfirmed(t *testing.T) {
	counter := &fake.Counter{ID: 4, Names: fake.Fixed, Values: numbers{seqErr: 3e9}}
	port := &fake.Port{Names: fake.Fixed, Auto: true, Default: numbers{writes: 4e9, seqErr: 4e9}, Counters: []*fake.Counter{counter}}
	k := mlx5(t, port)
	r := newRig(t, k, Options{})
	r.read()
	port.Default[writes] = 5
	samples := 0
	k.Before = func(request fake.Request) {
		if counter.Values[seqErr] = 3e9; request.Op == fake.PortRead {
			if samples++; samples == 2 {
				counter.Values[seqErr] = 0
			}
		}
	}
	equal(t, "totals", r.read().Ports[0].Counters.Numbers[:2], Numbers{wrap + 5, 7e9})
}

func TestSamplingEnds(t *testing.T) {
	counter := &fake.Counter{ID: 4, Thread: 1, Names: fake.Fixed, Values: numbers{writes: 10}}
	k := mlx5(t, &fake.Port{Names: fake.Fixed, Auto: true, Counters: []*fake.Counter{counter}})
	samples := func(duringPortRead func()) (n int) {
		k.Before = func(request fake.Request) {
			if counter.Values[writes] = 10; request.Op == fake.PortRead {
				duringPortRead()
			}
		}
		synctest.Test(t, func(t *testing.T) { n = len(newRig(t, k, Options{}).read().Ports[0].Hardware.Samples) })
		return n
	}
	equal(t, "while queries fail", samples(func() { counter.Values[writes] = 0 }), 2)
	equal(t, "while counters are replaced", samples(func() { counter.Thread++ }), maxSamples)
	equal(t, "on a slow port", samples(func() { counter.Thread++; time.Sleep(2 * samplingBudget) }), 2)
}

func TestPollsOfManyCountersAreMostlyCheap(t *testing.T) {
	for counters, want := range map[int]string{manyCounters: "5 5 5 5 5", manyCounters + 1: "5 2 2 2 5"} {
		port := &fake.Port{Names: fake.Fixed, Auto: true, Default: numbers{}}
		for id := range counters {
			port.Counters = append(port.Counters, &fake.Counter{ID: uint32(id), Names: fake.Fixed})
		}
		k := mlx5(t, port)
		r := newRig(t, k, Options{})
		var names []string
		for poll := range uint64(5) {
			port.Default[writes] = poll * 2e9 % (1 << 32)
			k.WritePorts()
			got := r.ledger.Apply(new(r.reader.Read(r.devices()[0], FastCounters, time.Time{}))).Ports[0].Counters
			equal(t, "total", got.Numbers[0], poll*2e9)
			names = append(names, fmt.Sprint(len(got.Names)))
		}
		equal(t, "names of each poll", strings.Join(names, " "), want)

		if err := os.RemoveAll(k.Sysfs + "/class/infiniband/rocep1s0/ports/1/hw_counters"); err != nil {
			t.Fatal(err)
		}
		equal(t, "without the files", r.reader.Read(r.devices()[0], FastCounters, time.Time{}).Ports[0].Hardware.Samples[0].Names, fake.Fixed)
	}
}

func TestLeanLeavesOutTheSameNamesInEveryRead(t *testing.T) {
	port := &fake.Port{Names: fake.Fixed, Auto: true, Default: numbers{writes: 4e9, seqErr: 4e9}}
	k := mlx5(t, port)
	r := newRig(t, k, Options{Lean: true})
	want := func(what string, total uint64, wantOps string) {
		t.Helper()
		k.WritePorts()
		got := r.read().Ports[0]
		if value, _ := got.Counters.Get(seqErr); value != total || slices.Contains(got.Counters.Names, writes) || got.Held != nil {
			t.Errorf("%s: totals %v, of which %v are held; want %s at %d, and no %s", what, got.Counters, got.Held, seqErr, total, writes)
		}
		equal(t, what, ops(k), wantOps)
	}
	want("without dynamic counters", 4e9, "devices, names, mode, dump, port, dump")
	for id := range uint32(minCountersForFiles) {
		port.Counters = append(port.Counters, &fake.Counter{ID: id, Names: fake.Fixed, Values: numbers{writes: 1}})
	}
	port.Default[seqErr] = 5
	want("with them", wrap+5, "mode, dump, dump, dump")
	// Many wraps later, this would look like a fall that is no wrap.
	port.Default[writes], port.Counters = 3.9e9, nil
	r.read()
	k.Requests()
	want("after they have gone", wrap+5, "mode, dump, port, dump")

	owners := newRig(t, k, Options{Lean: true, Owners: true})
	equal(t, "names with owners", owners.read().Ports[0].Counters.Names, fake.Fixed)
}

func TestPortFiles(t *testing.T) {
	k := mlx5(t, &fake.Port{Names: fake.Fixed}, &fake.Port{Names: fake.Fixed})
	const dir = "class/infiniband/rocep1s0/ports/"
	k.Write(dir+"1/counters/port_rcv_data", "18446744073709551615")
	k.Write(dir+"1/counters/symbol_error", "N/A (no PMA)")
	k.Write(dir+"1/counters/VL15_dropped/unreadable", "")
	k.Write(dir+"1/rate", "0 GB/sec")
	if err := os.Remove(filepath.Join(k.Sysfs, dir, "2/rate")); err != nil {
		t.Fatal(err)
	}
	r := newRig(t, k, Options{Link: true, Files: true, KeepOpen: true})
	got := r.read()
	equal(t, "files", got.Ports[0].Files, Values{[]string{"port_rcv_data"}, Numbers{1<<64 - 1}})
	equal(t, "refused", got.Ports[0].Refused, []string{"VL15_dropped"})
	equal(t, "odd rate", got.Ports[0].Link, &Link{Layer: "InfiniBand", State: 4, PhysicalState: 5, Speed: "0 GB/sec"})
	equal(t, "no rate", got.Ports[1].Link, &Link{Layer: "InfiniBand", State: 4, PhysicalState: 5})
	equal(t, "no counters/", got.Ports[1].Files, Values{})
	equal(t, "no board id", got.Reading.Device.BoardID, "")
	if failure := got.Reading.Failure(CollectPort); !strings.Contains(failure, "VL15_dropped") {
		t.Errorf("failure %q", failure)
	}
	k.Write(dir+"1/counters/port_rcv_data", "2")
	equal(t, "after a reset", r.read().Ports[0].Files.Numbers, Numbers{2})
}

func TestRateIsNeverTheKernelsFallback(t *testing.T) {
	for _, c := range []struct {
		file     string
		megabits uint32
		want     Link
	}{
		{"400 Gb/sec (4X NDR)", 0, Link{Speed: "400 Gb/sec", BytesPerSecond: 50e9, Width: "4X"}},
		{"10 Gb/sec (4X SDR)", 400_000, Link{Speed: "400 Gb/sec", BytesPerSecond: 50e9, Width: "4X"}},
		{"40 Gb/sec (4X QDR)", 800_000, Link{Speed: "800 Gb/sec", BytesPerSecond: 100e9}},
		{"40 Gb/sec (4X QDR)", 40_000, Link{Speed: "40 Gb/sec", BytesPerSecond: 5e9, Width: "4X"}},
		{"40 Gb/sec (4X QDR)", 1<<32 - 1, Link{}},
	} {
		k := mlx5(t, &fake.Port{Names: fake.Fixed, Netdev: "eth0"})
		k.Write("class/infiniband/rocep1s0/ports/1/rate", c.file)
		k.Megabits = c.megabits
		c.want.Layer, c.want.State, c.want.PhysicalState, c.want.Netdev = Ethernet, 4, 5, "eth0"
		r := newRig(t, k, Options{Link: true})
		equal(t, c.file, *r.read().Ports[0].Link, c.want)
		k.Requests()
		equal(t, c.file+" again", *r.read().Ports[0].Link, c.want)
		equal(t, "asks again", strings.Contains(ops(k), "speed"), c.want.Speed == "")

		k.Write("class/net/eth0/carrier_changes", "2")
		r.read()
		equal(t, "asks after a change of carrier", strings.Contains(ops(k), "speed"), c.megabits > 0)
	}
}

func TestSlowEthtoolGetsTheLockRarely(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := mlx5(t, &fake.Port{Names: fake.Fixed, Netdev: "eth0"})
		k.Statistics["eth0"] = []fake.Statistic{{Name: "rx_discards_phy"}}
		var held time.Duration
		k.Before = func(r fake.Request) {
			if r.Op == fake.Ethtool {
				held += 2 * time.Second
				time.Sleep(2 * time.Second)
			}
		}
		r, began := newRig(t, k, Options{Ethtool: true}), time.Now()
		for range 600 {
			r.read()
			time.Sleep(time.Second)
		}
		if share := held.Seconds() / time.Since(began).Seconds(); share > 0.11 || share == 0 {
			t.Errorf("the lock was held for %.2f of the time", share)
		}
	})
}

func TestBond(t *testing.T) {
	k := fake.New(t, &fake.Device{Name: "mlx5_bond_0", Ports: []*fake.Port{{Names: fake.Fixed, Netdev: "bond0"}}}, &fake.Device{Name: "mlx5_other_0"})
	k.Write("class/net/bond0/bonding/mode", "802.3ad 4")
	for i, member := range []string{"eth0", "eth1", "others", "dumb"} {
		k.Link("class/net/bond0/lower_"+member, "class/net/"+member)
		k.Statistics[member] = []fake.Statistic{{Name: "rx0_packets"}, {Name: "rx_prio3_pause", Value: uint64(i)}}
	}
	k.Link("class/net/eth0/device", "devices/0000:01:00.0")
	k.Link("class/net/others/device", "devices/0000:02:00.0")
	delete(k.Statistics, "dumb")

	r := newRig(t, k, Options{Link: true, Ethtool: true})
	r.read()
	k.Requests()
	got := r.read()
	pause := []string{"rx_prio3_pause"}
	equal(t, "members", got.Ports[0].Netdevs, []Netdev{{"eth0", Values{pause, Numbers{0}}}, {"eth1", Values{pause, Numbers{1}}}})
	equal(t, "label", got.Ports[0].Link.Netdev, "bond0")
	equal(t, "failure", got.Reading.Failure(CollectEthtool), "")
	if requests := ops(k); strings.Count(requests, "ethtool") != 4 {
		t.Errorf("want two calls for each member that has statistics: %s", requests)
	}
}

func TestVirtualFunctions(t *testing.T) {
	device := func(name string) *fake.Device {
		return &fake.Device{Name: name, Ports: []*fake.Port{{Names: fake.Fixed, Netdev: name}}}
	}
	k := fake.New(t, device("a_vf"), device("b_pf"), device("c_vm"), device("d_no"))
	k.Link("devices/0000:01:00.0/physfn", "devices/0000:02:00.0")
	k.Write("devices/0000:02:00.0/sriov_totalvfs", "8")
	k.Write("devices/0000:03:00.0/vendor", "0x15b3")
	k.Write("devices/0000:03:00.0/device", "0x101e")

	r := newRig(t, k, Options{Ethtool: true})
	var roles []string
	for _, d := range r.devices() {
		roles = append(roles, fmt.Sprintf("%s %s %s", d.Name, d.Role, d.Parent))
	}
	equal(t, "roles", roles, []string{"a_vf vf b_pf", "b_pf pf ", "c_vm vf ", "d_no unknown "})
	equal(t, "requests of a listing", ops(k), "")
	r.read()
	equal(t, "requests of a VF", ops(k), "devices, names, mode, dump, port")
}

func TestOwnerOutlivesItsThreadID(t *testing.T) {
	counter := &fake.Counter{ID: 4, Thread: uint32(os.Getpid()), Names: fake.Fixed, Values: numbers{writes: 1}}
	orphan := &fake.Counter{ID: 5, Names: fake.Fixed, Values: numbers{writes: 7}}
	device := &fake.Device{Name: "d", Threads: []uint32{counter.Thread}, Ports: []*fake.Port{{Names: fake.Fixed, Auto: true, Counters: []*fake.Counter{counter, orphan}}}}
	r := newRig(t, fake.New(t, device), Options{Owners: true})
	first := r.read()
	self := first.Ports[0].Owners[0].Owner
	if self == UnknownOwner || first.Holders[0].Name != self.Name {
		t.Fatalf("the test's own process is %v, and holds as %v", self, first.Holders)
	}
	counter.Thread, device.Threads[0], counter.Values[writes] = 0, 0, 3
	got := r.read()
	equal(t, "owners", got.Ports[0].Owners, []OwnerSum{{self, Values{fake.Q, Numbers{3, 0, 0}}}, {UnknownOwner, Values{fake.Q, Numbers{7, 0, 0}}}})
	equal(t, "holders", got.Holders, first.Holders)
}

func TestHungDevicesDoNotStarveTheRest(t *testing.T) {
	const hung = 2 * ParallelReads
	var devices []*fake.Device
	for i := range hung + 1 {
		devices = append(devices, &fake.Device{Name: fmt.Sprint("d", i), Ports: []*fake.Port{{Names: fake.Fixed}}})
	}
	k := fake.New(t, devices...)
	var stuck, reads sync.WaitGroup
	release := make(chan struct{})
	k.Before = func(r fake.Request) {
		if r.Op == fake.PortRead && r.Device < hung {
			stuck.Done()
			<-release
		}
	}
	r := newRig(t, k, Options{})
	stuck.Add(hung)
	for _, d := range r.devices()[:hung] {
		reads.Go(func() { r.host.NewReader(nil).Read(d, Everything, time.Now()) })
	}
	stuck.Wait()
	equal(t, "samples", len(r.reader.Read(r.devices()[hung], Everything, time.Now()).Ports[0].Hardware.Samples), 1)
	close(release)
	reads.Wait()
}
