// Package exporter gives a host's RDMA totals to Prometheus, in two ways that
// produce the same series.
//
// [NewCollector] is for embedding: it returns a collector for any program's
// registry, which reads the devices and keeps their totals by itself.
//
// [NewServer] is the HTTP server of the rdmastatd daemon, whose caller supplies
// the totals. To save CPU time it bypasses the registry and its checks, so this
// package itself keeps every series distinct and every metric name valid,
// whatever a driver calls its counters.
package exporter
