package owner

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestClassify(t *testing.T) {
	const uid = "0b1c2d3e-1111-2222-3333-444455556666"
	id, outer := strings.Repeat("ab", 32), strings.Repeat("cd", 32)
	fill := strings.NewReplacer("U_ID", strings.ReplaceAll(uid, "-", "_"), "UID", uid, "OUTER", outer, "CID", id).Replace
	for cgroups, want := range map[string]string{
		"1:name=systemd:/system.slice/slurmd.service\n9:memory:/slurm/uid_5/job_17/step_0/task_0\n0::/user.slice": "slurm 17",
		"6:freezer:/slurm_node7/uid_5/job_18":                                                 "slurm 18",
		"0::/system.slice/slurmstepd.scope/job_19/step_batch/user/task_0":                     "slurm 19",
		"0::/hpc.slice/hpc-slurm.slice/n1_slurmstepd.scope/sEKNKTV3WPV500/step_1+2/user/task": "slurm sEKNKTV3WPV500",
		"0::/kubepods/podUID/CID/system.slice/slurmstepd.scope/job_20/step_0":                 "slurm 20",
		"0::/system.slice/slurmstepd.scope/system":                                            "unit slurmstepd.scope",
		"0::/system.slice/batch.service/job_21":                                               "unit batch.service",
		"0::/kubepods/burstable/podUID/CID":                                                   "pod UID",
		"0::/kubepods.slice/kubepods-besteffort-podU_ID.slice/crio-CID.scope":                 "pod UID",
		"3:cpu:/kubepods-besteffort-podU_ID.slice:cri-containerd:CID":                         "pod UID",
		"0::/docker/OUTER/kubepods/besteffort/podUID/CID":                                     "pod UID",
		"0::/../../podUID/CID":                                                                "pod UID",
		"0::/../crio-CID.scope":                                                               "container CID",
		"0::/docker/OUTER/docker/CID":                                                         "container CID",
		"0::/user.slice/user-1.slice/user@1.service/user.slice/libpod-CID.scope/container":    "container CID",
		"0::/system.slice/nvidia-mps.service\n":                                               "unit nvidia-mps.service",
		"0::/user.slice/user-1000.slice/user@1000.service/app.slice/run-r1.scope":             "unit run-r1.scope",
		"1:name=systemd:/system.slice/pbs.service\n4:cpuset:/pbs_jobs.service/jobid/31.head":  "pbs 31.head",
		"4:memory:/pbspro.service/jobid/32[5].head.example.org":                               "pbs 32[5].head.example.org",
		"4:memory:/pbs_jobs.service/jobid/33.head.orphan":                                     "pbs 33.head",
		"4:memory:/pbs_jobs.service/jobid/34.head/CID":                                        "pbs 34.head",
		"4:memory:/pbs_jobs.service/jobid":                                                    "unit pbs_jobs.service",
		"0::/":                                                                                " ",
		"":                                                                                    " ",
	} {
		if kind, name, _ := classify(fill(cgroups)); string(kind)+" "+name != fill(want) {
			t.Errorf("%q is %s %s, want %s", cgroups, kind, name, want)
		}
	}
}

func TestResolve(t *testing.T) {
	root := t.TempDir()
	for path, content := range map[string]string{
		"8/stat":   "8 (a) b (c) S" + strings.Repeat(" 0", 18) + " 500 0\n",
		"8/status": "Name:\tUid: 1\nTgid:\t7\nUid:\t1234\t0\t0\t0\n",
		"8/cgroup": "0::/\n",
		"6/stat":   "6 (a) R 0 0 0 0 0 4" + strings.Repeat(" 0", 12) + " 500 0\n",
		"6/cgroup": "4:memory:/\n",
		"7/comm":   "train\xff\n",
	} {
		path = filepath.Join(root, path)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	resolved, earlier := Thread{Owner{Process, `train\xff`, "1234"}, 500, "0::/\n"}, Owner{Kind: Slurm, Name: "1"}
	unmoved, elsewhere := Thread{earlier, 500, resolved.cgroups}, Thread{earlier, 500, "0::/job\n"}
	for name, c := range map[string]struct {
		id          uint32
		seen        Ticks
		known, want Thread
		err         error
	}{
		"new":                       {id: 8, seen: 500, want: resolved},
		"known":                     {id: 8, seen: 600, known: unmoved, want: unmoved},
		"moved":                     {id: 8, seen: 600, known: elsewhere, want: resolved},
		"exiting":                   {id: 6, seen: 600, known: elsewhere, want: elsewhere},
		"its id was another's":      {id: 8, seen: 600, known: Thread{earlier, 100, resolved.cgroups}, want: resolved},
		"started after it was seen": {id: 8, seen: 499, err: fs.ErrNotExist},
		"gone":                      {id: math.MaxInt32, seen: 600, err: fs.ErrNotExist},
		"alive but not shown":       {id: 1, seen: 600, err: ErrHidden},
	} {
		if got, err := Proc(root).Resolve(c.id, c.seen, c.known); got != c.want || !errors.Is(err, c.err) {
			t.Errorf("%s: %v and %v", name, got, err)
		}
	}
}
