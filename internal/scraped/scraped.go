// Package scraped lets tests look up the series of a scrape.
package scraped

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// A Series is one line of a scrape.
type Series struct {
	Name   string
	Labels map[string]string
	Value  float64
}

// Key returns the name and labels in one canonical string.
func (s Series) Key() string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(s.Labels)) {
		pairs = append(pairs, fmt.Sprintf("%s=%q", name, s.Labels[name]))
	}
	return s.Name + "{" + strings.Join(pairs, ",") + "}"
}

// Metrics are the counters and gauges of a scrape, by name.
type Metrics map[string][]Series

// Parse parses the text format, with the classic rules for names. A repeated
// series is an error.
func Parse(r io.Reader) (Metrics, error) {
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(r)
	if err != nil {
		return nil, err
	}
	metrics := Metrics{}
	for name, family := range families {
		for _, m := range family.Metric {
			s := Series{name, map[string]string{}, m.GetCounter().GetValue() + m.GetGauge().GetValue() + m.GetUntyped().GetValue()}
			for _, l := range m.Label {
				s.Labels[l.GetName()] = l.GetValue()
			}
			if slices.ContainsFunc(metrics[name], func(other Series) bool { return maps.Equal(other.Labels, s.Labels) }) {
				return nil, fmt.Errorf("%s is repeated", s.Key())
			}
			metrics[name] = append(metrics[name], s)
		}
	}
	return metrics, nil
}

// Find returns the series that have the labels, which alternate names and values.
func (m Metrics) Find(name string, labels ...string) []Series {
	return slices.DeleteFunc(slices.Clone(m[name]), func(s Series) bool {
		for pair := range slices.Chunk(labels, 2) {
			if s.Labels[pair[0]] != pair[1] {
				return true
			}
		}
		return false
	})
}

// Is reports whether one series has the labels, and it has the value.
func (m Metrics) Is(want float64, name string, labels ...string) bool {
	found := m.Find(name, labels...)
	return len(found) == 1 && found[0].Value == want
}

// Want fails the test unless [Metrics.Is] holds.
func (m Metrics) Want(t testing.TB, want float64, name string, labels ...string) {
	t.Helper()
	if !m.Is(want, name, labels...) {
		t.Errorf("%s%q = %v, want %.0f", name, labels, m.Find(name, labels...), want)
	}
}

// WantNone fails the test if a series has the labels.
func (m Metrics) WantNone(t testing.TB, name string, labels ...string) {
	t.Helper()
	if found := m.Find(name, labels...); len(found) > 0 {
		t.Errorf("%s%q = %v, want no series", name, labels, found)
	}
}
