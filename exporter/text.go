package exporter

import (
	"strconv"

	dto "github.com/prometheus/client_model/go"
)

// appendText appends one of a builder's families in Prometheus's text format.
//
// A builder makes only valid names. expfmt gives the same bytes, but it checks every
// name of every series again, which adds about a tenth to the CPU time of a scrape.
func appendText(b []byte, family *dto.MetricFamily) []byte {
	name, kind := family.GetName(), " gauge\n"
	if family.GetType() == dto.MetricType_COUNTER {
		kind = " counter\n"
	}
	b = appendEscaped(appendStrings(b, "# HELP ", name, " "), family.GetHelp(), false)
	b = appendStrings(b, "\n# TYPE ", name, kind)
	for _, series := range family.Metric {
		b = append(b, name...)
		separator := byte('{')
		for _, label := range series.Label {
			b = append(append(append(b, separator), *label.Name...), `="`...)
			b, separator = append(appendEscaped(b, *label.Value, true), '"'), ','
		}
		if len(series.Label) > 0 {
			b = append(b, '}')
		}
		value := series.GetCounter().GetValue() + series.GetGauge().GetValue() // it has only one of them
		b = append(strconv.AppendFloat(append(b, ' '), value, 'g', -1, 64), '\n')
	}
	return b
}

func appendStrings(b []byte, parts ...string) []byte {
	for _, part := range parts {
		b = append(b, part...)
	}
	return b
}

func appendEscaped(b []byte, s string, quoted bool) []byte {
	for _, c := range []byte(s) {
		switch {
		case c == '\n':
			b = append(b, `\n`...)
		case c == '\\' || c == '"' && quoted:
			b = append(b, '\\', c)
		default:
			b = append(b, c)
		}
	}
	return b
}
