//go:build lab

package suite

import (
	"encoding/json"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rdmastatd/rdmastatd/internal/lab"
	"github.com/rdmastatd/rdmastatd/internal/scraped"
)

const rulesFile = "../../../deploy/prometheus/rdmastatd.rules.yml"

// A history stretches pairs of real scrapes into 40 minutes of series, so that
// promtool can evaluate the shipped rules on them. Each pair is one instance.
type history struct {
	input, want []map[string]any
	// used are the metrics that the rules name. The others would only cost time.
	used map[string]bool
}

func newHistory(t *testing.T) *history {
	h := &history{used: map[string]bool{}}
	for _, name := range regexp.MustCompile(`\brdma\w+`).FindAllString(lab.ReadFile(t, rulesFile), -1) {
		h.used[name] = true
	}
	return h
}

// add makes 5 minutes of the first scrape and 35 of the second. A counter goes on
// rising every minute by as much as it did between them.
func (h *history) add(instance string, before, after scraped.Metrics) {
	key := func(s scraped.Series) string {
		s.Labels = maps.Clone(s.Labels)
		s.Labels["job"], s.Labels["instance"] = "rdma", instance
		return s.Key()
	}
	for name := range h.used {
		start, values := map[string]float64{}, map[string]string{}
		for _, s := range before[name] {
			start[key(s)], values[key(s)] = s.Value, fmt.Sprintf("%.0f+0x4 stale", s.Value)
		}
		for _, s := range after[name] {
			first, rise := "_x5", 0.0
			if earlier, ok := start[key(s)]; ok {
				if first = fmt.Sprintf("%.0f+0x4", earlier); strings.HasSuffix(name, "_total") {
					rise = max(s.Value-earlier, 0)
				}
			}
			values[key(s)] = fmt.Sprintf("%s %.0f+%.0fx35", first, s.Value, rise)
		}
		for series, values := range values {
			h.input = append(h.input, map[string]any{"series": series, "values": values})
		}
	}
}

// expect adds a series that the query of evaluate must return.
func (h *history) expect(instance, label, value string) {
	h.want = append(h.want, map[string]any{"labels": fmt.Sprintf("{instance=%q,%s=%q}", instance, label, value), "value": 1})
}

// evaluate wants a query to return just the expected series at the end.
func (h *history) evaluate(t *testing.T, query string) {
	rules, err := filepath.Abs(rulesFile)
	lab.Must(t, err)
	file, err := json.Marshal(map[string]any{"rule_files": []string{rules}, "evaluation_interval": "2m", "tests": []map[string]any{{
		"interval": "1m", "input_series": h.input,
		"promql_expr_test": []map[string]any{{"expr": query, "eval_time": "40m", "exp_samples": h.want}},
	}}})
	lab.Must(t, err)
	path := t.TempDir() + "/history.yml"
	lab.WriteFile(t, path, string(file))
	if out, code := lab.Output(t, exec.Command("promtool", "test", "rules", path)); code != 0 {
		t.Error(strings.ReplaceAll(out, " 1E+00, ", "\n"))
	}
}
