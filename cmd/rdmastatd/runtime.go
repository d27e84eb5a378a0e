package main

import (
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/rdmastatd/rdmastatd/counters"
)

// tuneRuntime makes the settings that are global to the process.
func tuneRuntime() {
	if os.Getenv("GOMAXPROCS") == "" {
		// A read spends its time in system calls, and one without a processor of
		// its own waits for the runtime to take another's. More only cost memory.
		runtime.GOMAXPROCS(counters.ParallelReads + 2)
	}
	// Huge pages would add half again to so small a heap.
	_ = unix.Prctl(unix.PR_SET_THP_DISABLE, 1, 0, 0, 0)
}
