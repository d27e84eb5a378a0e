package exporter

import (
	"cmp"
	"slices"
	"strings"

	dto "github.com/prometheus/client_model/go"
)

// An exposition is the metric families of one scrape. reset makes their memory
// that of the next.
type exposition struct {
	byName map[string]*dto.MetricFamily
	// sorted has every family ever made, and filled those with series now.
	sorted, filled []*dto.MetricFamily

	metrics  slab[dto.Metric]
	counters slab[dto.Counter]
	gauges   slab[dto.Gauge]
	values   slab[float64]
	pairs    slab[labelPair]
	lists    slab[*dto.LabelPair]
}

type labelPair struct {
	dto.LabelPair
	name, value string
}

// labels are sorted by name, and shared between series.
type labels = []*dto.LabelPair

func (e *exposition) reset() {
	for _, f := range e.sorted {
		f.Metric = f.Metric[:0]
	}
	e.metrics.reset()
	e.counters.reset()
	e.gauges.reset()
	e.values.reset()
	e.pairs.reset()
	e.lists.reset()
}

// family returns the family with a name. The name decides its type, so two
// counters can never disagree on it.
func (e *exposition) family(name, help string) *dto.MetricFamily {
	if f := e.byName[name]; f != nil {
		return f
	}
	f := &dto.MetricFamily{Name: new(name), Help: new(help), Type: dto.MetricType_GAUGE.Enum()}
	if strings.HasSuffix(name, "_total") {
		f.Type = dto.MetricType_COUNTER.Enum()
	}
	if e.byName == nil {
		e.byName = map[string]*dto.MetricFamily{}
	}
	e.byName[name] = f
	i, _ := slices.BinarySearchFunc(e.sorted, name, func(f *dto.MetricFamily, name string) int { return cmp.Compare(*f.Name, name) })
	e.sorted = slices.Insert(e.sorted, i, f)
	return f
}

// with returns base and more labels, which alternate names and values.
func (e *exposition) with(base labels, more ...string) labels {
	if len(more) == 0 {
		return base
	}
	list := append(e.lists.take(len(base) + len(more)/2)[:0], base...)
	for ; len(more) > 0; more = more[2:] {
		p := &e.pairs.take(1)[0]
		p.name, p.value = more[0], more[1]
		p.Name, p.Value = &p.name, &p.value
		i := len(list)
		for i > 0 && *list[i-1].Name > p.name {
			i--
		}
		list = slices.Insert(list, i, &p.LabelPair)
	}
	return list
}

func (e *exposition) add(f *dto.MetricFamily, l labels, value float64) {
	m, v := &e.metrics.take(1)[0], &e.values.take(1)[0]
	m.Label, m.Counter, m.Gauge, *v = l, nil, nil, value
	if *f.Type == dto.MetricType_COUNTER {
		m.Counter = &e.counters.take(1)[0]
		m.Counter.Value = v
	} else {
		m.Gauge = &e.gauges.take(1)[0]
		m.Gauge.Value = v
	}
	f.Metric = append(f.Metric, m)
}

// set adds a series of a fixed family.
func (e *exposition) set(m metricDesc, value float64, base labels, more ...string) {
	e.add(e.family(m.name, m.help), e.with(base, more...), value)
}

func (e *exposition) families() []*dto.MetricFamily {
	e.filled = e.filled[:0]
	for _, f := range e.sorted {
		if len(f.Metric) > 0 {
			e.filled = append(e.filled, f)
		}
	}
	return e.filled
}

const slabChunk = 256

// A slab hands out memory that never moves, and after reset the same again.
type slab[T any] struct {
	chunks [][]T
	used   int
	free   []T
}

// take returns n elements, which hold whatever they held before.
func (s *slab[T]) take(n int) []T {
	if len(s.free) < n {
		if s.used == len(s.chunks) {
			s.chunks = append(s.chunks, make([]T, slabChunk))
		}
		s.free = s.chunks[s.used]
		s.used++
	}
	taken := s.free[:n:n]
	s.free = s.free[n:]
	return taken
}

func (s *slab[T]) reset() { s.used, s.free = 0, nil }
