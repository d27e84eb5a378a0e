package counters

import "github.com/vishvananda/netlink"

// NetnsMode returns "shared", or "exclusive" if a device shows only in the
// network namespace that owns it. It returns "" if the kernel does not say, and
// does not ask while no device is listed: asking would load ib_core.
func (h *Host) NetnsMode() string {
	if h.options.Kernel.Dial != nil || len(h.currentListing().entries) == 0 {
		return ""
	}
	mode, err := netlink.RdmaSystemGetNetnsMode()
	if err != nil {
		return ""
	}
	return mode
}
