package monitor

import (
	"log/slog"
	"slices"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/validate"
)

// A condition is what the log has said of a device, so that it gets one line
// for each change and none for a failure that goes on.
type condition struct {
	stuck      bool
	failing    []counters.Collector
	mismatched []uint32
}

func (c *condition) noteStuck(log *slog.Logger, device counters.Device) {
	if !c.stuck {
		c.stuck = true
		log.Warn("device does not answer", "device", device.Name)
	}
}

func (c *condition) noteRead(log *slog.Logger, totals *counters.Totals, inTime bool) {
	device := totals.Reading.Device.Name
	if c.stuck && inTime {
		c.stuck = false
		log.Info("device answers again", "device", device)
	}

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

	for _, port := range totals.Ports {
		switch i := slices.Index(c.mismatched, port.Number); {
		case i < 0 && len(port.Findings) > 0:
			c.mismatched = append(c.mismatched, port.Number)
			log.Error("layout mismatch; reading only the q names", "finding", port.Findings[0].String(), "fix", validate.KernelFix)
		case i >= 0 && port.Hardware.Path == counters.PortRead:
			c.mismatched = slices.Delete(c.mismatched, i, i+1)
			log.Info("no dynamic counters are left; reading all names again", "device", device, "port", port.Number)
		}
	}
}
