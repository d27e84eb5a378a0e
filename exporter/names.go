package exporter

import (
	"slices"
	"strings"
	"sync"

	dto "github.com/prometheus/client_model/go"

	"github.com/rdmastatd/rdmastatd/counters/catalog"
)

// A valueKind is a group of metrics that are named after kernel counters, such
// as rdma_qp_NAME_total.
type valueKind struct {
	prefix     string
	helpSuffix string
	// fallback is the metric of a counter whose own metric name would be invalid
	// or is already in use. The counter's name goes into its name label.
	fallback metricDesc
}

var (
	// portTotals are a port's hardware counters, and fileTotals its counters/ files.
	portTotals = &valueKind{prefix: "rdma_", fallback: portFallback}
	fileTotals = &valueKind{prefix: "rdma_", fallback: portFallback}
	qpTypeSums = &valueKind{prefix: "rdma_qp_", fallback: qpTypeFallback, helpSuffix: " Sum of the valid dynamic counters."}
	ownerSums  = &valueKind{prefix: "rdma_owner_", fallback: ownerFallback, helpSuffix: " Sum of an owner's dynamic counters."}
)

// metricName returns the metric name that a counter gets unless it collides with
// another, or "" if the counter's name cannot be part of a metric name.
func (k *valueKind) metricName(name string, optional bool) string {
	entry, _ := catalog.Lookup(name)
	isSum := k == qpTypeSums || k == ownerSums
	if optional && entry.Metric != "" { // named as by rdma_exporter
		if !isSum {
			return entry.Metric
		}
		name = strings.TrimPrefix(name, "rdma_")
	}
	if name == "" || strings.ContainsFunc(name, func(r rune) bool {
		return r != '_' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	}) {
		return ""
	}
	if entry.Gauge && !isSum && !strings.HasSuffix(name, "_total") {
		return k.prefix + strings.ToLower(name)
	}
	return k.prefix + strings.ToLower(name) + "_total"
}

// reserved returns the names of the fixed metrics and of ethtool's, which no
// hardware counter or file may use.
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

// A mapping says how one counter is exported. Its family is nil if it is not.
type mapping struct {
	family *dto.MetricFamily
	// labels are added to those of the port. They alternate names and values.
	labels []string
}

// A nameList is a list of counter names, with everything else that their metric
// names depend on.
type nameList struct {
	kind     *valueKind
	names    []string
	optional []string
	// files and refused are the names of the port's readable and unreadable
	// counters/ files. They are set for portTotals, because a file wins a collision
	// with a hardware counter, even while it cannot be read.
	files, refused []string
}

func (a nameList) equal(b nameList) bool {
	return a.kind == b.kind && slices.Equal(a.names, b.names) &&
		slices.Equal(a.optional, b.optional) && slices.Equal(a.files, b.files) && slices.Equal(a.refused, b.refused)
}

// A listMapping is a cached result of mapNames.
type listMapping struct {
	list     nameList
	mappings []mapping
}

// cachedMappings is mapNames with a cache, since most ports share one list.
func (b *builder) cachedMappings(list nameList) []mapping {
	return b.mappings.Get(
		func(cached listMapping) bool { return cached.list.equal(list) },
		func() listMapping { return listMapping{list, b.mapNames(list)} },
	).mappings
}

// mapNames returns a mapping for each of list.names, such that no two values of
// a port end up in the same series.
func (b *builder) mapNames(list nameList) []mapping {
	inUse := map[string]bool{}
	for _, file := range slices.Concat(list.files, list.refused) {
		inUse[fileTotals.metricName(file, false)] = true
	}
	if list.kind == portTotals {
		// A counter called qp_foo must not take the metric name of foo's sum.
		for _, name := range list.names {
			optional := slices.Contains(list.optional, name)
			inUse[qpTypeSums.metricName(name, optional)] = true
			inUse[ownerSums.metricName(name, optional)] = true
		}
	}

	mappings := make([]mapping, len(list.names))
	// Names that are already in lower case go first, so that foo wins over Foo.
	for _, lowerCase := range []bool{true, false} {
		for i, name := range list.names {
			if (name == strings.ToLower(name)) != lowerCase {
				continue
			}
			metric := list.kind.metricName(name, slices.Contains(list.optional, name))
			if b.content.Lean && !isLean(metric, name, list) {
				continue
			}
			if metric == "" || inUse[metric] || reserved()[metric] {
				mappings[i] = b.fallbackMapping(list.kind, name)
				continue
			}
			inUse[metric] = true
			entry, _ := catalog.Lookup(name)
			mappings[i] = mapping{family: b.family(metric, entry.Meaning+list.kind.helpSuffix)}
		}
	}
	return mappings
}

func (b *builder) fallbackMapping(kind *valueKind, name string) mapping {
	if kind == fileTotals {
		name = "counters/" + name // a hardware counter may have the same name
	}
	return mapping{b.family(kind.fallback.name, kind.fallback.help), []string{"name", name}}
}

// ethtoolMapping returns the mapping of an ethtool counter. Only those in the
// catalogue are exported.
func (b *builder) ethtoolMapping(name string) mapping {
	m, cached := b.ethtoolMappings[name]
	if cached {
		return m
	}
	if s, ok := catalog.LookupEthtool(name); ok {
		if !b.content.Lean || slices.Contains(leanMetrics, s.Metric) {
			m.family = b.family(s.Metric, s.Meaning)
		}
		for _, l := range s.Labels {
			m.labels = append(m.labels, l.Name, l.Value)
		}
		b.ethtoolMappings[name] = m
	}
	return m
}
