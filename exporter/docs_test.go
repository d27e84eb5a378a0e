package exporter

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rdmastatd/rdmastatd/counters/catalog"
	"github.com/rdmastatd/rdmastatd/internal/doctable"
)

func TestDocsListTheFixedMetrics(t *testing.T) {
	var table strings.Builder
	table.WriteString(doctable.Header("Metric", "Labels", "Meaning"))
	for _, m := range fixedMetrics {
		table.WriteString(doctable.Row(doctable.Code(m.name), strings.ReplaceAll(m.labels, " ", ", "), m.help))
	}
	doctable.Check(t, "../docs/metrics.md", table.String())
}

func TestDocsListTheCounters(t *testing.T) {
	var tables strings.Builder
	var group catalog.Group
	for _, e := range catalog.All() {
		if e.Group != group {
			group = e.Group
			fmt.Fprintf(&tables, "\n## %s\n\n%s", group, doctable.Header("Kernel name and metric", "Bits", "Unit", "Class", "Meaning"))
		}
		metric := e.Metric
		if group != catalog.Ethtool {
			metric = portTotals.metricName(e.Name, group == catalog.Optional)
		}
		if e.End != "" {
			e.Meaning += " Points to " + string(e.End) + "."
		}
		tables.WriteString(doctable.Row(doctable.Code(e.Name)+"<br>"+doctable.Code(metric),
			fmt.Sprint(e.Bits), string(e.Unit), string(e.Class), strings.TrimSpace(e.Meaning+" "+e.Remedy)))
	}
	doctable.Check(t, "../docs/counters.md", strings.TrimPrefix(tables.String(), "\n"))
}
