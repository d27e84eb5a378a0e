//go:build prometheus

// Package deploy tests the rules and the dashboard with a real Prometheus. It
// needs prometheus, promtool and rdmastatd on PATH: see make deploy-test.
package deploy

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"net/url"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/rdmastatd/rdmastatd/internal/lab"
)

const (
	rules       = "prometheus/rdmastatd.rules.yml"
	cases       = "prometheus/rdmastatd.test.yml"
	recordCases = "prometheus/records.test.yml"
	panelCases  = "grafana/panels.test.yml"
	runbook     = "https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md"
)

func matches(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func TestAlerts(t *testing.T) {
	lab.Run(t, "promtool", "test", "rules", cases)
}

func TestRecords(t *testing.T) {
	lab.Run(t, "promtool", "test", "rules", recordCases)
}

type panel struct {
	Title, Type string
	Targets     []struct{ Expr string }
}

type dashboard struct {
	Templating struct{ List []struct{ Definition string } }
	Panels     []panel
}

func readDashboard(t *testing.T) (d dashboard) {
	lab.Must(t, json.Unmarshal([]byte(lab.ReadFile(t, "grafana/rdmastatd.json")), &d))
	return d
}

// fill replaces the dashboard's variables as Grafana does, with all instances and devices.
func fill(query, job, node, owner string) string {
	return strings.NewReplacer("$job", job, "$instance", ".+", "$node", node, "$device", ".+", "$owner", owner,
		"$__rate_interval", "1m", "$__range", "1h").Replace(query)
}

// caseOf returns what stands for a panel's first query in panelCases.
func caseOf(p panel) string { return "expr: '" + strings.ReplaceAll(p.Title, "'", "''") + "'\n" }

func TestPanels(t *testing.T) {
	rulesPath, err := filepath.Abs(rules)
	lab.Must(t, err)
	file := strings.Replace(lab.ReadFile(t, panelCases), "../"+rules, rulesPath, 1)
	for _, p := range readDashboard(t).Panels {
		if len(p.Targets) > 0 {
			// promtool compares every digit.
			query := "round(1e4 * (" + fill(p.Targets[0].Expr, "j", "a", "7") + ")) / 1e4"
			file = strings.ReplaceAll(file, caseOf(p), fmt.Sprintf("expr: %q\n", query))
		}
	}
	path := t.TempDir() + "/panels.yml"
	lab.WriteFile(t, path, file)
	lab.Run(t, "promtool", "test", "rules", path)
}

// leanMetrics returns a pattern for all that the dashboard's fleet row may rely on: a
// few gauges, the bytes, and the counters that the alerts use.
func leanMetrics(t *testing.T) string {
	_, alerts, _ := strings.Cut(lab.ReadFile(t, rules), "name: rdmastatd.alerts")
	return strings.Join(append(matches(`\b(rdma_\w+_total)\b`, alerts),
		"rdmastatd_build_info", "rdma_(devices|finding|collector_success|device_info|owner_info|bond_member_up)",
		"rdma_port_(role|state|rate_bytes_per_second|mtu_bytes|xmit_bytes_total|rcv_bytes_total)",
		"rdma_pcie_link_(width|transfers_per_second)", "rdma_(layout_valid|held_totals|counter_saturated)",
		"rdma_(packet_seq_err|out_of_sequence|roce_pfc_pause_duration|netdev_global_pause_duration)_total"), "|")
}

func TestFleetRowNeedsFewMetrics(t *testing.T) {
	fleetCases, _, _ := strings.Cut(lab.ReadFile(t, panelCases), "name: A job")
	names := matches(`series: '(\w+)`, fleetCases)
	for _, p := range readDashboard(t).Panels[1:] {
		if p.Type == "row" {
			break
		}
		for _, target := range p.Targets {
			names = append(names, matches(`[^:\w](rdma\w+)`, " "+target.Expr)...)
		}
	}
	lean := regexp.MustCompile("^(" + leanMetrics(t) + ")$")
	for _, name := range names {
		if !lean.MatchString(name) {
			t.Errorf("the fleet row relies on %s", name)
		}
	}
}

func TestEachAlertIsTestedAndExplained(t *testing.T) {
	var file struct {
		Groups []struct {
			Rules []struct {
				Alert       string
				Annotations map[string]string
			}
		}
	}
	lab.Must(t, yaml.Unmarshal([]byte(lab.ReadFile(t, rules)), &file))
	tested := lab.ReadFile(t, cases)
	var alerts []string
	for _, group := range file.Groups {
		for _, rule := range group.Rules {
			if rule.Alert == "" {
				continue
			}
			alerts = append(alerts, rule.Alert)
			if !strings.Contains(tested, "- alertname: "+rule.Alert+"\n") {
				t.Errorf("%s has no case in which it fires", rule.Alert)
			}
			if !regexp.MustCompile(`alertname: ` + rule.Alert + `, .*exp_alerts: \[\]`).MatchString(tested) {
				t.Errorf("%s has no case in which it is quiet", rule.Alert)
			}
			if summary := rule.Annotations["summary"]; !strings.HasPrefix(summary, "{{ $labels.instance }}") {
				t.Errorf("%s does not begin with the node: %s", rule.Alert, summary)
			}
			if got, want := rule.Annotations["runbook_url"], runbook+"#"+strings.ToLower(rule.Alert); got != want {
				t.Errorf("%s links to %q, want %q", rule.Alert, got, want)
			}
		}
	}
	slices.Sort(alerts)
	alerts = slices.Compact(alerts)
	entries := matches(`(?m)^## (RDMA\w+)$`, lab.ReadFile(t, "../docs/runbook.md"))
	slices.Sort(entries)
	if !slices.Equal(alerts, entries) {
		t.Errorf("the alerts are %v, and the runbook's entries %v", alerts, entries)
	}
}

func freeAddress(t *testing.T) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	lab.Must(t, err)
	lab.Must(t, l.Close())
	return l.Addr().String()
}

func TestQueriesReturnData(t *testing.T) {
	target, dir := freeAddress(t), t.TempDir()
	demo := lab.Listening(t, target, exec.Command("rdmastatd", "--demo", "--collector.owners", "--web.listen-address="+target))
	rulesPath, err := filepath.Abs(rules)
	lab.Must(t, err)
	// The interval is also the timeout, so it leaves room for a busy machine.
	lab.WriteFile(t, dir+"/config.yml", fmt.Sprintf(`
global: {scrape_interval: 2s, evaluation_interval: 500ms}
rule_files: [%q]
scrape_configs: [{job_name: rdma, static_configs: [{targets: [%q]}]}]`, rulesPath, target))
	server := freeAddress(t)
	lab.Listening(t, server, exec.Command("prometheus", "--config.file="+dir+"/config.yml", "--storage.tsdb.path="+dir, "--web.listen-address="+server))

	results := func(query string) (int, error) {
		body, err := lab.Get("http://" + server + "/api/v1/query?query=" + url.QueryEscape(fill(query, "rdma", target, "4101")))
		if err != nil {
			return 0, err
		}
		var reply struct {
			Data struct{ Result []json.RawMessage }
		}
		err = json.Unmarshal(body, &reply)
		return len(reply.Data.Result), err
	}
	// The other records are empty on the demo, whose ports are healthy, alike and shared.
	for _, record := range matches(`record: (port(?:_direction)?:\S+(?:rate5m|second|uplink)|owner_device:rdma_holder|device_setting:rdma_info)\n`, lab.ReadFile(t, rules)) {
		lab.Eventually(t, record+" has data", func() bool { n, _ := results(record); return n > 0 })
	}
	for _, counter := range matches(`(?m)expr: rate\((\w+)\[5m\]\) > 0$`, lab.ReadFile(t, rules)) {
		if n, err := results(counter); n == 0 {
			t.Errorf("a counter that points to a cause has no data (error %v): %s", err, counter)
		}
	}
	if body, err := lab.Get("http://" + server + "/api/v1/rules"); err != nil || bytes.Contains(body, []byte(`"lastError"`)) {
		t.Errorf("a rule fails (error %v): %q", err, matches(`"lastError":"(.*?)",`, string(body)))
	}

	d := readDashboard(t)
	for _, variable := range d.Templating.List {
		for _, query := range matches(`^label_values\((.*), \w+\)$`, variable.Definition) {
			if n, err := results(query); n == 0 {
				t.Errorf("no data (error %v): %s", err, query)
			}
		}
	}
	for _, p := range d.Panels {
		if p.Type != "row" && len(p.Targets) == 0 {
			t.Errorf("%s has no query", p.Title)
		}
		hasCase := strings.Contains(lab.ReadFile(t, panelCases), caseOf(p))
		for _, target := range p.Targets {
			if n, err := results(target.Expr); err != nil || n == 0 && !hasCase {
				t.Errorf("%s has no data (error %v) and no case in %s: %s", p.Title, err, panelCases, target.Expr)
			}
		}
	}
	if n, err := results(`ALERTS{alertstate="firing"} or ALERTS{severity="critical"}`); n > 0 || err != nil {
		t.Errorf("%d alerts fire or are about to page on a healthy host (error %v)", n, err)
	}

	// promtool dislikes three of rdma_exporter's names, which must stay.
	body, err := lab.Get(demo.URL())
	lab.Must(t, err)
	lint := exec.Command("promtool", "check", "metrics")
	lint.Stdin = bytes.NewReader(body)
	out, _ := lab.Output(t, lint)
	for line := range strings.Lines(out) {
		if !regexp.MustCompile(`^rdma_(optional_counter_enabled|qp_counter_mode|phy_rx_corrected_bits_total) `).MatchString(line) {
			t.Errorf("promtool: %s", line)
		}
	}
}
