// Package kubernetes tests the manifests. It is a module of its own to keep the
// Kubernetes API out of the program's.
package kubernetes

import (
	"os"
	"slices"
	"testing"

	monitoring "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	apps "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/json"
	"sigs.k8s.io/yaml"
)

// decode is as strict as the API server: it minds unknown fields, repeats and case.
func decode[T any](t *testing.T, path string) (object T) {
	data, err := os.ReadFile(path)
	if err == nil {
		data, err = yaml.YAMLToJSONStrict(data)
	}
	if err != nil {
		t.Fatal(err)
	}
	if problems, err := json.UnmarshalStrict(data, &object); err != nil || problems != nil {
		t.Fatalf("%s: %v %v", path, err, problems)
	}
	return object
}

func TestManifests(t *testing.T) {
	set := decode[apps.DaemonSet](t, "daemonset.yaml")
	owners := decode[apps.DaemonSet](t, "owners.patch.yaml").Spec.Template.Spec
	monitor := decode[monitoring.PodMonitor](t, "podmonitor.yaml")
	pod, podLabels := set.Spec.Template.Spec, labels.Set(set.Spec.Template.Labels)
	container := pod.Containers[0]
	security := container.SecurityContext

	for promise, holds := range map[string]bool{
		"the DaemonSet selects its pods":  labels.SelectorFromSet(set.Spec.Selector.MatchLabels).Matches(podLabels),
		"the PodMonitor selects them":     labels.SelectorFromSet(monitor.Spec.Selector.MatchLabels).Matches(podLabels),
		"it scrapes their port":           *monitor.Spec.PodMetricsEndpoints[0].Port == container.Ports[0].Name,
		"they have the host's network":    pod.HostNetwork,
		"they have its PIDs only to name": !pod.HostPID && owners.HostPID && owners.Containers[0].Name == container.Name,
		"the patch keeps the arguments":   slices.Equal(owners.Containers[0].Args, append(container.Args, "--collector.owners")),
		"the state has a volume":          slices.Contains(container.Args, "--state.dir="+container.VolumeMounts[0].MountPath),
		"they have no privilege": *pod.SecurityContext.RunAsNonRoot && security.Privileged == nil && !*security.AllowPrivilegeEscalation &&
			security.Capabilities.Drop[0] == "ALL" && security.Capabilities.Add == nil,
	} {
		if !holds {
			t.Errorf("not so: %s", promise)
		}
	}
}
