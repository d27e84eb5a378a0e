// Package counters turns a host's RDMA counters into exact totals.
//
// A [Host] lists the devices. A [Reader] reads one of them into a [Reading],
// which is plain data: what the kernel said. A [Ledger] turns one device's
// Readings into [Totals] and makes no system call, so a Reading from a file
// gives the same result as a live one.
//
// These terms are used throughout:
//
//   - The default counter counts for the queue pairs (QPs) of a port that are not
//     bound to a dynamic counter.
//   - A sample is one read of a port's values.
//   - A dump is one list of a port's dynamic counters, with their own values.
//   - The q names are those that dynamic counters count too.
//
// A port's value from the kernel is already the sum of its default counter and
// its dynamic (QP-bound) counters. The Ledger gives that total, unwrapped, and
// apart from it the sums of the dynamic counters. The two must never be added.
package counters
