// Package validate compares the layout of mlx5's dynamic (QP-bound) counters
// with the default counter's: q + cong + ext_ppcnt.
//
// The kernel sums a port by walking every dynamic counter with the default
// counter's indexes. Before Linux commit ec16b6bbdab1, mlx5 gave dynamic
// counters the q entries alone, and reading the port read past their end.
//
// Lengths alone prove nothing, because an optional counter may be listed on
// one side and not the other. Only the names that are not optional count.
//
// The package is pure: it makes no system call.
package validate
