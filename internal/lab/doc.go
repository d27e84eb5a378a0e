// Package lab drives a real kernel with simulated mlx5 devices, from inside the
// virtual machine that the vm script boots. See docs/lab.md.
//
// The tests that use it have the build tag lab, and run as
//
//	go test -tags lab -exec "$PWD/internal/lab/vm" ./internal/lab/suite
//
// with the rdmastatd to test on PATH. The Makefile does that.
package lab
