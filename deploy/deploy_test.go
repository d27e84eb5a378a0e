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
	"strings"
	"testing"

	"github.com/rdmastatd/rdmastatd/internal/lab"
)

const rules = "prometheus/rdmastatd.rules.yml"

func matches(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func TestAlerts(t *testing.T) {
	const cases = "prometheus/rdmastatd.test.yml"
	lab.Run(t, "promtool", "test", "rules", cases)
	for _, alert := range matches(`alert: (\w+)`, lab.ReadFile(t, rules)) {
		for path, wanted := range map[string][]string{
			cases:                {"- alertname: " + alert + "\n", "{alertname: " + alert + ","},
			"../docs/runbook.md": {"## " + alert + "\n"},
		} {
			for _, text := range wanted {
				if !strings.Contains(lab.ReadFile(t, path), text) {
					t.Errorf("%s lacks %q", path, text)
				}
			}
		}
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
	lab.WriteFile(t, dir+"/config.yml", fmt.Sprintf(`
global: {scrape_interval: 500ms, evaluation_interval: 500ms}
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
	if n, err := results(`ALERTS{alertstate="firing"}`); n > 0 || err != nil {
		t.Errorf("%d alerts fire on a healthy host (error %v)", n, err)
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
