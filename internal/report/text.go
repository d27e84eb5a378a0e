package report

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/counters/role"
	"github.com/rdmastatd/rdmastatd/internal/check/rules"
	"github.com/rdmastatd/rdmastatd/internal/diagnose"
	"github.com/rdmastatd/rdmastatd/internal/text"
)

// maxEvidence is how much of a cause's evidence the text gives. The JSON has all of it.
const maxEvidence = 2

// Text returns the report for a person to read.
func (r Report) Text() []byte {
	var b bytes.Buffer
	node := text.Printable(r.Node)
	if r.Demo {
		node = "the demo, a recording,"
	}
	fmt.Fprintf(&b, "RDMA on %s over %.1f s\n", node, r.End.Sub(r.Start).Seconds())
	for _, lines := range [][]string{r.table(), r.causes(), r.notes()} {
		if len(lines) > 0 {
			b.WriteByte('\n')
		}
		for _, line := range lines {
			b.WriteString(text.Printable(line) + "\n")
		}
	}
	return b.Bytes()
}

func isIdle(p *diagnose.Port) bool {
	return p.Changes() != nil && !slices.ContainsFunc(p.Changes(), func(c counters.Change) bool { return c.Rise > 0 })
}

func size(bytes float64) string { return text.Bytes(uint64(bytes)) }

func count(n float64) string { return strings.TrimSuffix(text.Compact(n), ".0") }

func (r Report) table() (lines []string) {
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', tabwriter.AlignRight)
	var idle []string
	idleVFs := 0
	for _, p := range r.Ports {
		switch {
		case isIdle(p) && p.Now.Role == role.VF:
			idleVFs++
		case isIdle(p):
			idle = append(idle, p.Name())
		default:
			if lines == nil {
				lines = []string{}
				_, _ = fmt.Fprint(w, "PORT\tSENT\tRECEIVED\tLINE%\tRXPAUSE%\tTXPAUSE%\tCONG\tLOSS\tERRORS\t\n")
			}
			others := diagnose.Measure{Value: p.Errors.Value - p.Loss.Value, Known: p.Errors.Known}
			_, _ = fmt.Fprint(w, strings.Join([]string{text.Printable(p.Name()), p.Sent.Format(size), p.Received.Format(size),
				p.Utilization().Format(text.Percent), p.RxPause.Format(text.Percent), p.TxPause.Format(text.Percent),
				p.Congestion.Format(count), p.Loss.Format(count), others.Format(count)}, "\t"), "\t\n")
		}
	}
	_ = w.Flush() // writing to memory cannot fail
	for line := range strings.Lines(b.String()) {
		lines = append(lines, strings.TrimSuffix(strings.TrimPrefix(line, "  "), "\n"))
	}
	if idleVFs > 0 {
		idle = append(idle, text.Count(idleVFs, "virtual function"))
	}
	if idle != nil {
		lines = append(lines, "No counter rose on "+strings.Join(idle, ", ")+".")
	}
	return lines
}

// causes gives a line for each port's cause, and then each cause's action for the first port
// that has it.
func (r Report) causes() (lines []string) {
	var actions []string
	seen := map[diagnose.Cause]bool{}
	for _, p := range r.Ports {
		for _, d := range p.Diagnoses {
			lines = append(lines, fmt.Sprintf("%s: likely the %s: %s.", p.Name(), d.Cause, strings.Join(d.Evidence[:min(len(d.Evidence), maxEvidence)], "; ")))
			if !seen[d.Cause] {
				actions, seen[d.Cause] = append(actions, "To do: "+d.Action), true
			}
		}
	}
	hasFault := len(r.Findings) > 0 && r.Findings[0].Severity == rules.Fault
	if lines == nil && !hasFault && slices.ContainsFunc(r.Ports, func(p *diagnose.Port) bool { return p.Changes() != nil }) {
		return []string{"Nothing that was counted held a port back."}
	}
	return append(lines, actions...)
}

// notes gives what else is odd, and what the report could not see.
func (r Report) notes() (lines []string) {
	var blind []string
	for _, p := range r.Ports {
		if share, isLight := p.LightRail(r.Ports); isLight {
			lines = append(lines, fmt.Sprintf("%s carried far less than its siblings: %.0f%% of their traffic.", p.Name(), 100*share))
		}
		if how := p.SlowerThanSiblings(r.Ports); how != "" {
			lines = append(lines, p.Name()+" "+how+".")
		}
		if p.IsBlindToWaits() {
			blind = append(blind, p.Name())
		}
	}
	if blind != nil {
		lines = append(lines, "port_xmit_wait is saturated on "+strings.Join(blind, ", ")+", which hides congestion. Clear it with perfquery -R.")
	}
	for _, f := range r.Findings {
		if diagnose.CauseOf(f) == "" || !slices.ContainsFunc(r.Ports, func(p *diagnose.Port) bool { return slices.Contains(p.Findings, f) }) {
			lines = append(lines, fmt.Sprintf("%s: %s", f.Severity, f.Heading()))
		}
	}
	return lines
}
