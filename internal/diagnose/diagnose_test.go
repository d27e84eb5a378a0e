package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/counters/catalog"
	"github.com/rdmastatd/rdmastatd/counters/role"
	"github.com/rdmastatd/rdmastatd/internal/check/rules"
	"github.com/rdmastatd/rdmastatd/internal/interval"
	"github.com/rdmastatd/rdmastatd/internal/snapshot"
	"github.com/rdmastatd/rdmastatd/rdmanl"
)

type rises = map[string]uint64

// Over the 100 s of a test, a 400 Gb/s port carries this many words.
const (
	seconds = 100
	full    = 50e9 / 4 * seconds
)

// diagnose returns the ports of a host whose counters rose so.
func diagnose(verdict rules.Verdict, ports ...rises) []*Port {
	var since interval.Interval
	var now counters.Report
	for step := range uint64(2) {
		var s snapshot.Snapshot
		for i, port := range ports {
			var files counters.Values
			for name, rise := range port {
				files.Names, files.Numbers = append(files.Names, name), append(files.Numbers, step*rise)
			}
			s.Readings = append(s.Readings, counters.Reading{
				Device: counters.Device{Name: fmt.Sprint("mlx5_", i), Registration: uint64(i)}, Time: time.Unix(int64(step*seconds), 0),
				Ports: []counters.Port{{Number: 1, Role: role.Uplink, Files: files, Link: &counters.Link{State: rdmanl.PortActive, BytesPerSecond: 50e9}}},
			})
		}
		now = since.Add(s)
	}
	return Ports(now, &since, verdict)
}

func causesOf(p *Port) string {
	var names []string
	for _, d := range p.Diagnoses {
		names = append(names, string(d.Cause))
	}
	return strings.Join(names, " ")
}

func TestCauses(t *testing.T) {
	for _, c := range []struct {
		name  string
		rises rises
		want  string
	}{
		{"a full, healthy link", rises{catalog.XmitData: 0.95 * full, "rp_cnp_handled": 1e8, "np_cnp_sent": 1e8, catalog.XmitWait: 4e9,
			catalog.CorrectedBits: 1e9, "rx_prio3_pause_duration": 1e6, "packet_seq_err": 500, "req_cqe_flush_error": 1e6, "req_cqe_error": 1e6}, ""},
		{"a half-used link with a few marks", rises{catalog.RcvData: 0.5 * full, "np_ecn_marked_roce_packets": 1e6, "rnr_nak_retry_err": 200}, ""},
		{"the errors that a link is allowed", rises{"symbol_error": 3, "local_ack_timeout_err": 9}, ""},

		{"a flap", rises{"link_downed": 1, "port_xmit_discards": 1e4, "req_transport_retries_exceeded": 8}, "cable"},
		{"damaged frames and their loss", rises{"rx_crc_errors_phy": 4, "out_of_sequence": 1e4, "local_ack_timeout_err": 100}, "cable"},
		{"sent pause", rises{"tx_prio3_pause_duration": 5e6}, "host"},
		{"drops and their loss", rises{"rx_prio3_buf_discard": 1e4, "out_of_sequence": 1e4}, "host"},
		{"PCIe stalls", rises{"outbound_pci_stalled_wr_events": 10}, "host"},
		{"the adapter's own marks", rises{"rx_prio3_marked": 1e6, "np_cnp_sent": 1e6}, "host"},
		{"received pause", rises{"rx_global_pause_duration": 5e6, "local_ack_timeout_err": 100}, "fabric"},
		{"marks on a half-used link", rises{catalog.XmitData: 0.5 * full, "rp_cnp_handled": 1e7}, "fabric"},
		{"loss on a clean link", rises{"packet_seq_err": 100}, "fabric"},
		{"no credits", rises{catalog.XmitWait: 1e8}, "fabric"},
		{"a slow receiver", rises{"rnr_nak_retry_err": 100}, "peer"},
		{"no answer", rises{"local_ack_timeout_err": 10}, "peer"},
		{"no receives posted", rises{"out_of_buffer": 100}, "application"},
		{"a bad key", rises{"req_remote_access_errors": 1}, "application"},
		{"two at once", rises{"symbol_error": 100, "out_of_buffer": 100}, "cable application"},
	} {
		if got := causesOf(diagnose(rules.Verdict{}, c.rises)[0]); got != c.want {
			t.Errorf("%s: the causes are %q, want %q", c.name, got, c.want)
		}
	}
}

func TestAFaultIsACauseOnItsOwnDevice(t *testing.T) {
	ports := diagnose(rules.Verdict{Findings: []rules.Finding{
		{Device: "mlx5_0", Rule: rules.RulePCIe, Severity: rules.Fault}, {Device: "mlx5_1", Rule: rules.RulePCIe, Severity: rules.Warning},
	}}, nil, nil)
	if got := causesOf(ports[0]) + "," + causesOf(ports[1]); got != "host," {
		t.Errorf("the causes are %q", got)
	}
}

func TestSignsNameKnownCounters(t *testing.T) {
	for _, s := range signs {
		for _, name := range s.counters {
			if !slices.ContainsFunc(catalog.All(), func(e catalog.Entry) bool { return e.Name == name }) {
				t.Errorf("%s is not in the catalogue", name)
			}
		}
	}
}

func TestLightRail(t *testing.T) {
	light := func(words ...uint64) (found []int) {
		var host []rises
		for _, n := range words {
			host = append(host, rises{catalog.XmitData: n})
		}
		ports := diagnose(rules.Verdict{}, host...)
		for i, p := range ports {
			if _, isLight := p.LightRail(ports); isLight {
				found = append(found, i)
			}
		}
		return found
	}
	if got := fmt.Sprint(light(full, full*0.4, full*0.6, full), light(1000, 0, 1000), light(full, 0, 0, 0)); got != "[1] [] []" {
		t.Errorf("the light rails are %s", got)
	}
}

func TestActionNamesNoPortThatAShellWouldRun(t *testing.T) {
	if action := Cable.action("a;reboot/1"); !strings.Contains(action, "--cable=DEVICE ") {
		t.Errorf("the action is %q", action)
	}
}
