package monitor

import (
	"log/slog"
	"slices"
	"time"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/validate"
)

// minLongGap is the shortest gap between two reads that is logged. A counter that
// gains 400 million a second wraps in little more.
const minLongGap = 10 * time.Second

// A portCondition is something about a port that the log has reported.
type portCondition struct {
	port uint32
	name string
}

// A changeLogger gives the log one line for each change of a device, and none for
// a failure that goes on.
type changeLogger struct {
	log      *slog.Logger
	failing  []counters.Collector
	longGap  time.Duration
	reported map[portCondition]bool
}

func (c *changeLogger) noteResults(totals *counters.Totals) {
	log, device := c.log, totals.Reading.Device.Name
	var failed, recovered []counters.Collector
	var cause string
	for _, result := range totals.Results {
		switch i := slices.Index(c.failing, result.Collector); {
		case i < 0 && result.Error != "":
			if failed = append(failed, result.Collector); cause == "" {
				cause = result.Error
			}
		case i >= 0 && result.Error == "":
			c.failing, recovered = slices.Delete(c.failing, i, i+1), append(recovered, result.Collector)
		}
	}
	if c.failing = append(c.failing, failed...); failed != nil {
		log.Warn("read fails", "device", device, "collectors", failed, "err", cause)
	}
	if recovered != nil {
		log.Info("read works again", "device", device, "collectors", recovered)
	}
}

func (c *changeLogger) notePorts(totals *counters.Totals) {
	log, device := c.log, totals.Reading.Device.Name
	for _, port := range totals.Ports {
		if len(port.Findings) > 0 && c.changes(port.Number, "mismatch", true) {
			log.Error("layout mismatch; reading only the q names", "finding", port.Findings[0].String(), "fix", validate.KernelFix)
		} else if port.Hardware.Path == counters.PortRead && c.changes(port.Number, "mismatch", false) {
			log.Info("no dynamic counters are left; reading all names again", "device", device, "port", port.Number)
		}
		if len(port.Hardware.Samples) == 0 {
			continue
		}
		switch held := len(port.Held) > 0; {
		case !c.changes(port.Number, "held", held):
		case port.SetAside:
			log.Warn("totals are held, because dynamic counters are being released or their queries fail", "device", device, "port", port.Number)
		case held:
			log.Warn("totals are held, because the kernel's sum fell by too little for a wrap", "device", device, "port", port.Number, "counters", port.Held)
		default:
			log.Info("totals follow the kernel again", "device", device, "port", port.Number)
		}
		if long := port.Gap > c.longGap; c.changes(port.Number, "gap", long) && long {
			log.Warn("long gap between two reads; a counter that gained over 3 billion meanwhile may have lost a wrap",
				"device", device, "port", port.Number, "gap", port.Gap.Round(time.Second))
		}
	}
}

// changes notes whether a condition holds, and reports whether that is news.
func (c *changeLogger) changes(port uint32, name string, holds bool) bool {
	key := portCondition{port, name}
	if c.reported[key] == holds {
		return false
	}
	if c.reported == nil {
		c.reported = map[portCondition]bool{}
	}
	c.reported[key] = holds
	return true
}
