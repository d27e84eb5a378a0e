package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/internal/snapshot"
	"github.com/rdmastatd/rdmastatd/rdmanl"
	"github.com/rdmastatd/rdmastatd/validate"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"rdmastatd": main}) }

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "host": writeHost},
	})
}

// exits runs "exits CODE COMMAND ARGS...", and holds check's first line to its limit.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exited, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exited.ExitCode(), nil
	}
	if ts.Check(err); strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
	if first, _, _ := strings.Cut(ts.ReadFile("stdout"), "\n"); slices.Contains(args, "check") && len(first) > 80 {
		ts.Fatalf("the first line has %d bytes", len(first))
	}
}

// writeHost runs "host FILE WORDS...". It writes a snapshot of a healthy host
// with four devices, changed by words such as "2:link_downed=1" and "boot=other".
// Devices 0 and 1 are RoCE at 400 Gb/s, 2 is InfiniBand at 400 and 3 at 200.
func writeHost(ts *testscript.TestScript, _ bool, args []string) {
	s := snapshot.Snapshot{Hostname: "node", BootID: "boot", Time: clock(ts), NetnsMode: "shared"}
	for i := range 4 {
		s.Readings = append(s.Readings, healthyDevice(i))
	}
	for _, word := range args[1:] {
		index, change, ofDevice := strings.Cut(word, ":")
		if later, ok := strings.CutPrefix(word, "later="); ok {
			d, err := time.ParseDuration(later)
			ts.Check(err)
			s.Time = s.Time.Add(d)
			continue
		}
		if key, value, _ := strings.Cut(word, "="); !ofDevice {
			*map[string]*string{"boot": &s.BootID, "hostname": &s.Hostname, "netns": &s.NetnsMode}[key] = value
			continue
		}
		for _, digit := range index {
			key, value, _ := strings.Cut(change, "=")
			changeDevice(ts, &s.Readings[digit-'0'], key, value)
		}
	}
	s.Readings = slices.DeleteFunc(s.Readings, func(r counters.Reading) bool {
		if r.Device.Name == lent {
			s.OtherFunctions = append(s.OtherFunctions, counters.Function{Address: r.Device.Address, Status: counters.Lent})
		}
		return r.Device.Name == "" || r.Device.Name == lent
	})
	for i := range s.Readings {
		s.Readings[i].Time = s.Time
	}
	data, err := s.Encode()
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), data, 0o644))
}

// clock returns a later time at each call of a script, by a step that is too small to show.
func clock(ts *testscript.TestScript) time.Time {
	steps := ts.Getenv("steps") + "."
	ts.Setenv("steps", steps)
	return time.Unix(1e9, int64(len(steps)))
}

const lent = "lent"

func zeros(names string) counters.Values {
	return counters.Values{Names: strings.Fields(names), Numbers: make(counters.Numbers, len(strings.Fields(names)))}
}

func healthyDevice(i int) counters.Reading {
	n := strconv.Itoa(i)
	hardware := zeros("packet_seq_err rnr_nak_retry_err req_cqe_flush_error req_transport_retries_exceeded vendor_special np_cnp_sent")
	link := &counters.Link{Layer: []string{"Ethernet", "InfiniBand"}[i/2], State: rdmanl.PortActive, Speed: "400 Gb/sec", BytesPerSecond: 50e9}
	if i == 3 {
		link.Speed, link.BytesPerSecond = "200 Gb/sec", 25e9
	}
	return counters.Reading{
		Device: counters.Device{Name: "mlx5_" + n, Registration: uint64(i), Address: "0000:0" + n + ":00.0", Driver: "mlx5_core", NodeGUID: "guid" + n + "f", Firmware: "28.1"},
		Adapter: counters.Adapter{
			PCIe:      []counters.PCIeLink{{Speed: 32, MaxSpeed: 32, PeerSpeed: 32, Width: 16, MaxWidth: 16, PeerWidth: 16}},
			Sensors:   []counters.Sensor{{Label: "asic", Celsius: 50, Critical: 105}, {Label: "Module0", Celsius: 40}},
			Reporters: []counters.Reporter{{Name: counters.FatalReporter, Healthy: true}},
		},
		Results: []counters.Result{{Collector: counters.CollectHardware}, {Collector: counters.CollectPort}, {Collector: counters.CollectEthtool}},
		Ports: []counters.Port{{
			Number: 1, Link: link,
			Hardware: counters.Hardware{Path: counters.PortRead, Layout: validate.Layout{Names: hardware.Names},
				Samples: []counters.Values{hardware}, Dumps: []counters.Dump{{}}},
			Files:   zeros("link_downed symbol_error local_link_integrity_errors excessive_buffer_overrun_errors VL15_dropped port_xmit_data port_rcv_data port_xmit_wait port_xmit_packets unicast_xmit_packets"),
			Netdevs: []counters.Netdev{{Name: "eth" + n, Values: zeros("link_down_events_phy rx_prio3_pause rx_pcs_symbol_err_phy rx_corrected_bits_phy")}},
		}},
	}
}

func changeDevice(ts *testscript.TestScript, r *counters.Reading, key, value string) {
	p := &r.Ports[0]
	switch key {
	case "name":
		r.Device.Name = value
	case "guid":
		r.Device.NodeGUID = value
	case "board":
		r.Device.BoardID = value
	case lent:
		r.Device.Name = lent
	case "vf":
		r.Device.Role, r.Device.ParentAddress = counters.Virtual, "parent"
	case "rate":
		gigabits, err := strconv.ParseFloat(value, 64)
		ts.Check(err)
		p.Link.Speed, p.Link.BytesPerSecond = value+" Gb/sec", gigabits*1e9/8
	case "mtu":
		_, err := fmt.Sscan(value, &p.MTU)
		ts.Check(err)
	case "pcie": // as SPEEDxWIDTH, with both ends able to do 32x16
		_, err := fmt.Sscanf(strings.Replace(value, "x", " ", 1), "%g %d", &r.Adapter.PCIe[0].Speed, &r.Adapter.PCIe[0].Width)
		ts.Check(err)
	case "nobridge":
		r.Adapter.PCIe[0].NoPeer = true
	case "celsius":
		_, err := fmt.Sscan(value, &r.Adapter.Sensors[0].Celsius)
		ts.Check(err)
	case "crashes":
		_, err := fmt.Sscan(value, &r.Adapter.Reporters[0].Errors)
		ts.Check(err)
	case "dead":
		r.Adapter.Reporters[0].Healthy = false
	case "paused":
		p.Files, r.Results[1].Error = counters.Values{}, "the firmware timed out"
	case "hidden":
		p.Hidden, p.Files, p.Netdevs = true, counters.Values{}, nil
	case "reloaded":
		r.Device.Registration += 100
	case "hung":
		*r = counters.Unread(r.Device, r.Time, []counters.Collector{counters.CollectHardware, counters.CollectPort}, counters.NoAnswer)
	case "down":
		p.Link.State = rdmanl.PortDown
	case "stateless":
		p.Link, r.Results[1].Error = nil, "port 1: read port state: invalid argument"
	case "rtnl":
		p.Netdevs, r.Results[2].Error = nil, "the RTNL lock is held"
	case "refused":
		p.Refused, p.Files, r.Results[1].Error = p.Files.Names, counters.Values{}, "invalid argument"
	case "dynamic":
		p.Hardware.Dumps[0].Counters = []counters.Dynamic{{QPs: 1, Values: p.Hardware.Samples[0]}}
	case "missing": // the sum lacks a dynamic counter that has counted 1000
		counter := zeros(strings.Join(p.Hardware.Layout.Names, " "))
		counter.Numbers[0] = 1000
		p.Hardware.Dumps[0].Counters = []counters.Dynamic{{QPs: 1, Values: counter}}
	case "short":
		p.Hardware.Path = counters.SafeAfterMismatch
		p.Hardware.Dumps[0].Counters = []counters.Dynamic{{Identity: counters.Identity{ID: 9}, Values: zeros("packet_seq_err")}}
	default:
		number, err := strconv.ParseUint(value, 10, 64)
		ts.Check(err)
		for _, v := range []counters.Values{p.Hardware.Samples[0], p.Files, p.Netdevs[0].Values} {
			if i := slices.Index(v.Names, key); i >= 0 {
				v.Numbers[i] = number
				return
			}
		}
		ts.Fatalf("no counter %s", key)
	}
}
