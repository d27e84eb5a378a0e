package probe

import (
	"log/slog"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/internal/demo"
	"github.com/rdmastatd/rdmastatd/internal/owner"
	"github.com/rdmastatd/rdmastatd/internal/scan"
)

// Source returns the host that settings ask for, this one or the demo, and the
// id of its boot.
func Source(settings scan.Settings, log *slog.Logger) (source scan.Source, bootID string, err error) {
	options := settings.Options()
	if options.Log = log; !settings.Demo {
		return scan.Live{Host: counters.NewHost(options)}, owner.Host.BootID(), nil
	}
	host, err := demo.New(options)
	if err != nil {
		return nil, "", err
	}
	return host, host.BootID(), nil
}
