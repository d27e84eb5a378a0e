package exporter

import (
	"slices"
	"strings"
	"sync"

	dto "github.com/prometheus/client_model/go"

	"github.com/rdmastatd/rdmastatd/counters/catalog"
)

// A series is one kind of value that is named after a counter.
type series struct {
	prefix string
	// named takes the values whose names give no metric name of their own.
	named metricDesc
	help  string
}

var (
	portSeries  = &series{"rdma_", portNamed, ""}
	typeSeries  = &series{"rdma_qp_", typeNamed, " Sum of the valid dynamic counters."}
	ownerSeries = &series{"rdma_owner_", ownerNamed, " Sum of an owner's dynamic counters."}
)

func (s *series) metricName(name string, optional bool) string {
	entry, _ := catalog.Lookup(name)
	if optional && entry.Metric != "" {
		if s == portSeries {
			return entry.Metric
		}
		name = strings.TrimPrefix(name, "rdma_")
	}
	if name == "" || strings.ContainsFunc(name, func(r rune) bool {
		return r != '_' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	}) {
		return ""
	}
	if entry.Gauge && s == portSeries && !strings.HasSuffix(name, "_total") {
		return s.prefix + strings.ToLower(name)
	}
	return s.prefix + strings.ToLower(name) + "_total"
}

// reserved are the metric names that no counter may take.
var reserved = sync.OnceValue(func() map[string]bool {
	names := map[string]bool{}
	for _, m := range fixedMetrics {
		names[m.name] = true
	}
	for _, e := range catalog.All() {
		if e.Group == catalog.Ethtool {
			names[e.Metric] = true
		}
	}
	return names
})

// A target is where one counter's value goes.
type target struct {
	family *dto.MetricFamily
	// labels are those that the counter adds, as names and values.
	labels []string
}

// A nameList is a port's names, with all else that decides their targets.
type nameList struct {
	series   *series
	names    []string
	optional []string
	// files and refused are the port's counters/ files, which come first. For the
	// files' own list, they are nil and areFiles is set.
	files, refused []string
	areFiles       bool
}

func (a nameList) equal(b nameList) bool {
	return a.series == b.series && a.areFiles == b.areFiles && slices.Equal(a.names, b.names) &&
		slices.Equal(a.optional, b.optional) && slices.Equal(a.files, b.files) && slices.Equal(a.refused, b.refused)
}

// A plan is the targets of a list, worked out once.
type plan struct {
	list    nameList
	targets []target
}

func (c *collector) targets(list nameList) []target {
	return c.plans.Get(func(p plan) bool { return p.list.equal(list) }, func() plan { return plan{list, c.plan(list)} }).targets
}

func (c *collector) plan(list nameList) []target {
	taken := map[string]bool{"": true}
	for _, file := range slices.Concat(list.files, list.refused) {
		taken[portSeries.metricName(file, false)] = true
	}
	if list.series == portSeries && !list.areFiles {
		for _, name := range list.names {
			optional := slices.Contains(list.optional, name)
			taken[typeSeries.metricName(name, optional)], taken[ownerSeries.metricName(name, optional)] = true, true
		}
	}

	targets := make([]target, len(list.names))
	// A name that is already in lower case has the first claim.
	for _, lowerCase := range []bool{true, false} {
		for i, name := range list.names {
			if (name == strings.ToLower(name)) != lowerCase {
				continue
			}
			metric := list.series.metricName(name, slices.Contains(list.optional, name))
			if taken[metric] || reserved()[metric] {
				if list.areFiles {
					name = "counters/" + name
				}
				targets[i] = target{c.family(list.series.named.name, list.series.named.help), []string{"name", name}}
				continue
			}
			entry, _ := catalog.Lookup(name)
			taken[metric], targets[i] = true, target{family: c.family(metric, entry.Meaning+list.series.help)}
		}
	}
	return targets
}

// ethtoolTarget returns the target of an ethtool name, or one without a family.
func (c *collector) ethtoolTarget(name string) target {
	t, known := c.ethtool[name]
	if s, ok := catalog.LookupEthtool(name); !known && ok {
		t.family = c.family(s.Metric, s.Meaning)
		for _, l := range s.Labels {
			t.labels = append(t.labels, l.Name, l.Value)
		}
		c.ethtool[name] = t
	}
	return t
}
