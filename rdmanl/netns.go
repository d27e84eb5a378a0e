package rdmanl

import "github.com/vishvananda/netlink"

// NetnsMode returns "shared", or "exclusive" if a device shows only in the
// network namespace that owns it. It uses a socket of its own.
func NetnsMode() (string, error) {
	mode, err := netlink.RdmaSystemGetNetnsMode()
	return mode, describe("read the namespace mode", err)
}
