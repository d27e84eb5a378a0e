package owner

import (
	"regexp"
	"strings"
	"sync"
)

// A Kind is a sort of owner.
type Kind string

// The kinds, from the most telling to the least.
const (
	Slurm     Kind = "slurm"
	PBS       Kind = "pbs"
	Pod       Kind = "pod"
	Container Kind = "container"
	Unit      Kind = "unit"
	Process   Kind = "process"
)

type rule struct {
	kind Kind
	// pattern's first group is the name. A leading .* makes the innermost win.
	pattern *regexp.Regexp
}

// Jobs come first, because a scheduler can run inside a pod and a job can start
// containers.
var rules = sync.OnceValue(func() []rule {
	const job = `(?:job_(\d+)|(s[0-9A-HJKMNP-TV-Z]{13}))(?:/|$)`
	return []rule{
		{Slurm, regexp.MustCompile(`(?:/slurm[^/]*/uid_\d+|slurmstepd\.scope)/` + job)},
		// The service's name is a setting of PBS's hook, which adds .orphan to the
		// cgroup of a job that it no longer knows.
		{PBS, regexp.MustCompile(`\.service/jobid/(\d[^/]*?)(?:\.orphan)?(?:/|$)`)},
		{Pod, regexp.MustCompile(`^.*[/-]pod([0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12}|[0-9a-f]{32})(?:[/.]|$)`)},
		{Container, regexp.MustCompile(`^.*[/:-]([0-9a-f]{64})(?:\.scope)?(?:/|$)`)},
		{Unit, regexp.MustCompile(`^.*/([^/]+\.(?:service|scope))(?:/|$)`)},
	}
})

// classify finds the owner in the text of /proc/PID/cgroup. It tries every
// line, since under cgroup v1 only some controllers name the job.
func classify(cgroups string) (kind Kind, name string, ok bool) {
	for _, r := range rules() {
		for line := range strings.Lines(cgroups) {
			fields := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3)
			groups := r.pattern.FindStringSubmatch(fields[len(fields)-1])
			if groups == nil {
				continue
			}
			name = strings.Join(groups[1:], "")
			if r.kind == Pod {
				name = strings.ReplaceAll(name, "_", "-")
			}
			return r.kind, name, true
		}
	}
	return "", "", false
}
