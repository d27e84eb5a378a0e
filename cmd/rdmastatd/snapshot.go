package main

import (
	"os"
	"time"

	"github.com/rdmastatd/rdmastatd/internal/config"
	"github.com/rdmastatd/rdmastatd/internal/probe"
	"github.com/rdmastatd/rdmastatd/internal/scan"
)

func printSnapshot(c *config.Config) error {
	if err := writeSnapshot(c.Read); err != nil {
		return exit{exitUnknown, err}
	}
	return nil
}

func writeSnapshot(read scan.Settings) error {
	deadline := time.Now().Add(read.Timeout)
	read.Carrier, read.IPoIB, read.ConfirmEthtool = true, true, true // it may become a baseline
	p, err := probe.Start(read)
	if err != nil {
		return err
	}
	defer p.Close()
	data, err := p.ReadEncoded(deadline)
	if err != nil {
		return err
	}
	_, err = os.Stdout.Write(data)
	return err
}
