//go:build lab

package suite

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/rdmastatd/rdmastatd/internal/lab"
)

// A slowdown is what a port counts in a minute because of one cause, or of none.
type slowdown struct {
	cause      string
	infiniBand bool
	rises      map[string]uint64
}

// aMinute is the 4-byte words that a 400 Gb/s link carries in a minute.
const aMinute = 50e9 / 4 * 60

var slowdowns = []slowdown{
	{"", false, map[string]uint64{"port_xmit_data": 0.97 * aMinute, "port_rcv_data": 0.97 * aMinute, "rp_cnp_handled": 2e6, cnpSent: 2e6,
		"rx_corrected_bits_phy": 1e7, "rx_prio3_pause_duration": 5e3, "req_cqe_flush_error": 1e4, "req_cqe_error": 1e4}},
	{"cable", false, map[string]uint64{"rx_crc_errors_phy": 5000, "out_of_sequence": 5000}},
	{"host", false, map[string]uint64{"tx_prio3_pause_duration": 20e6}},
	{"fabric", false, map[string]uint64{"rx_prio3_pause_duration": 20e6, "rp_cnp_handled": 1e7}},
	{"peer", false, map[string]uint64{"rnr_nak_retry_err": 1e5}},
	{"application", false, map[string]uint64{"out_of_buffer": 1e5}},

	{"", true, map[string]uint64{"port_xmit_data": 0.97 * aMinute, "port_xmit_wait": 1e7}},
	{"cable", true, map[string]uint64{"symbol_error": 500}},
	{"host", true, map[string]uint64{"excessive_buffer_overrun_errors": 1}},
	{"fabric", true, map[string]uint64{"port_xmit_wait": 1e8}},
	{"peer", true, map[string]uint64{"local_ack_timeout_err": 500}},
	{"application", true, map[string]uint64{"req_remote_access_errors": 3}},
}

// script returns shell commands that count the rises. They take a second, so that the
// brief pause of a healthy port is a small share of their time.
func (s slowdown) script(p lab.Port) string {
	commands := []string{"sleep 1"}
	for name, n := range s.rises {
		commands = append(commands, fmt.Sprintf("echo %s %d >/sys/kernel/debug/connectx/%s/1/add", name, n, p.Address))
	}
	return strings.Join(commands, "; ")
}

func TestCauses(t *testing.T) {
	var quiet, p lab.Port
	var daemon *lab.Daemon
	history := newHistory(t)
	for i, s := range slowdowns {
		if i == 0 || s.infiniBand != slowdowns[i-1].infiniBand {
			if daemon != nil {
				daemon.Stop(syscall.SIGTERM)
			}
			devices := lab.Alike(t, 2, lab.Spec{InfiniBand: s.infiniBand})
			quiet, p = devices[0].Port(1), devices[1].Port(1)
			daemon = lab.Serve(t, "--read.timeout=1m")
		}
		before := daemon.Scrape()
		// top reads before and after the command's rises, as the report does.
		top := lab.Background(t, lab.Unprivileged(t, "rdmastatd", "top", "--count=0", "--interval=1s"))
		lab.Eventually(t, "top has begun", func() bool { return strings.Contains(top.Log(), p.String()) })

		out, _ := lab.Output(t, exec.Command("rdmastatd", "report", "--format=json", "--read.timeout=1m", "--", "sh", "-ec", s.script(p)))
		var report struct {
			Ports []struct {
				Causes []struct{ Cause string }
				Rises  map[string]string
			}
		}
		lab.Must(t, json.Unmarshal([]byte(out), &report))
		if got := fmt.Sprint(report.Ports[0].Causes, report.Ports[1].Causes); got != strings.Replace("[] [{"+s.cause+"}]", "{}", "", 1) {
			t.Errorf("%+v: the report's causes are %s", s, got)
		}
		for name, n := range s.rises {
			if got := report.Ports[1].Rises[name]; got != fmt.Sprint(n) {
				t.Errorf("%s rose by %s, want %d", name, got, n)
			}
		}

		tables := strings.Count(top.Log(), "STATE")
		lab.Eventually(t, "top has seen it", func() bool { return strings.Count(top.Log(), "STATE") > tables+1 })
		named := regexp.MustCompile(`(mlx5_\d/1) .* (cable|host|fabric|peer|application)`).FindAllStringSubmatch(top.Log(), -1)
		if len(named) == 0 && s.cause != "" || len(named) > 0 && (named[0][1] == quiet.String() || named[0][2] != s.cause) {
			t.Errorf("%+v: top shows:\n%s", s, top.Log())
		}
		top.Stop(syscall.SIGTERM)

		instance := fmt.Sprint("slowdown ", i)
		history.add(instance, before, daemon.Scrape())
		if s.cause != "" {
			history.expect(instance, "named", p.String()+"/"+s.cause)
		}
	}
	history.evaluate(t, `count by (instance, named) (label_join(port_cause:rdma_likely, "named", "/", "device", "port", "cause"))`)
}

func TestReportIsExactThroughWraps(t *testing.T) {
	p := onePort(t)
	// Each step waits for the commands of two more reads.
	script := fmt.Sprintf(`cd /sys/kernel/debug/connectx/%s; for step in 1 2 3; do
		echo rx_write_requests 3000000000 >1/add; seen=$(cat commands)
		until [ $(cat commands) -ge $((seen + 6)) ]; do sleep 0.2; done; done; exit 3`, p.Address)
	out, code := lab.Output(t, exec.Command("rdmastatd", "report", "--format=json", "--read.timeout=1m", "--", "sh", "-ec", script))
	if code != 3 || !strings.Contains(out, `"rx_write_requests": "9000000000"`) {
		t.Errorf("exit code %d:\n%s", code, out)
	}
}

func TestReportBesideAHungCard(t *testing.T) {
	hung, _ := twoPorts(t)
	hung.On(lab.Hang)
	out, code := lab.Rdmastatd(t, "report", "--read.timeout=4s", "--", "/bin/sh", "-c", "echo ran; exit 3")
	if code != 3 || !strings.HasPrefix(out, "ran\n") || !strings.Contains(out, "unknown: mlx5_0: cannot read") || !strings.Contains(out, "No counter rose on mlx5_1/1") {
		t.Errorf("exit code %d:\n%s", code, out)
	}
}
