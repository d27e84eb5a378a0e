apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: rdmastatd
  labels: {app.kubernetes.io/name: rdmastatd}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: rdmastatd}
  podMetricsEndpoints:
    - port: metrics
      interval: 15s
      relabelings:
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: instance}
