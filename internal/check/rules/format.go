package rules

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/rdmastatd/rdmastatd/internal/text"
)

const (
	// maxSummary is all that node-problem-detector keeps.
	maxSummary    = 80
	maxDeviceName = 20
	jsonVersion   = 1
)

// Place names a port, or a device if port is 0.
func Place(device string, port uint32) string {
	if port == 0 {
		return device
	}
	return fmt.Sprintf("%s/%d", device, port)
}

// shorten cuts s to at most limit bytes, on a character boundary.
func shorten(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit-len("...")], "") + "..."
}

// Summary gives the verdict, the port and the reason in at most 80 bytes.
func (v Verdict) Summary() string {
	s := strings.ToUpper(v.Status().String())
	if v.Demo {
		s += " (demo)"
	}
	if len(v.Findings) == 0 {
		return fmt.Sprintf("%s: %s on %s, %d active", s, text.Count(v.Ports, "port"), text.Count(v.Devices, "device"), v.Active)
	}
	f := v.Findings[0]
	if f.Severity == Warning {
		s += ": warning"
	}
	if f.Device != "" {
		s += ": " + Place(shorten(text.Printable(f.Device), maxDeviceName), f.Port)
	}
	s = shorten(s+": "+text.Printable(f.Reason), maxSummary)
	if more := fmt.Sprintf(" (+%d more)", len(v.Findings)-1); len(v.Findings) > 1 && len(s+more) <= maxSummary {
		s += more
	}
	return s
}

// Heading returns the finding's port and reason.
func (f Finding) Heading() string {
	if f.Device == "" {
		return f.Reason
	}
	return Place(f.Device, f.Port) + ": " + f.Reason
}

// Text returns the summary and, below it, each finding.
func (v Verdict) Text() []byte {
	b := fmt.Appendln(nil, v.Summary())
	for _, c := range v.Cables {
		b = fmt.Appendf(b, "\n%s\n", c)
	}
	for _, f := range v.Findings {
		b = fmt.Appendf(b, "\n%s: %s\n", f.Severity, text.Printable(f.Heading()))
		for _, line := range [][2]string{{"Detail", f.Detail}, {"Meaning", f.Meaning}, {"Points to", string(f.End)}, {"Action", f.Remedy}} {
			if line[1] != "" {
				b = fmt.Appendf(b, "  %-10s %s\n", line[0]+":", text.Printable(line[1]))
			}
		}
	}
	return b
}

func (c CableTest) String() string {
	s := fmt.Sprintf("%s in %.1f s:", Place(text.Printable(c.Device), c.Port), c.Seconds)
	if c.Sent != nil && c.Received != nil {
		s += fmt.Sprintf(" sent %s, received %s", text.Bytes(*c.Sent), text.Bytes(*c.Received))
	} else {
		s += " traffic unknown"
	}
	if c.BitErrorRate != nil {
		s += fmt.Sprintf("\nBit error rate before FEC: %.1e, an estimate from the line rate. It is not judged.", *c.BitErrorRate)
	}
	return s
}

// JSON returns the same as Text, in the documented form.
func (v Verdict) JSON() []byte {
	data, _ := json.MarshalIndent(struct { // has no value that can fail
		Format   string      `json:"format"`
		Version  int         `json:"version"`
		Verdict  string      `json:"verdict"`
		Summary  string      `json:"summary"`
		Demo     bool        `json:"demo"`
		Devices  int         `json:"devices"`
		Ports    int         `json:"ports"`
		Active   int         `json:"active"`
		Findings []Finding   `json:"findings"`
		Cables   []CableTest `json:"cables,omitempty"`
	}{"rdmastatd-check", jsonVersion, v.Status().String(), v.Summary(), v.Demo, v.Devices, v.Ports, v.Active, append([]Finding{}, v.Findings...), v.Cables}, "", "  ")
	return append(data, '\n')
}
