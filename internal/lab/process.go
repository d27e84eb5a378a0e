package lab

import (
	"bufio"
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// Nobody is the user that the product runs as.
const Nobody = 65534

// Must ends the test if err is not nil.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// ReadFile returns a file's text without surrounding space.
func ReadFile(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	Must(t, err)
	return strings.TrimSpace(string(data))
}

// WriteFile writes a file that anyone can read, or a control.
func WriteFile(t testing.TB, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatalf("write %q: %v", text, err)
	}
}

// TempDir returns a directory that Nobody can write to.
func TempDir(t testing.TB) string {
	dir, err := os.MkdirTemp("/run", "test")
	Must(t, errors.Join(err, os.Chmod(dir, 0o777)))
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// Eventually waits for a condition. The limit is generous: it is there to end
// a test that fails, not to time one.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Run runs a command as root, and returns its output.
func Run(t testing.TB, name string, args ...string) string {
	t.Helper()
	out, err := exec.Command(name, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", name, strings.Join(args, " "), err, out)
	}
	return string(out)
}

var installed sync.Map

// Unprivileged returns a command that runs as Nobody with no environment. The
// program runs from a copy in memory, since Nobody may not reach the original.
func Unprivileged(t testing.TB, program string, args ...string) *exec.Cmd {
	t.Helper()
	path, err := exec.LookPath(program)
	Must(t, err)
	copied := "/run/lab/bin/" + filepath.Base(path)
	if _, done := installed.LoadOrStore(copied, true); !done && path != copied {
		Run(t, "install", path, copied)
	}
	cmd := exec.Command(copied, args...)
	cmd.Dir, cmd.Env = "/", []string{}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: Nobody, Gid: Nobody}}
	return cmd
}

// Output runs a command with both streams on a pipe, and returns what it
// printed and its exit code.
func Output(t testing.TB, cmd *exec.Cmd) (string, int) {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		Must(t, err)
	}
	return string(out), cmd.ProcessState.ExitCode()
}

// Rdmastatd runs the product once, as Nobody.
func Rdmastatd(t testing.TB, args ...string) (string, int) {
	t.Helper()
	return Output(t, Unprivileged(t, "rdmastatd", args...))
}

// A Process runs until it is stopped or the test ends.
type Process struct {
	t   testing.TB
	cmd *exec.Cmd
	log lockedBuffer
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

// Background starts a command.
func Background(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, cmd: cmd}
	if cmd.Stderr = &p.log; cmd.Stdout == nil {
		cmd.Stdout = &p.log
	}
	cmd.WaitDelay = time.Second // for children that keep its output open
	Must(t, cmd.Start())
	t.Cleanup(func() {
		if p.Stop(syscall.SIGKILL); t.Failed() && p.Log() != "" {
			t.Logf("%s printed:\n%s", cmd.Path, p.Log())
		}
	})
	return p
}

// PID returns the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Log returns what the process has printed.
func (p *Process) Log() string {
	p.log.mu.Lock()
	defer p.log.mu.Unlock()
	return p.log.buffer.String()
}

// Signal sends a signal, unless the process has ended.
func (p *Process) Signal(signal syscall.Signal) { _ = p.cmd.Process.Signal(signal) }

// Stop sends a signal, waits, and returns the exit code.
func (p *Process) Stop(signal syscall.Signal) int {
	p.Signal(signal)
	_ = p.cmd.Wait() // the code says it all
	return p.cmd.ProcessState.ExitCode()
}

// Status returns a number from /proc/PID/status, such as Threads or VmHWM (KiB).
func (p *Process) Status(key string) int {
	_, rest, _ := strings.Cut(ReadFile(p.t, "/proc/"+strconv.Itoa(p.PID())+"/status"), "\n"+key+":")
	n, err := strconv.Atoi(strings.Fields(rest)[0])
	Must(p.t, err)
	return n
}

// Descriptors returns the number of open files.
func (p *Process) Descriptors() int {
	entries, err := os.ReadDir("/proc/" + strconv.Itoa(p.PID()) + "/fd")
	Must(p.t, err)
	return len(entries)
}

// CPU returns the time that all the process's threads have run.
func (p *Process) CPU() time.Duration {
	const schedulerClock = 2
	var ran unix.Timespec
	Must(p.t, unix.ClockGettime(int32(^p.PID()<<3|schedulerClock), &ran))
	return time.Duration(ran.Nano())
}

// Hold starts a process that holds queue pairs on the port.
func (p Port) Hold(qps int) *Process { return p.HoldIn("", qps) }

// HoldIn is Hold in a cgroup, given by its path below the root.
func (p Port) HoldIn(cgroup string, qps int) *Process {
	p.t.Helper()
	return p.hold(cgroup, qps)
}

// HoldAs is HoldIn by a process with a chosen id, which is free again once
// Stop(syscall.SIGTERM) has returned.
func (p Port) HoldAs(pid int, cgroup string, qps int) *Process {
	p.t.Helper()
	return p.hold(cgroup, qps, "aspid", strconv.Itoa(pid))
}

func (p Port) hold(cgroup string, qps int, wrapper ...string) *Process {
	p.t.Helper()
	args := append(wrapper, "qphold", p.Name, strconv.Itoa(qps), "-1", strconv.Itoa(p.Number))
	cmd := exec.Command(args[0], args[1:]...)
	if cgroup != "" {
		Must(p.t, os.MkdirAll("/sys/fs/cgroup/"+cgroup, 0o755))
		dir, err := os.Open("/sys/fs/cgroup/" + cgroup)
		Must(p.t, err)
		defer func() { _ = dir.Close() }()
		cmd.SysProcAttr = &syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: int(dir.Fd())}
	}
	return Ready(p.t, cmd)
}

// Ready starts a qphold command and waits for its queue pairs.
func Ready(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	out, err := cmd.StdoutPipe()
	Must(t, err)
	process := Background(t, cmd)
	_, err = bufio.NewReader(out).ReadString('\n')
	Must(t, err)
	return process
}
