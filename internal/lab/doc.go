// Package lab drives a real kernel and its stock mlx5 driver on a model of
// ConnectX firmware, from inside the virtual machine that the vm script boots.
// See docs/lab.md.
//
// The tests that use it have the build tag lab, and run as
//
//	go test -tags lab -exec "$PWD/internal/lab/vm -p ports=2" ./internal/lab/suite
//
// with the rdmastatd to test on PATH. The Makefile does that.
package lab
