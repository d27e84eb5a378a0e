//go:build lab

package suite

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rdmastatd/rdmastatd/internal/lab"
)

const (
	deploy = "../../../deploy/"
	// awkwardVerdict would change if a shell or printf took it for more than text.
	awkwardVerdict = `FAULTY: it's $HOME; $(echo x) * %s \n "y"`
)

// hookScript writes an executable that stands in for a program.
func hookScript(t *testing.T, body string) string {
	path := filepath.Join(lab.TempDir(t), "program")
	lab.Must(t, os.WriteFile(path, []byte("#!/bin/sh\n"+body+"\n"), 0o755))
	return path
}

func awkwardCheck(t *testing.T) string {
	return hookScript(t, "/bin/cat <<'END'\n"+awkwardVerdict+"\n\nfault: the details\nEND\nexit 1")
}

// wantHook runs a command as a scheduler does: as root, and with no PATH.
func wantHook(t *testing.T, want int, pattern string, env []string, command ...string) {
	t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env = append([]string{}, env...)
	if out, code := lab.Output(t, cmd); code != want || !regexp.MustCompile(pattern).MatchString(out) {
		t.Errorf("%s exited %d, want %d and %q:\n%s", command[0], code, want, pattern, out)
	}
}

// The package slurm runs the hooks under Slurm. These are the cases that Slurm
// cannot be brought to quickly.
func TestSlurmHooks(t *testing.T) {
	p := onePort(t)
	syslog := lab.Syslog(t)
	dir := lab.TempDir(t)
	// With no file "node", the controller is out of reach.
	scontrol := hookScript(t, `cd `+dir+`; case $1 in show) cat node ;; update) printf '%s|' "$@" >update ;; esac`)
	run := func(hook string, want int, pattern, wantReason string, env ...string) {
		t.Helper()
		wantHook(t, want, pattern, append([]string{
			"SLURM_JOB_ID=7", "SLURMD_NODENAME=n1", "RDMASTATD=" + lab.Unprivileged(t, "rdmastatd").Path,
			"RDMASTATD_BASELINES=" + dir + "/jobs", "RDMASTATD_SCONTROL=" + scontrol, "RDMASTATD_BOOT_SECONDS=0",
			"RDMASTATD_REPORTS=" + dir + "/reports",
		}, env...), deploy+"slurm/rdmastatd-"+hook)
		update, _ := os.ReadFile(dir + "/update")
		_ = os.Remove(dir + "/update")
		if got := string(update); wantReason == "" && got != "" ||
			wantReason != "" && !strings.HasPrefix(got, `update|NodeName=n1|State=DRAIN|Reason="`+wantReason) {
			t.Errorf("the %s ran scontrol %q, want the reason %q", hook, got, wantReason)
		}
	}
	setNode := func(state, reason string) {
		if reason != "" {
			reason = "   Reason=" + reason + " [root@2026-01-01T00:00:00]\n"
		}
		lab.WriteFile(t, dir+"/node", "NodeName=n1\n   State="+state+" ThreadsPerCore=1\n"+reason)
	}

	run("prolog", 0, "^HEALTHY: 1 port", "")
	wantExit(t, 0, "^HEALTHY: 1 port", "check", "--since="+dir+"/jobs/7.json")
	run("epilog", 0, "^HEALTHY: 1 port", "")

	// An event outlasts a controller that is out of reach.
	p.Add("link_downed", 1)
	run("healthcheck", 1, "could not drain", "")
	setNode("IDLE", "")
	run("prolog", 1, "", "FAULTY: mlx5_0/1: link flap")
	run("healthcheck", 0, "^HEALTHY", "")

	faulty := "RDMASTATD=" + awkwardCheck(t)
	run("healthcheck", 0, "^$", "", faulty, "RDMASTATD_BOOT_SECONDS=1000000")
	for _, c := range []struct{ state, present, want string }{
		{"MIXED", "", awkwardVerdict + `"|`},
		{"DOWN+NOT_RESPONDING", "Not responding", awkwardVerdict + `"|`},
		{"IDLE", "watch: DRAIN [a@b]", `watch: DRAIN [a@b]"|`},
		{"MIXED+DRAIN", "new fan", ""},
		{"IDLE+FAIL", "new fan", ""},
		{"DOWN", "new fan", ""},
	} {
		setNode(c.state, c.present)
		run("healthcheck", 1, "^FAULTY", c.want, faulty)
	}

	setNode("IDLE", "")
	run("prolog", 0, "exited 127", "", "RDMASTATD=/missing")
	syslog.Await("rdmastatd-prolog: no verdict, since /missing exited 127")
	run("epilog", 0, "exited 1: broken", "", "RDMASTATD="+hookScript(t, "echo broken; exit 1"))
}

func TestSlurmKeepsReports(t *testing.T) {
	p := onePort(t)
	dir := lab.TempDir(t)
	baselines, reports := dir+"/jobs/", dir+"/reports/n1/"
	product := lab.Unprivileged(t, "rdmastatd").Path
	run := func(hook, job string, want int, pattern string, env ...string) {
		t.Helper()
		wantHook(t, want, pattern, append([]string{
			"SLURM_JOB_ID=" + job, "SLURMD_NODENAME=n1", "RDMASTATD=" + product, "RDMASTATD_SCONTROL=/bin/true",
			"RDMASTATD_BASELINES=" + baselines, "RDMASTATD_REPORTS=" + dir + "/reports",
			"RDMASTATD_MAX_REPORTS=2", "RDMASTATD_REPORT_SECONDS=120",
		}, env...), deploy+"slurm/rdmastatd-"+hook)
	}
	wantReports := func(want string) {
		t.Helper()
		if got := strings.Join(strings.Fields(lab.Run(t, "ls", reports)), " "); got != want {
			t.Errorf("the reports are %q, want %q", got, want)
		}
	}

	// Baselines that no epilog removed give way, oldest first.
	lab.Run(t, "sh", "-ec", "mkdir "+baselines+"; cd "+baselines+"; touch -d @1 9999.json; seq -f %g.json 1001 1999 | xargs touch -d @2")
	run("prolog", "9", 0, "^HEALTHY")
	if left, _ := filepath.Glob(baselines + "[0-9]*.json"); len(left) != 1000 || slices.Contains(left, baselines+"9999.json") {
		t.Errorf("%d baselines are left, want 1000 without the oldest", len(left))
	}

	// A job that ends in a fault has a report too.
	p.Add("link_downed", 1)
	run("epilog", "9", 1, "^FAULTY")
	if report := lab.ReadFile(t, reports+"9.txt"); !strings.Contains(report, "link_downed rose by 1") {
		t.Errorf("the report is:\n%s", report)
	}

	// endJob runs an epilog that must pass, with shell commands in place of the report.
	endJob := func(job, report, pattern string, env ...string) {
		t.Helper()
		lab.WriteFile(t, baselines+job+".json", "")
		program := hookScript(t, `[ $1 = report ] || exit 0; `+report)
		run("epilog", job, 0, pattern, append(env, "RDMASTATD="+program)...)
		if _, err := os.Stat(baselines + job + ".json"); err == nil {
			t.Errorf("job %s's baseline is left", job)
		}
	}
	const silent = `^\s*$`
	lab.Run(t, "touch", "-d", "@1", reports+"9.txt", reports+"notes.txt")
	endJob("10", "echo first", silent)
	endJob("11", "seq 20000", silent)
	wantReports("10.txt 11.txt notes.txt")
	if size := strings.TrimSpace(lab.Run(t, "stat", "-c%s", reports+"11.txt")); size != "65536" {
		t.Errorf("a long report takes %s bytes", size)
	}
	endJob("11", "echo requeued", silent)
	if report := lab.ReadFile(t, reports+"11.txt"); report != "requeued" {
		t.Errorf("the report of a second run is %q", report)
	}

	const lost = "job 12 has no report.*"
	endJob("12", "echo broken >&2; exit 1", lost+"broken")
	endJob("12", "sleep 1000", lost+"exit code 137", "RDMASTATD_REPORT_SECONDS=1")
	endJob("12", "echo text", lost+"Not a directory", "RDMASTATD_REPORTS="+reports+"notes.txt")
	endJob("12", "echo text", lost+"not a count", "RDMASTATD_MAX_REPORTS=many")
	endJob("12", "echo text", silent, "RDMASTATD_MAX_REPORTS=0")
	wantReports("10.txt 11.txt notes.txt")

	lab.Run(t, "mount", "-t", "tmpfs", "-o", "size=4k", "full", reports)
	t.Cleanup(func() { lab.Run(t, "umount", reports) })
	lab.WriteFile(t, reports+"notes.txt", "This takes the only page.")
	endJob("12", "echo text", lost+"No space left")
	wantReports("notes.txt")
}

// NHC is not packaged, so this plays its part: it reads the line, and its die
// evaluates the message as NHC's does.
const nhcDriver = `
	PATH=/usr/bin:/bin ONLINE_NODE='echo online'
	log() { :; }
	syslog() { echo "syslog: $*"; }
	syslog_flush() { :; }
	die() { shift; eval "printf 'offline: %s\n'" "'$*'"; exit 1; }
	set -f
	while read line; do [[ $line == '#'* ]] || check=${line#*||}; done <"$0"
	eval $check && $ONLINE_NODE`

func TestNHCCheck(t *testing.T) {
	p := onePort(t)
	run := func(want int, pattern, program string) {
		t.Helper()
		wantHook(t, want, pattern, []string{"RDMASTATD=" + program}, "/bin/bash", "-c", nhcDriver, deploy+"nhc/rdmastatd.conf")
	}
	const installed, baseline = "/usr/share/rdmastatd/rdmastatd.nhc", "/run/rdmastatd-nhc.json"
	product := lab.Unprivileged(t, "rdmastatd").Path
	t.Cleanup(func() { lab.Run(t, "rm", "-f", installed, baseline, "/run/rdmastatd-nhc.faulty") })

	lab.Run(t, "rm", "-f", installed)
	run(0, "syslog: rdmastatd.nhc is missing.*\nonline\n$", product)
	lab.Run(t, "install", "-D", deploy+"nhc/rdmastatd.nhc", installed)
	run(0, "^syslog: .*exited 127.*\nonline\n$", "/missing")
	run(0, "^online\n$", product)

	p.Add("link_downed", 1)
	for range 2 {
		run(1, "^offline: FAULTY: mlx5_0/1: link flap.*\n$", product)
	}
	run(0, "^syslog: .*exited 127.*\n$", "/missing") // and so it stays offline
	lab.Must(t, os.Remove(baseline))
	run(0, "^online\n$", product)

	run(1, "^offline: "+regexp.QuoteMeta(strings.ReplaceAll(awkwardVerdict, "'", ""))+"\n$", awkwardCheck(t))
}

func TestNodeProblemDetectorRule(t *testing.T) {
	p := onePort(t)
	var monitor struct {
		Rules []struct {
			Path string
			Args []string
		}
	}
	config := lab.ReadFile(t, deploy+"node-problem-detector/rdma-monitor.json")
	run := func(want int, pattern, program string) {
		t.Helper()
		lab.Must(t, json.Unmarshal([]byte(strings.Replace(config, "/usr/bin/rdmastatd", program, 1)), &monitor))
		wantHook(t, want, pattern, nil, append([]string{monitor.Rules[0].Path}, monitor.Rules[0].Args...)...)
	}
	product := lab.Unprivileged(t, "rdmastatd").Path
	t.Cleanup(func() { lab.Run(t, "rm", "-rf", "/run/rdmastatd-npd") })

	run(0, "^HEALTHY: 1 port.*\n$", product)
	p.Add("link_downed", 1)
	for range 2 {
		run(1, "^FAULTY: mlx5_0/1: link flap.*\n$", product)
	}
	run(127, "UNKNOWN: /missing exited 127\n$", "/missing")
	run(1, "^"+regexp.QuoteMeta(awkwardVerdict)+"\n$", awkwardCheck(t))
}
