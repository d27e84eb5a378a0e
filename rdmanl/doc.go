// Package rdmanl is a client for Linux's NETLINK_RDMA: devices, ports,
// hardware counters, dynamic (QP-bound) counters and resources.
//
// Replies are parsed strictly: a truncated, repeated or wrong-width attribute
// gives an error that matches [ErrMalformed], and an unknown one is skipped.
// Dumps are bounded and hold each object once. Strings are the kernel's bytes
// and need not be valid UTF-8.
//
// The kernel runs a request inside the system call that sends it, so nothing
// can interrupt one whose firmware is stuck, and no method takes a context. A
// caller that must not block gives each device its own [Client] and goroutine.
//
// An open Client pins the ib_core module, and dialling loads it.
package rdmanl
