package top

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/internal/diagnose"
	"github.com/rdmastatd/rdmastatd/internal/text"
)

// A line is a row of text and how much it should stand out.
type line struct {
	text    string
	trouble trouble
}

// A table is a heading and its lines.
type table struct {
	heading string
	lines   []line
}

// A column is one of the port table's numbers.
type column struct {
	title  string
	width  int
	value  func(row) diagnose.Measure
	format func(float64) string
}

var columns = []column{
	{"TX Gb/s", 8, func(r row) diagnose.Measure { return r.Sent.Per(r.Seconds) }, gigabits},
	{"RX Gb/s", 8, func(r row) diagnose.Measure { return r.Received.Per(r.Seconds) }, gigabits},
	{"LINE%", 6, row.Utilization, text.Percent},
	{"ERR/s", 7, func(r row) diagnose.Measure { return r.Errors.Per(r.Seconds) }, text.Compact},
	{"CONG/s", 7, func(r row) diagnose.Measure { return r.Congestion.Per(r.Seconds) }, text.Compact},
	{"PAUSE%", 7, func(r row) diagnose.Measure { return r.RxPause.Max(r.TxPause) }, text.Percent},
}

// A label is one of the port table's columns of words, which follow the numbers.
type label struct {
	title string
	value func(row) string
}

// labels are shown for as long as there is room. 80 columns have it for the first two.
var labels = []label{
	{"DIR", row.pauseDirection}, {"CAUSE", row.causes},
	{"RATE", row.lineRate},
	{"INTERFACE", func(r row) string { return cmp.Or(r.Now.Link, &counters.Link{}).Netdev }},
	{"HOLDER", row.holder},
}

const (
	numberWidth = 8
	stateWidth  = 7
	// fixedWidth is the mark, the state, the numbers and the first two labels.
	fixedWidth = 2 + 1 + stateWidth + 43 + len(" DIR application")
	// maxLabelWidth is room for a pod's UID and its kind.
	maxLabelWidth = 44
)

func gigabits(bytes float64) string { return fmt.Sprintf("%.1f", bytes*8/1e9) }

// pauseDirection is rx if the switch paused the port more than the port did the switch.
func (r row) pauseDirection() string {
	switch {
	case r.TxPause.Value > r.RxPause.Value:
		return "tx"
	case r.RxPause.Value > 0:
		return "rx"
	}
	return ""
}

func (r row) lineRate() string {
	if r.LineRate() == 0 {
		return ""
	}
	return fmt.Sprintf("%gG", r.LineRate()*8/1e9)
}

func (r row) causes() string {
	var causes []string
	for _, d := range r.Diagnoses {
		causes = append(causes, string(d.Cause))
	}
	return strings.Join(causes, ",")
}

// fit pads or cuts untrusted text to a width in cells. A cut keeps the end,
// where names differ.
func fit(s string, width int) string {
	s = text.Printable(s)
	if uniseg.StringWidth(s) > width {
		for s != "" && uniseg.StringWidth(s) >= width {
			_, s, _, _ = uniseg.FirstGraphemeClusterInString(s, -1)
		}
		s = "<" + s
	}
	return s + strings.Repeat(" ", max(0, width-uniseg.StringWidth(s)))
}

// mark shows trouble where there is no colour.
func (t trouble) mark() string { return [...]string{"  ", "  ", "* ", "! "}[t] }

// widthOf returns the width that a column of words needs, up to a limit.
func widthOf(title string, rows []row, value func(row) string, limit int) int {
	width := 0
	for _, r := range rows {
		width = max(width, uniseg.StringWidth(text.Printable(value(r))))
	}
	return max(min(width, limit), len(title))
}

func portTable(rows []row, width int) table {
	names := widthOf("PORT", rows, func(r row) string { return r.name }, width-fixedWidth)
	t := table{heading: "  " + fit("PORT", names) + " " + fit("STATE", stateWidth)}
	for _, r := range rows {
		t.lines = append(t.lines, line{fmt.Sprintf("%s%s %-*.*s", r.trouble.mark(), fit(r.name, names), stateWidth, stateWidth, cmp.Or(r.state, "-")), r.trouble})
	}
	for _, c := range columns {
		t.heading += fmt.Sprintf("%*s", c.width, c.title)
		for i, r := range rows {
			t.lines[i].text += fmt.Sprintf(" %*s", c.width-1, c.value(r).Format(c.format))
		}
	}
	for n, l := range labels {
		labelWidth := widthOf(l.title, rows, l.value, maxLabelWidth)
		if l.title == "CAUSE" { // so that the columns after it stay put
			labelWidth = max(labelWidth, len(diagnose.Application))
		}
		if n >= 2 && len(t.heading)+1+labelWidth > width {
			break
		}
		t.heading += " " + fit(l.title, labelWidth)
		for i, r := range rows {
			t.lines[i].text += " " + fit(cmp.Or(l.value(r), "-"), labelWidth)
		}
	}
	return t
}

// counterTable lists a port's counters, those that are rising first, and
// returns them in the order of its lines.
func counterTable(r row) (table, []counters.Change) {
	changes := slices.Clone(r.Changes())
	weight := func(c counters.Change) int {
		switch {
		case c.Rise > 0 && c.Entry.Class.IsError():
			return 0
		case c.Rise > 0:
			return 1
		case c.Value > 0:
			return 2
		}
		return 3
	}
	slices.SortStableFunc(changes, func(a, b counters.Change) int { return cmp.Compare(weight(a), weight(b)) })

	t := table{heading: fmt.Sprintf("  %-31s%*s%*s  %s", "COUNTER", numberWidth, "RATE/s", numberWidth, "TOTAL", "MEANING")}
	for _, c := range changes {
		trouble := [...]trouble{strained, fine, fine, idle}[weight(c)]
		t.lines = append(t.lines, line{fmt.Sprintf("%s%s%*s%*s  %s", trouble.mark(), fit(c.Name, 31),
			numberWidth, diagnose.Measure{Value: float64(c.Rise), Known: !c.Entry.Gauge}.Per(r.Seconds).Format(text.Compact),
			numberWidth, strings.TrimSuffix(text.Compact(float64(c.Value)), ".0"), c.Entry.Meaning), trouble})
	}
	return t, changes
}

func (f frame) title() string {
	s := "rdmastatd  " + text.Printable(f.host)
	if f.demo {
		s = "rdmastatd  DEMO: a recording"
	}
	s += "  " + f.time.Local().Format("15:04:05") + "  " + text.Count(len(f.rows), "port")
	troubled := 0
	for _, r := range f.rows {
		if r.trouble >= strained {
			troubled++
		}
	}
	if troubled > 0 {
		s += fmt.Sprintf(", %d in trouble", troubled)
	}
	if f.problem != "" {
		s += "; " + text.Printable(f.problem)
	}
	return s
}
