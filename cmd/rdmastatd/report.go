package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/rdmastatd/rdmastatd/internal/config"
	"github.com/rdmastatd/rdmastatd/internal/report"
	"github.com/rdmastatd/rdmastatd/internal/wrapped"
)

func printReport(c *config.Config) error {
	recorder := report.NewRecorder(c.Read, c.Check.Expect)
	write := func(to io.Writer, r report.Report) error {
		output := r.Text
		if c.JSON {
			output = r.JSON
		}
		_, err := to.Write(output())
		return err
	}
	if len(c.Wrapped) > 0 {
		var outcome wrapped.Outcome
		r, err := recorder.During(func() { outcome = wrapped.Run(c.Wrapped) })
		if outcome.Err != nil {
			return exit{outcome.Code, outcome.Err}
		}
		if err != nil {
			tell(fmt.Sprint("no report: ", err))
		} else {
			_ = write(os.Stderr, r) // the exit status is the command's all the same
		}
		outcome.RaiseSignal()
		return exit{code: outcome.Code}
	}

	var r report.Report
	var err error
	if c.Check.Since != "" {
		r, err = recorder.Since(c.Check.Since, c.Check.From)
	} else {
		r, err = recorder.During(func() { time.Sleep(c.Check.Window) })
	}
	if err != nil {
		return exit{exitUnknown, err}
	}
	return write(os.Stdout, r)
}
