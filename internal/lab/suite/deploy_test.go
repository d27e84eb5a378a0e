//go:build lab

package suite

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/rdmastatd/rdmastatd/internal/lab"
)

const deploy = "../../../deploy/"

// The schedulers' hooks run as root, with no PATH.
func TestSchedulerHooks(t *testing.T) {
	lab.Run(t, "install", lab.Unprivileged(t, "rdmastatd").Path, "/usr/bin/rdmastatd")
	_, nhc, _ := strings.Cut(lab.ReadFile(t, deploy+"nhc/rdmastatd.conf"), "check_cmd_status -t 5 -r 0 ")
	var detector struct {
		Rules []struct {
			Path string
			Args []string
		}
	}
	lab.Must(t, json.Unmarshal([]byte(lab.ReadFile(t, deploy+"node-problem-detector/rdma-monitor.json")), &detector))
	npd := append([]string{detector.Rules[0].Path}, detector.Rules[0].Args...)

	for name, hooks := range map[string][2][]string{
		"Slurm":                 {{deploy + "slurm/rdmastatd-prolog"}, {deploy + "slurm/rdmastatd-epilog"}},
		"NHC":                   {strings.Fields(nhc), strings.Fields(nhc)},
		"node-problem-detector": {npd, npd},
	} {
		p := onePort(t)
		run := func(hook []string, want int, text string) {
			t.Helper()
			cmd := exec.Command(hook[0], hook[1:]...)
			cmd.Env = []string{"SLURM_JOB_ID=7", "PATH="}
			if out, code := lab.Output(t, cmd); code != want || !strings.HasPrefix(out, text) {
				t.Errorf("%s: %s exited %d, want %d and %q:\n%s", name, hook[0], code, want, text, out)
			}
		}
		run(hooks[0], 0, "HEALTHY: 1 port")
		p.Add(seqErr, 3)
		run(hooks[1], 0, "HEALTHY: warning: mlx5_0/1: packet_seq_err rose by 3")
		run(hooks[0], 0, "HEALTHY: 1 port")
		p.Add("link_downed", 1)
		run(hooks[1], 1, "FAULTY: mlx5_0/1: link flap")
	}
	if left, _ := os.ReadDir("/run/rdmastatd-jobs"); len(left) > 0 {
		t.Errorf("the epilog left %v", left)
	}
}
