# kubectl patch daemonset rdmastatd --patch-file owners.patch.yaml
spec:
  template:
    spec:
      # The kernel names only the threads of the reader's PID namespace.
      hostPID: true
      containers:
        - name: rdmastatd
          args:
            - --state.dir=/run/rdmastatd
            - --collector.owners
