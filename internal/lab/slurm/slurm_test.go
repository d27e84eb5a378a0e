//go:build lab

// Package slurm runs the hooks under Debian's Slurm, on a cluster of one node.
// It needs the packages that make slurm-test unpacks.
package slurm

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rdmastatd/rdmastatd/internal/lab"
)

const (
	root      = "../../../"
	hooks     = "/usr/share/rdmastatd/"
	baselines = "/run/rdmastatd-jobs/"
	reports   = "/var/log/rdmastatd-jobs/node/"
	work      = "/run/slurm-test/"
	flap      = "FAULTY: mlx5_0/1: link flap"
	config    = "/etc/rdmastatd/config.yml"
	// A read that timed out on a busy host would give no verdict.
	patientConfig = "read.timeout: 50s\n"
)

// Nothing is authenticated, since the guest has no network. The timeouts are
// long so that a busy host fails nothing.
const slurmConf = `ClusterName=lab
SlurmctldHost=node(127.0.0.1)
AuthType=auth/none
CredType=cred/none
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
ProctrackType=proctrack/pgid
MailProg=/bin/true
StateSaveLocation=` + work + `state
SlurmdSpoolDir=` + work + `spool
MessageTimeout=100
BatchStartTimeout=300
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName=node NodeAddr=127.0.0.1
PartitionName=all Nodes=node Default=YES
Prolog=` + hooks + `rdmastatd-prolog
Epilog=` + hooks + `rdmastatd-epilog
HealthCheckProgram=` + work + `healthcheck
HealthCheckInterval=1
`

// Slurm's health check runs only when a test asks, so that each test decides
// which hook meets a fault.
const gatedHealthCheck = `#!/bin/sh
[ -e ` + work + `asked ] && /bin/mv ` + work + `asked ` + work + `running || exit 0
RDMASTATD_BOOT_SECONDS=0 ` + hooks + `rdmastatd-healthcheck
/bin/mv ` + work + `running ` + work + `checked
`

func startCluster(t *testing.T) {
	lab.Run(t, "sh", "-ec", `
		mkdir -p /etc/slurm /etc/rdmastatd `+hooks+` `+work+`
		chmod 1777 `+work+`
		install `+lab.Unprivileged(t, "rdmastatd").Path+` /usr/bin/
		install `+root+`deploy/slurm/rdmastatd-* `+hooks+`
		cd `+root+`build/slurm
		cp -an usr/lib/x86_64-linux-gnu /usr/lib/
		rm /usr/lib/x86_64-linux-gnu/slurm-wlm/mpi_pmix* # they log errors without libpmix
		cp -an lib/x86_64-linux-gnu /usr/lib/
		cp usr/bin/sbatch usr/bin/scontrol usr/bin/sinfo usr/bin/squeue /usr/bin/
		for daemon in slurmctld slurmd slurmstepd; do cp usr/sbin/$daemon-wlm /usr/sbin/$daemon; done
		echo node >/proc/sys/kernel/hostname
		echo '127.0.0.1 localhost node' >/etc/hosts`)
	// Slurm's getaddrinfo finds nothing on a host whose only address is 127.0.0.1.
	lab.Run(t, "ip", "address", "add", "127.0.0.2/8", "dev", "lo")
	lab.WriteFile(t, "/etc/slurm/slurm.conf", slurmConf)
	lab.WriteFile(t, "/etc/slurm/cgroup.conf", "CgroupPlugin=cgroup/v1\n") // v2 needs systemd
	lab.Must(t, os.WriteFile(work+"healthcheck", []byte(gatedHealthCheck), 0o755))

	lab.Background(t, exec.Command("/usr/sbin/slurmctld", "-D"))
	await(t, "slurmctld listens", func() bool { return lab.Accepts("127.0.0.1:6817") })
	lab.Background(t, exec.Command("/usr/sbin/slurmd", "-D"))
	await(t, "the node is idle", func() bool { return node(t) == "idle none" })
}

// await is lab.Eventually for conditions that cost a process each time.
func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !holds(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func ask(t *testing.T, command string, args ...string) string {
	t.Helper()
	return strings.TrimSpace(lab.Run(t, command, args...))
}

// node returns the node's state and reason.
func node(t *testing.T) string { return ask(t, "sinfo", "-h", "-o", "%T %E") }

// wantNode waits out the states that pass by themselves. A resumed node is
// marked "*" until it has answered a ping.
func wantNode(t *testing.T, want string) {
	t.Helper()
	var got string
	await(t, "the node has settled", func() bool {
		got = node(t)
		return strings.HasPrefix(got, "idle ") || strings.HasPrefix(got, "drained ")
	})
	if !strings.HasPrefix(got, want) {
		t.Fatalf("the node is %q, want %q", got, want)
	}
}

func update(t *testing.T, args ...string) {
	lab.Run(t, "scontrol", append([]string{"update", "NodeName=node"}, args...)...)
}

func healthCheck(t *testing.T) {
	lab.WriteFile(t, work+"asked", "")
	await(t, "the health check has run", func() bool { return os.Remove(work+"checked") == nil })
}

func submit(t *testing.T, script string) (id string) {
	return ask(t, "sbatch", "--parsable", fmt.Sprint("--uid=", lab.Nobody), fmt.Sprint("--gid=", lab.Nobody),
		"--chdir="+work, "--output=%j.out", "--wrap="+script)
}

// runJob runs a job as Nobody, calls meanwhile, and returns the job's output
// once its epilog has ended.
func runJob(t *testing.T, script string, meanwhile func()) string {
	t.Helper()
	id := submit(t, script+"; touch $SLURM_JOB_ID.began; until [ -e $SLURM_JOB_ID.end ]; do sleep 0.2; done")
	await(t, "the job has begun", func() bool { return lab.Exists(work + id + ".began") })
	meanwhile()
	lab.WriteFile(t, work+id+".end", "")
	await(t, "the job has ended", func() bool { return ask(t, "squeue", "-h") == "" })
	return lab.ReadFile(t, work+id+".out")
}

// The steps share a cluster, and each begins where the last one ended.
func TestSlurm(t *testing.T) {
	p := lab.Alike(t, 2, lab.Spec{})[0].Port(1)
	syslog := lab.Syslog(t)
	startCluster(t)
	step := func(name string, test func(t *testing.T)) {
		if !t.Run(name, test) {
			t.FailNow()
		}
	}

	step("a bad configuration is logged and drains nothing", func(t *testing.T) {
		lab.WriteFile(t, config, "no-such-key: 1\n")
		runJob(t, "true", func() {})
		wantNode(t, "idle none")
		for _, hook := range []string{"prolog", "epilog"} {
			syslog.Await("rdmastatd-" + hook + ": .*no-such-key")
		}
		lab.WriteFile(t, config, patientConfig)
	})

	step("a user sees a job's report during the job and after it", func(t *testing.T) {
		const evidence = "req_remote_access_errors rose by 3"
		p.Add("req_remote_access_errors", 100) // before the job, so in neither report
		id := submit(t, "touch began; until [ -e counted ]; do sleep 0.2; done; rdmastatd report --since="+baselines+"$SLURM_JOB_ID.json")
		await(t, "the job has begun", func() bool { return lab.Exists(work + "began") })
		p.Add("req_remote_access_errors", 3)
		lab.WriteFile(t, work+"counted", "")
		await(t, "the job has ended", func() bool { return ask(t, "squeue", "-h") == "" })
		if out := lab.ReadFile(t, work+id+".out"); !strings.Contains(out, evidence) {
			t.Errorf("the job printed:\n%s", out)
		}
		if out := runJob(t, "file="+reports+id+".txt; [ ! -w $file ] && cat $file", func() {}); !strings.Contains(out, evidence) {
			t.Errorf("a later job read:\n%s", out)
		}
		wantNode(t, "idle none")
	})

	step("a report that cannot be written is logged and drains nothing", func(t *testing.T) {
		lab.Run(t, "mount", "-t", "tmpfs", "-o", "ro", "read-only", reports)
		defer lab.Run(t, "umount", reports)
		runJob(t, "true", func() {})
		wantNode(t, "idle none")
		syslog.Await("rdmastatd-epilog: job .* has no report.*Read-only")
	})

	step("a job has a baseline, and a flap drains the node at its end", func(t *testing.T) {
		out := runJob(t, "file="+baselines+"$SLURM_JOB_ID.json; [ ! -w $file ] && rdmastatd check --since=$file",
			func() { p.Add("link_downed", 1) })
		if !strings.HasPrefix(out, "HEALTHY: 2 ports") {
			t.Errorf("the job printed %q", out)
		}
		if left, _ := filepath.Glob(baselines + "[0-9]*"); len(left) > 0 {
			t.Errorf("the epilog left %v", left)
		}
		wantNode(t, "drained "+flap)
		shown := "$ sinfo -h -o '%N %T %E'\n" + ask(t, "sinfo", "-h", "-o", "%N %T %E") + "\n"
		if !strings.Contains(lab.ReadFile(t, "../../../docs/schedulers.md"), shown) {
			t.Errorf("the guide does not show:\n%s", shown)
		}
	})

	step("the health check spares an administrator's reason, and drains while a port is down", func(t *testing.T) {
		const own = "new fan [ticket 7]"
		update(t, "State=DRAIN", "Reason="+own)
		p.SetDown(true)
		healthCheck(t)
		wantNode(t, "drained "+own)

		update(t, "State=RESUME")
		healthCheck(t)
		wantNode(t, "drained FAULTY: mlx5_0/1: ")

		// The steps after a repair.
		p.SetDown(false)
		lab.Must(t, os.Remove(baselines+"node.json"))
		update(t, "State=RESUME")
		healthCheck(t)
		wantNode(t, "idle none")
	})

	// This is last because slurmd reports a failed prolog in its own time, which
	// could drain the node again after a resume.
	step("a flap between jobs drains the node and holds the next job", func(t *testing.T) {
		p.Add("link_downed", 1)
		submit(t, "touch ran")
		await(t, "the job is held or done", func() bool {
			job := ask(t, "squeue", "-h", "-o", "%T %Q")
			return job == "PENDING 0" || job == ""
		})
		if lab.Exists(work + "ran") {
			t.Error("the job ran")
		}
		wantNode(t, "drained "+flap)
	})
}
