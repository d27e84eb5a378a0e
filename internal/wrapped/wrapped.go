// Package wrapped runs a command as if this process were not between it and its caller.
// The limit is Go's: of the signals that the caller ignored, only SIGHUP and SIGINT
// stay ignored.
package wrapped

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The exit codes that a shell gives.
const (
	codeCannotRun = 126
	codeNotFound  = 127
	codeSignaled  = 128
)

// passedOn are the signals by which people and schedulers steer a job.
var passedOn = []os.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM, unix.SIGXCPU}

// An Outcome is how a command ended.
type Outcome struct {
	// Code is the exit code, as a shell would give it.
	Code int
	// Signal is the one that ended the command, if any.
	Signal syscall.Signal
	// Err says why the command could not be started.
	Err error
}

// Run runs a command with this process's streams, descriptors and environment, and
// passes signals on to it. Those signals stay caught afterwards, so that a second
// one cannot change the exit status.
func Run(words []string) Outcome {
	cmd := exec.Command(words[0], words[1:]...)
	if errors.Is(cmd.Err, exec.ErrDot) { // a shell would run it
		cmd.Err = nil
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	// SIGKILL cannot be passed on. The kernel sends this one when the starting thread ends.
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	signals := make(chan os.Signal, len(passedOn))
	for _, s := range passedOn {
		if !signal.Ignored(s) { // as under nohup, which the command must inherit
			signal.Notify(signals, s)
		}
	}
	if err := cmd.Start(); errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return Outcome{Code: codeNotFound, Err: err}
	} else if err != nil {
		return Outcome{Code: codeCannotRun, Err: err}
	}
	signal.Ignore(unix.SIGPIPE)
	go func() {
		for s := range signals {
			// A terminal sends these to the command too, and mpirun takes a second one for an order to abort.
			if s != unix.SIGINT && s != unix.SIGQUIT || !isInForeground() {
				_ = cmd.Process.Signal(s) // fails once it has ended
			}
		}
	}()
	_ = cmd.Wait() // the state below says more
	status := cmd.ProcessState.Sys().(syscall.WaitStatus)
	if status.Signaled() {
		return Outcome{Code: codeSignaled + int(status.Signal()), Signal: status.Signal()}
	}
	return Outcome{Code: status.ExitStatus()}
}

// isInForeground reports whether this process gets the signals of a terminal's keys.
func isInForeground() bool {
	terminal, err := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer func() { _ = unix.Close(terminal) }()
	group, err := unix.IoctlGetUint32(terminal, unix.TIOCGPGRP)
	return err == nil && int(group) == unix.Getpgrp()
}

// RaiseSignal ends this process by the signal that ended the command, if one did.
func (o Outcome) RaiseSignal() {
	if o.Signal == 0 {
		return
	}
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) // or this process's core would replace the command's
	// Go keeps its own handler for some signals even after signal.Reset.
	var defaultAction [4]uint64
	const sizeOfSignalSet = 8
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(o.Signal), uintptr(unsafe.Pointer(&defaultAction)), 0, sizeOfSignalSet, 0, 0)
	runtime.LockOSThread()
	_ = unix.Tgkill(unix.Getpid(), unix.Gettid(), o.Signal) // if it is blocked, the exit code remains
}
