apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: rdmastatd
  labels: {app.kubernetes.io/name: rdmastatd}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: rdmastatd}
  updateStrategy:
    rollingUpdate: {maxUnavailable: 10%}
  template:
    metadata:
      labels: {app.kubernetes.io/name: rdmastatd}
    spec:
      # A port's files and interface show only in the host's network namespace.
      hostNetwork: true
      automountServiceAccountToken: false
      nodeSelector: {kubernetes.io/os: linux}
      tolerations:
        - operator: Exists
      terminationGracePeriodSeconds: 5
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        runAsGroup: 65534
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: rdmastatd
          # Build deploy/Containerfile, push it to your registry, and name it here.
          image: localhost/rdmastatd:0.2.0
          args:
            - --state.dir=/run/rdmastatd
          ports:
            - {name: metrics, containerPort: 9879}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 30
            timeoutSeconds: 5
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: state, mountPath: /run/rdmastatd}
      volumes:
        - name: state
          emptyDir: {medium: Memory}
