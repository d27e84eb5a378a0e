package main

import (
	"os"

	"github.com/rdmastatd/rdmastatd/internal/config"
	"github.com/rdmastatd/rdmastatd/internal/gate"
	"github.com/rdmastatd/rdmastatd/internal/health"
)

func check(c *config.Config) error {
	verdict, err := gate.Run(c.Read, c.Check)
	if err != nil {
		return exit{exitUsage, err}
	}
	output := verdict.Text
	if c.Check.JSON {
		output = verdict.JSON
	}
	_, err = os.Stdout.Write(output())
	// After the verdict, which callers take from the first line of both streams.
	for _, notice := range c.Notices {
		tell(notice)
	}
	status := verdict.Status()
	if status == health.Undecided && c.Check.UnknownOK {
		status = health.Healthy
	}
	return exit{int(status), err}
}
