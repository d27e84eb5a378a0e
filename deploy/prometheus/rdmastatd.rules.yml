# Each alert has an entry in docs/runbook.md and cases in rdmastatd.test.yml.
groups:
  - name: rdmastatd.records
    rules:
      - record: port:rdma_xmit_bytes:rate5m
        expr: rate(rdma_port_xmit_bytes_total[5m])
      - record: port:rdma_rcv_bytes:rate5m
        expr: rate(rdma_port_rcv_bytes_total[5m])
      - record: port:rdma_active_rate_bytes_per_second
        expr: rdma_port_rate_bytes_per_second and rdma_port_state == 4
      - record: port:rdma_lost_packets:rate5m
        expr: rate(rdma_packet_seq_err_total[5m]) + rate(rdma_out_of_sequence_total[5m])
      - record: port_direction:rdma_paused:ratio_rate5m
        expr: |
          max without (priority) (
            rate(rdma_roce_pfc_pause_duration_total[5m]) or rate(rdma_netdev_global_pause_duration_total[5m])
          ) / 1e6

  - name: rdmastatd.alerts
    rules:
      - alert: RDMAExporterDown
        expr: up == 0 and on (job, instance) max_over_time(rdmastatd_build_info[6h])
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "rdmastatd on {{ $labels.instance }} does not answer"

      - alert: RDMALayoutMismatch
        expr: rdma_layout_valid == 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }}/{{ $labels.port }} has a dynamic counter that makes the kernel read out of bounds"

      # Some functions always refuse some files, which is no failure of the device.
      - alert: RDMACollectorFailing
        expr: |
          rdma_collector_success == 0
          unless on (job, instance, device, collector)
          label_replace(rdma_port_file_refused, "collector", "port", "", "")
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "the {{ $labels.collector }} collector cannot read {{ $labels.device }}"

      # By address, so that a rename is no loss. A hung device has no info, and
      # virtual functions come and go.
      - alert: RDMADeviceLost
        expr: |
          max by (job, instance, device, pci_addr) (max_over_time(rdma_device_info{pci_addr!=""}[6h]))
          unless on (job, instance, pci_addr) rdma_device_info
          unless on (job, instance, device) rdma_collector_success{collector="hw"} == 0
          unless on (job, instance, device) max_over_time(rdma_device_role{role="vf"}[6h])
          and on (job, instance) rdma_devices
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.device }} at {{ $labels.pci_addr }} is gone"

      - alert: RDMALinkFlap
        expr: |
          max by (job, instance, device, port) (
            increase(rdma_link_downed_total[15m]) or increase(rdma_phy_link_down_events_total[15m])
          ) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.device }}/{{ $labels.port }} lost its link"

      - alert: RDMAPortDown
        expr: rdma_port_state < 4 and max_over_time(rdma_port_state[6h]) >= 4
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.device }}/{{ $labels.port }} was active and is not"

      - alert: RDMAPortSlower
        expr: port:rdma_active_rate_bytes_per_second < max_over_time(port:rdma_active_rate_bytes_per_second[1d])
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.device }}/{{ $labels.port }} has a lower rate than in the last day"

      - alert: RDMARetriesExhausted
        expr: increase(rdma_req_transport_retries_exceeded_total[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "a queue pair on {{ $labels.device }}/{{ $labels.port }} failed for lack of an answer"

      # For drivers without that counter: requests timed out, and a send failed that
      # was neither flushed nor rejected by the peer. Unlike increase, delta
      # extrapolates every series alike, so equal rises cancel. The wait outlasts a
      # read that fell between an error and its flush.
      - alert: RDMARetriesExhausted
        expr: |
          delta(rdma_req_cqe_error_total[15m]) - delta(rdma_req_cqe_flush_error_total[15m])
          - delta(rdma_req_remote_access_errors_total[15m]) - delta(rdma_req_remote_invalid_request_total[15m]) > 0.5
          and increase(rdma_local_ack_timeout_err_total[15m]) > 0
          unless rdma_req_transport_retries_exceeded_total
        for: 2m
        labels: {severity: critical, evidence: indirect}
        annotations:
          summary: "a queue pair on {{ $labels.device }}/{{ $labels.port }} failed, probably for lack of an answer"

      - alert: RDMAICRCErrors
        expr: increase(rdma_rx_icrc_encapsulated_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }}/{{ $labels.port }} receives corrupt packets"

      - alert: RDMACNPsIgnored
        expr: increase(rdma_rp_cnp_ignored_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }}/{{ $labels.port }} ignores requests to slow down"

      - alert: RDMAPauseTime
        expr: port_direction:rdma_paused:ratio_rate5m > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }}/{{ $labels.port }} is paused {{ $value | humanizePercentage }} of the time ({{ $labels.direction }})"

      - alert: RDMACounterSaturated
        expr: rdma_counter_saturated{counter!="port_xmit_wait"} == 1
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.counter }} on {{ $labels.device }}/{{ $labels.port }} can count no further"

      # Its peers are the ports that carry traffic, since idle ones lose nothing.
      - alert: RDMAPortFarFromPeers
        expr: |
          port:rdma_lost_packets:rate5m > 1
          and port:rdma_lost_packets:rate5m > on (job) group_left
          10 * quantile by (job) (0.5, port:rdma_lost_packets:rate5m and port:rdma_xmit_bytes:rate5m > 1e6)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }}/{{ $labels.port }} loses over ten times as many packets as the median busy port"
