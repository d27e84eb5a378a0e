package main

import (
	"errors"
	"fmt"
	"log/syslog"
	"os"

	"github.com/prometheus/exporter-toolkit/web"

	"github.com/rdmastatd/rdmastatd/internal/check"
	"github.com/rdmastatd/rdmastatd/internal/check/rules"
	"github.com/rdmastatd/rdmastatd/internal/config"
	"github.com/rdmastatd/rdmastatd/internal/text"
)

func runCheck(c *config.Config) (err error) {
	var verdict rules.Verdict
	switch {
	case c.Broken != nil: // no device is read, since the exclusions are not known
		verdict.Add(check.BadConfiguration(c.Broken))
	case c.Check.Suggest:
		return suggest(c)
	default:
		if verdict, err = check.Run(c.Read, c.Check.Settings); err != nil {
			return exit{exitUsage, err}
		}
	}
	output := verdict.Text
	if c.JSON {
		output = verdict.JSON
	}
	_, err = os.Stdout.Write(output())
	// After the verdict, which callers take from the first line of both streams.
	for _, notice := range c.Notices {
		tell(notice)
	}
	for _, f := range verdict.Findings {
		if f.Rule == rules.RuleConfiguration {
			tellSyslog(f.Detail)
		}
	}
	status := verdict.Status()
	if status == rules.Undecided && c.Check.UnknownOK {
		status = rules.Healthy
	}
	return exit{int(status), err}
}

// tellSyslog is for an error that a scheduler's hook would otherwise discard.
func tellSyslog(message string) {
	if log, err := syslog.New(syslog.LOG_ERR|syslog.LOG_DAEMON, "rdmastatd"); err == nil {
		_ = log.Err(text.Printable(message))
		_ = log.Close()
	}
}

func suggest(c *config.Config) error {
	host, err := check.Look(c.Read, c.Check.From)
	if err != nil {
		return exit{exitUnknown, err}
	}
	expectations := rules.Suggest(host)
	if len(expectations) == 0 {
		return exit{exitUnknown, errors.New("no uplink is active, so there is nothing to suggest")}
	}
	lines := []byte("expect:\n")
	for _, e := range expectations {
		lines = fmt.Appendf(lines, "  - %v\n", e)
	}
	_, err = os.Stdout.Write(lines)
	// The lines describe the node as it is, with whatever is wrong with it.
	judge := rules.Judge{}
	judge.Observe(host)
	if verdict := judge.Verdict(host, nil); verdict.Active < verdict.Ports || len(verdict.Findings) > 0 {
		tell(fmt.Sprintf("these lines accept the node as it is, with %d of %d ports active: %s", verdict.Active, verdict.Ports, verdict.Summary()))
	}
	return err
}

func checkConfig(c *config.Config) error {
	if err := validateWebConfig(c); err != nil {
		return err
	}
	if len(c.Check.FailOn) > 0 {
		host, _ := check.Look(c.Read, "") // without it, the catalogue decides
		for _, threshold := range c.Check.FailOn {
			if err := threshold.Validate(host); err != nil {
				return exit{exitUsage, err}
			}
		}
	}
	_, err := os.Stdout.WriteString(c.Effective())
	return err
}

func validateWebConfig(c *config.Config) error {
	if err := web.Validate(c.Serve.WebConfigFile); err != nil {
		return exit{exitUsage, fmt.Errorf("web.config.file %s: %w", c.Serve.WebConfigFile, err)}
	}
	return nil
}
