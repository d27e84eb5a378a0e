package config

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/rdmastatd/rdmastatd/counters/catalog"
	"github.com/rdmastatd/rdmastatd/internal/pattern"
)

// maxItems is the longest list of patterns, expectations or thresholds.
const maxItems = 1024

var errEmpty = errors.New("the value is empty")

func parseBool(s string) (bool, error) {
	switch strings.ToLower(s) {
	case "true", "yes", "on", "t", "1":
		return true, nil
	case "false", "no", "off", "f", "0":
		return false, nil
	}
	return false, fmt.Errorf("%q is not true or false", s)
}

func setBool(to *bool, s string) (err error) {
	*to, err = parseBool(s)
	return err
}

// setChoice stores whether s is the second of two words.
func setChoice(to *bool, s, first, second string) error {
	if *to = s == second; s != first && s != second {
		return fmt.Errorf("%q is not %s or %s", s, first, second)
	}
	return nil
}

func setNumber(to *int, s string, least int) (err error) {
	if *to, err = strconv.Atoi(s); err != nil || *to < least {
		return fmt.Errorf("%q is not a whole number from %d", s, least)
	}
	return nil
}

func setDuration(to *time.Duration, s string) (err error) {
	if *to, err = time.ParseDuration(s); err != nil || *to < time.Millisecond {
		return fmt.Errorf("%q is not a duration of 1ms or more, such as 500ms or 20s", s)
	}
	return nil
}

// setHold also takes 0.
func setHold(to *time.Duration, s string) error {
	if d, err := time.ParseDuration(s); err == nil && d == 0 {
		*to = 0
		return nil
	}
	return setDuration(to, s)
}

func setLevel(to *slog.Level, s string) error {
	levels := map[string]slog.Level{"debug": slog.LevelDebug, "info": slog.LevelInfo,
		"warn": slog.LevelWarn, "warning": slog.LevelWarn, "error": slog.LevelError, "err": slog.LevelError}
	level, ok := levels[strings.ToLower(s)]
	if !ok {
		return fmt.Errorf("%q is not debug, info, warn or error", s)
	}
	*to = level
	return nil
}

func setPath(to *string, s string) error {
	if *to = s; s == "" {
		return errEmpty
	}
	return nil
}

func setURLPath(to *string, s string) error {
	if *to = s; !strings.HasPrefix(s, "/") {
		return fmt.Errorf("%q does not begin with /", s)
	}
	return nil
}

func addAddress(to *[]string, s string) error {
	_, port, err := net.SplitHostPort(s)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return fmt.Errorf("%q is not an address such as :9879 or 127.0.0.1:9879", s)
	}
	*to = append(*to, s)
	return nil
}

func addParsed[T any](to *[]T, s string, parse func(string) (T, error)) error {
	if len(*to) == maxItems {
		return fmt.Errorf("the list is longer than the limit of %d", maxItems)
	}
	parsed, err := parse(s)
	*to = append(*to, parsed)
	return err
}

func addPattern(to *[]pattern.Pattern, s string) error {
	if s == "" {
		return errEmpty
	}
	return addParsed(to, s, pattern.Compile)
}

func splitList(s string) []string {
	return strings.FieldsFunc(s, func(r rune) bool { return r == ',' || r == ' ' || r == '\t' })
}

func addExactNames(to *[]pattern.Pattern, s string) error {
	for _, name := range splitList(s) {
		if err := addPattern(to, regexp.QuoteMeta(name)); err != nil {
			return err
		}
	}
	return nil
}

func addDynamicNames(to *[]string, s string) error {
	for _, name := range splitList(s) {
		if e, known := catalog.Lookup(name); known && e.Group != catalog.Q && e.Group != catalog.Optional {
			return fmt.Errorf("%s is counted only for the whole port, so it has no owner", name)
		}
		*to = append(*to, name)
	}
	return nil
}

func checkSysfsRoot(s string) error {
	if filepath.Clean(s) != "/sys" {
		return errors.New("only /sys can be read, because netlink answers for this process's network namespace; " +
			"run in the host's (hostNetwork: true) instead, or use check --from=FILE or --demo for recorded data")
	}
	return nil
}
