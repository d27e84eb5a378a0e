// Package exporter serves a host's totals to Prometheus.
//
// It builds the metric families in bulk, in memory that it reuses, and does
// not pass them through a registry. So it is this package that keeps every
// series distinct and every name valid, whatever a driver calls its counters.
package exporter
