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
	rules   = "prometheus/rdmastatd.rules.yml"
	cases   = "prometheus/rdmastatd.test.yml"
	runbook = "https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md"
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
	// The interval is also the timeout, and the demo rests between reads as long as its recorded reads took.
	lab.WriteFile(t, dir+"/config.yml", fmt.Sprintf(`
global: {scrape_interval: 2s, evaluation_interval: 500ms}
rule_files: [%q]
scrape_configs: [{job_name: rdma, static_configs: [{targets: [%q]}]}]`, rulesPath, target))
	server := freeAddress(t)
	lab.Listening(t, server, exec.Command("prometheus", "--config.file="+dir+"/config.yml", "--storage.tsdb.path="+dir, "--web.listen-address="+server))

	fill := strings.NewReplacer("$job", "rdma", "$instance", target, "$device", "mlx5_2", "$__rate_interval", "1m", "$__range", "1h").Replace
	results := func(query string) (int, error) {
		body, err := lab.Get("http://" + server + "/api/v1/query?query=" + url.QueryEscape(fill(query)))
		if err != nil {
			return 0, err
		}
		var reply struct {
			Data struct{ Result []json.RawMessage }
		}
		err = json.Unmarshal(body, &reply)
		return len(reply.Data.Result), err
	}
	for _, record := range matches(`record: (\S+)`, lab.ReadFile(t, rules)) {
		lab.Eventually(t, record+" has data", func() bool { n, _ := results(record); return n > 0 })
	}

	var dashboard struct {
		Templating struct{ List []struct{ Definition string } }
		Panels     []struct{ Targets []struct{ Expr string } }
	}
	lab.Must(t, json.Unmarshal([]byte(lab.ReadFile(t, "grafana/rdmastatd.json")), &dashboard))
	var queries []string
	for _, variable := range dashboard.Templating.List {
		queries = append(queries, matches(`^label_values\((.*), \w+\)$`, variable.Definition)...)
	}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, target.Expr)
		}
	}
	if len(queries) < len(dashboard.Panels) {
		t.Fatalf("%d queries in %d panels", len(queries), len(dashboard.Panels))
	}
	for _, query := range queries {
		if n, err := results(query); n == 0 {
			t.Errorf("no data (error %v): %s", err, query)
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
