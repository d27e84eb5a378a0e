package exporter

import (
	"cmp"
	"slices"
	"strings"

	dto "github.com/prometheus/client_model/go"
)

// An exposition holds the metric families of one scrape. After reset, the next
// scrape reuses their memory.
type exposition struct {
	byName map[string]*dto.MetricFamily
	// sorted has every family that was ever made, in order of name, and filled
	// those that have series in this scrape.
	sorted, filled []*dto.MetricFamily

	metrics  slab[dto.Metric]
	counters slab[dto.Counter]
	gauges   slab[dto.Gauge]
	values   slab[float64]
	pairs    slab[labelPair]
	lists    slab[*dto.LabelPair]
}

// A labelPair is a dto.LabelPair together with the strings that it points to.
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

// family returns the family of that name, and creates it on first use. It is a
// counter if the name ends in _total and otherwise a gauge, so two kernel
// counters that share a family cannot disagree on its type.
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

// with returns the labels of base plus those in more, which alternates names and
// values. It does not modify base.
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

// families returns the families that have series, sorted by name.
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

// A slab allocates values in chunks, so that pointers to them stay valid, and
// reuses the chunks after reset.
//
// The client_model types need about four allocations for each series. Leaving
// those to the garbage collector doubles the CPU time of encoding, which adds
// about a quarter to a scrape of 8 NICs, and raises peak memory by 5 MiB or more.
type slab[T any] struct {
	chunks [][]T
	used   int
	free   []T
}

// take returns n elements, at most slabChunk. They are not zeroed.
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
