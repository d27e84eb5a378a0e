package rules

import (
	"fmt"
	"slices"
	"time"
)

// A HeldEvent is a fault that is reported until some time after it happened.
type HeldEvent struct {
	Finding
	Since time.Time `json:"since"`
	Until time.Time `json:"until"`
}

// Hold keeps the faults among a verdict's events for a while, and adds to it those
// that are still held from earlier ones.
func (j *Judge) Hold(v *Verdict, now time.Time, length time.Duration) {
	var held []HeldEvent
	for _, f := range v.Findings {
		if f.Event && f.Severity == Fault && length > 0 {
			held = append(held, HeldEvent{f, now, now.Add(length)})
		}
	}
	for _, h := range j.Memory.Held {
		if now.Before(h.Since) { // the clock was set back, which must not lengthen the hold
			h.Since, h.Until = now, now.Add(h.Until.Sub(h.Since))
		}
		if !now.Before(h.Until) || slices.ContainsFunc(held, func(again HeldEvent) bool {
			return again.Rule == h.Rule && again.Device == h.Device && again.Port == h.Port && again.Counter == h.Counter
		}) {
			continue
		}
		f := h.Finding
		f.Severity = Fault
		f.Detail = fmt.Sprintf("It was seen at %s, and is held until %s.", h.Since.Format(time.RFC3339), h.Until.Format(time.RFC3339))
		if j.Cable == nil { // a cable's test judges only its own interval
			v.Add(f)
		}
		held = append(held, h)
	}
	j.Memory.Held = held
}
