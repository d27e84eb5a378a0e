package monitor

import (
	"log/slog"
	"slices"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/validate"
)

// A changeLogger gives the log one line for each change of a device, and none for
// a failure that goes on.
type changeLogger struct {
	log        *slog.Logger
	failing    []counters.Collector
	mismatched []uint32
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
