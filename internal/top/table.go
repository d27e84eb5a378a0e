package top

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/rdmastatd/rdmastatd/counters"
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
	value  func(row) rate
	format func(float64) string
}

var columns = []column{
	{"TX Gb/s", func(r row) rate { return r.tx }, gigabits},
	{"RX Gb/s", func(r row) rate { return r.rx }, gigabits},
	{"LINE%", row.utilisation, percent},
	{"ERR/s", func(r row) rate { return r.errors }, compact},
	{"CONG/s", func(r row) rate { return r.congestion }, compact},
	{"PAUSE%", func(r row) rate { return r.pause }, percent},
}

const (
	numberWidth = 8
	stateWidth  = 7
	// fixedWidth is the mark, the state and the numbers.
	fixedWidth = 2 + 1 + stateWidth + 6*numberWidth
)

func gigabits(bits float64) string { return fmt.Sprintf("%.1f", bits/1e9) }
func percent(share float64) string { return fmt.Sprintf("%.1f", 100*share) }

// compact writes a rate in at most 6 characters.
func compact(n float64) string {
	prefix := ""
	for _, next := range []string{"k", "M", "G", "T", "P", "E"} {
		if n >= 999.95 {
			n, prefix = n/1000, next
		}
	}
	if n == 0 {
		return "0"
	}
	return fmt.Sprintf("%.1f%s", n, prefix)
}

func (r rate) format(format func(float64) string) string {
	if !r.known {
		return "-"
	}
	return format(r.value)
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

func (r row) name() string {
	if r.port == 0 {
		return r.device
	}
	return fmt.Sprintf("%s/%d", r.device, r.port)
}

// mark shows trouble where there is no colour.
func (t trouble) mark() string { return [...]string{"  ", "  ", "* ", "! "}[t] }

// nameWidth is the width of the first column: what the names need, if it is there.
func nameWidth(rows []row, available int) int {
	width := len("PORT")
	for _, r := range rows {
		width = max(width, uniseg.StringWidth(text.Printable(r.name())))
	}
	return max(min(width, available), len("PORT"))
}

func portTable(rows []row, width int) table {
	names := nameWidth(rows, width-fixedWidth)
	t := table{heading: "  " + fit("PORT", names) + " " + fit("STATE", stateWidth)}
	for _, c := range columns {
		t.heading += fmt.Sprintf("%*s", numberWidth, c.title)
	}
	for _, r := range rows {
		trouble := r.trouble()
		s := fmt.Appendf(nil, "%s%s %-*.*s", trouble.mark(), fit(r.name(), names), stateWidth, stateWidth, cmp.Or(r.state, "-"))
		for _, c := range columns {
			s = fmt.Appendf(s, "%*s", numberWidth, c.value(r).format(c.format))
		}
		t.lines = append(t.lines, line{string(s), trouble})
	}
	return t
}

// counterTable lists a port's counters, those that are rising first, and
// returns them in the order of its lines.
func counterTable(r row) (table, []counters.Change) {
	changes := slices.Clone(r.changes)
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
			numberWidth, rate{float64(c.Rise) / r.seconds, !c.Entry.Gauge}.format(compact),
			numberWidth, strings.TrimSuffix(compact(float64(c.Value)), ".0"), c.Entry.Meaning), trouble})
	}
	return t, changes
}

func ownerTable(rows []row, width int) table {
	const kindWidth, uidWidth = 10, 7
	names := nameWidth(rows, 20)
	ownerWidth := min(max(width-2-names-1-kindWidth-uidWidth-2*numberWidth, 8), 65)
	format := func(mark, port, kind, owner, uid, errors, requests string) string {
		return fmt.Sprintf("%s%s %s%s%*s%*s%*s", mark, fit(port, names), fit(kind, kindWidth), fit(owner, ownerWidth),
			uidWidth, text.Printable(uid), numberWidth, errors, numberWidth, requests)
	}
	t := table{heading: format("  ", "PORT", "KIND", "OWNER", "UID", "ERR/s", "REQ/s")}
	for _, r := range rows {
		owners := slices.Clone(r.owners)
		for _, h := range r.holders {
			i := slices.IndexFunc(owners, func(o ownerRow) bool { return o.owner == h || o.owner == counters.Owner{Kind: h.Kind, Name: h.Name} })
			if i < 0 {
				owners = append(owners, ownerRow{owner: h})
			} else {
				owners[i].owner = h
			}
		}
		for _, o := range owners {
			trouble := fine
			if o.errors.value > 0 {
				trouble = strained
			}
			t.lines = append(t.lines, line{format(trouble.mark(), r.name(), string(o.owner.Kind), o.owner.Name, o.owner.UID,
				o.errors.format(compact), o.requests.format(compact)), trouble})
		}
	}
	return t
}

func (f frame) title() string {
	s := "rdmastatd  " + text.Printable(f.host)
	if f.demo {
		s = "rdmastatd  DEMO: a recording"
	}
	s += "  " + f.time.Local().Format("15:04:05") + "  " + text.Count(len(f.rows), "port")
	troubled := 0
	for _, r := range f.rows {
		if r.trouble() >= strained {
			troubled++
		}
	}
	if troubled > 0 {
		s += fmt.Sprintf(", %d in trouble", troubled)
	}
	return s
}
