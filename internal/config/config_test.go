package config

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/rdmastatd/rdmastatd/counters"
	"github.com/rdmastatd/rdmastatd/internal/check/rules"
	"github.com/rdmastatd/rdmastatd/internal/pattern"
)

var byMeaning = cmp.Options{
	cmp.Transformer("String", pattern.Pattern.String), cmpopts.IgnoreUnexported(Config{}), cmpopts.IgnoreFields(rules.Threshold{}, "Where"),
}

// parse takes words that are variables if they are upper case, and else arguments.
func parse(t *testing.T, file, words string) (*Config, error) {
	path := filepath.Join(t.TempDir(), "config.yml")
	if err := os.WriteFile(path, []byte(file), 0o644); err != nil {
		t.Fatal(err)
	}
	args, environment := []string{"--config.file", path}, map[string]string{}
	for word := range strings.FieldsSeq(words) {
		if name, value, _ := strings.Cut(word, "="); strings.HasPrefix(name, "RDMA_") {
			environment[name] = value
		} else {
			args = append(args, word)
		}
	}
	return Parse(Program{Args: args, Getenv: func(name string) string { return environment[name] }, Out: io.Discard})
}

func mustParse(t *testing.T, file, words string) *Config {
	t.Helper()
	c, err := parse(t, file, words)
	if err != nil {
		t.Fatal(err)
	}
	c.Notices = nil
	return c
}

func TestDefaults(t *testing.T) {
	serve, check := mustParse(t, "", ""), mustParse(t, "", "check")
	got := fmt.Sprint(serve.Command, serve.Serve.Addresses, serve.Serve.PollInterval, serve.Read.Timeout, check.Read.Timeout,
		serve.Read.Options().Collectors(), serve.Read.OwnerLimits.Max, serve.Read.OwnerInterval, serve.Read.Limits())
	if want := "serve[:9879] 5s 5s 4s [hw port ethtool resources adapter] 64 1s {[] 0}"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestSameSettingsInEveryForm(t *testing.T) {
	want := mustParse(t, "", "--web.listen-address=:1 --web.telemetry-path=/m --web.health-path=/h --log.level=warn "+
		"--read.timeout=2s --device.exclude=a --device.exclude=b --no-collector.ethtool --no-collector.qp-counters")
	if want.Read.Timeout != 2*time.Second || want.Read.Ethtool || len(want.Read.Exclude) != 2 {
		t.Fatalf("the flags give %+v", want)
	}
	const file = `# a comment
web: {listen-address: ":1", telemetry-path: /m}
web.health-path: /h
log:
  level: warn
read.timeout: 2s
device:
  include:
  #  - x
  exclude:
    - a
    - b
owners:
collector:
  ethtool: no
  qp-counters: false
`
	for name, c := range map[string]struct{ file, words string }{
		"rdma_exporter's flags": {"", "-listen-address :1 --metrics-path=/m -health-path=/h --log-level WARNING --scrape-timeout=2s " +
			"--exclude-devices=a,b --collector.ethtool=false --no-collector.qp-counters --collector.optional-counters --sysfs-root=/sys/"},
		"its variables": {"", "RDMA_EXPORTER_LISTEN_ADDRESS=:1 RDMA_EXPORTER_METRICS_PATH=/m RDMA_EXPORTER_HEALTH_PATH=/h RDMA_EXPORTER_LOG_LEVEL=warn " +
			"RDMA_EXPORTER_SCRAPE_TIMEOUT=2s RDMA_EXPORTER_EXCLUDE_DEVICES=a,b, RDMA_EXPORTER_COLLECTOR_ETHTOOL=0 RDMA_EXPORTER_COLLECTOR_QP_COUNTERS=false"},
		"a file":            {file, ""},
		"from Windows":      {"\ufeff" + strings.ReplaceAll(file, "\n", "\r\n"), ""},
		"with a marker":     {"---\n" + file + "...\n", ""},
		"flags over both":   {strings.NewReplacer("2s", "9s", "- a", "- z").Replace(file), "RDMA_EXPORTER_SCRAPE_TIMEOUT=7s --read.timeout=2s --device.exclude=a --device.exclude=b"},
		"exclusions add up": {strings.Replace(file, "    - a\n    - b\n", "", 1), "RDMA_EXPORTER_EXCLUDE_DEVICES=a --exclude-devices=b"},
	} {
		if diff := cmp.Diff(want, mustParse(t, c.file, c.words), byMeaning); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestTheExampleFile(t *testing.T) {
	example, err := os.ReadFile("../../deploy/config.yml")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(mustParse(t, "", ""), mustParse(t, string(example), ""), byMeaning); diff != "" {
		t.Errorf("as shipped, it changes a default:\n%s", diff)
	}
	// A setting is commented out with no space after the #.
	active := regexp.MustCompile(`(?m)^( *)#([^ \n]|  )`).ReplaceAllString(string(example), "$1$2")
	if c := mustParse(t, active, "check"); len(c.Check.Expect) == 0 || len(c.Read.Exclude) == 0 {
		t.Errorf("with its settings on, it gives %+v", c)
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ file, words, cause string }{
		{"device:\n  exclud: [a]\n", "", "line 2: device.exclud: unknown key"},
		{"\nowners:\n  max: many\n", "", `line 3: owners.max: "many" is not a whole number`},
		{"owners.max: many\n", "--owners.max=3", "line 1: owners.max"},
		{"device:\n  exclude:\n  - a\n  - b(\n", "check", `line 4: device.exclude: "b(" is not a regular expression`},
		{"expect: [ports=1, prots=2]\n", "", `line 1: expect: unknown key "prots"`},
		{"device.vfs: true\ndevice:\n  vfs: false\n", "", "line 3: device.vfs: is given twice"},
		{"device.vfs:\n", "", "device.vfs: want true or false"},
		{"device: [a]\n", "", "line 1: device: want lines of the form"},
		{"read.timeout: 5\n", "", "not a duration"},
		{"demo: true\n", "", "only as a flag"},
		{"a:\n\tb: c\n", "", "line 2"},
		{strings.Repeat("#", maxFileSize+1), "", "limit of 1 MiB"},
		{"", "--device.include=a)|(b", "not a regular expression"},
		{"", "--device.exclude=", "empty"},
		{"", "--device.exclude=mlx5_0,mlx5_1", "is a list"},
		{"", "--poll.interval=0s", "not a duration"},
		{"", "--web.listen-address=9879", "not an address"},
		{"", "--owners.counters=np_cnp_sent", "only for the whole port"},
		{"", "--sysfs-root=/host/sys", "hostNetwork"},
		{"", "RDMA_EXPORTER_SYSFS_ROOT=/host/sys", "RDMA_EXPORTER_SYSFS_ROOT: only /sys"},
		{"", "--enable-rdma-qp-counters", "unknown long flag"},
		{"", "RDMA_EXPORTER_COLLECTOR_ETHTOOL=maybe", "not true or false"},
		{"", "qp-counters", "required"},
		{"", "qp-counters on --demo", "no --demo"},
		{"", "chek", "chek"},
	} {
		if _, err := parse(t, c.file, c.words); !strings.Contains(fmt.Sprint(err), c.cause) {
			t.Errorf("%.40q %s: error %v, want %q", c.file, c.words, err, c.cause)
		}
	}
}

func TestSelects(t *testing.T) {
	devices := []counters.Device{{Name: "mlx5_1", Address: "0000:1a:00.0"}, {Name: "mlx5_10"}, {Name: "a.b", Role: counters.Virtual}, {Name: "axb"}}
	for words, want := range map[string]string{
		"":                          "mlx5_1 mlx5_10 a.b axb ",
		"--device.exclude=mlx5_1":   "mlx5_10 a.b axb ",
		"--device.include=mlx5_1|b": "mlx5_1 ",
		"--device.include=m.* --device.exclude=0000.*": "mlx5_10 ",
		"--exclude-devices=a.b":                        "mlx5_1 mlx5_10 axb ",
		"--no-device.vfs":                              "mlx5_1 mlx5_10 axb ",
	} {
		got, read := "", mustParse(t, "", words).Read
		for _, d := range devices {
			if read.Selects(d) {
				got += d.Name + " "
			}
		}
		if got != want {
			t.Errorf("%s selects %q, want %q", words, got, want)
		}
	}
}
