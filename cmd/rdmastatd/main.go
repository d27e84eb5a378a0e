// Command rdmastatd exports exact RDMA counters to Prometheus, and checks the
// health of an RDMA node. See rdmastatd --help.
package main

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/internal/config"
	"github.com/rdmastatd/rdmastatd/internal/probe"
	"github.com/rdmastatd/rdmastatd/internal/text"
)

// version is set by the linker in a package build.
var version string

// The exit codes, beside check's verdicts.
const (
	exitFailure = 1
	exitUnknown = 2
	exitUsage   = 64
)

// An exit ends the program with a code and, unless err is nil, a message.
type exit struct {
	code int
	err  error
}

func (e exit) Error() string { return fmt.Sprint(e.err) }

func main() {
	tuneRuntime()
	err := run()
	if err == nil {
		return
	}
	e, ok := errors.AsType[exit](err)
	if !ok {
		e = exit{exitFailure, err}
	}
	if e.err != nil {
		tell(e.err.Error())
	}
	os.Exit(e.code)
}

func run() error {
	if len(os.Args) == 2 && os.Args[1] == probe.ChildArg {
		relaxTimers()
		return probe.Serve(os.Stdin, os.Stdout)
	}
	c, err := config.Parse(config.Program{Args: os.Args[1:], Getenv: os.Getenv, Version: release(), Out: os.Stdout})
	if err != nil {
		return exit{exitUsage, err}
	}
	if len(c.Read.Exclude) > 0 && !c.Read.Demo && c.Check.From == "" {
		devices, _ := counters.NewHost(counters.Options{}).Devices() // the command reports a failure
		c.NoteIdleExclusions(devices)
	}
	if c.Command != config.Check { // whose callers may take any first line for the verdict
		for _, notice := range c.Notices {
			tell(notice)
		}
	}
	switch c.Command {
	case config.Serve:
		return serve(c)
	case config.Check:
		return runCheck(c)
	case config.Report:
		return printReport(c)
	case config.CheckConfig:
		return checkConfig(c)
	case config.Snapshot:
		return printSnapshot(c)
	case config.Top:
		return showTop(c)
	case config.QPCounters:
		return runQPCounters(c)
	}
	return nil
}

func tell(message string) { fmt.Fprintln(os.Stderr, "rdmastatd:", text.Printable(message)) }

func release() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return strings.Trim(strings.TrimPrefix(info.Main.Version, "v"), "()")
	}
	return version
}
