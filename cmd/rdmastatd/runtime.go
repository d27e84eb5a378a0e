package main

import (
	"os"
	"runtime"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rdmastatd/rdmastatd/counters"
)

const timerSlack = 5 * time.Millisecond

// tuneRuntime makes the settings that are global to the process.
func tuneRuntime() {
	if os.Getenv("GOMAXPROCS") == "" {
		// A read spends its time in system calls, and one without a processor of
		// its own waits for the runtime to take another's. More only cost memory.
		runtime.GOMAXPROCS(counters.ParallelReads + 2)
	}
	// Huge pages would add half again to so small a heap. But a command that report
	// runs would inherit the setting, and be the slower for it.
	if !slices.Contains(os.Args, "--") {
		_ = unix.Prctl(unix.PR_SET_THP_DISABLE, 1, 0, 0, 0)
	}
}

// relaxTimers lets every timer run late by timerSlack. While a thread is in a
// system call the runtime's monitor wakes as often as every 20 µs, which is
// jitter for the host's jobs and a tenth of a scrape's CPU time.
func relaxTimers() {
	_, _, _ = syscall.AllThreadsSyscall(unix.SYS_PRCTL, unix.PR_SET_TIMERSLACK, uintptr(timerSlack), 0) // refused with cgo
}
