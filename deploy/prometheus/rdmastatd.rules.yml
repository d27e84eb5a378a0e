# docs/runbook.md has an entry for each alert, with the reason for its threshold,
# and rdmastatd.test.yml has its cases. A critical alert is meant to page.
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
      # The ports that are judged. It looks back as far as the alerts do, so that
      # they outlast a restart of the exporter or a reset of the card.
      - record: port:rdma_uplink
        expr: max without (role) (max_over_time(rdma_port_role{role="uplink"}[30m]))

  - name: rdmastatd.alerts
    rules:
      # ---- States that the node has judged, by its roles and expectations.
      # Looking back 3 minutes bridges a restart of the exporter, and waiting 5
      # means that the state itself has lasted 2.

      # The first part names a bond's dead member.
      - alert: RDMAPortDown
        expr: |
          max by (job, instance, device, port, rule) (max_over_time(rdma_finding{rule="bond-member-down", severity="fault"}[3m]))
            * on (job, instance, device, port) group_right (rule) (last_over_time(rdma_bond_member_up[3m]) == 0)
          or on (job, instance, device, port, rule)
          max_over_time(rdma_finding{rule=~"port-down|all-ports-down|bond-member-down", severity="fault"}[3m])
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ $labels.instance }}{{ with $labels.device }} {{ . }}{{ end }}{{ with $labels.port }}/{{ . }}{{ end }}{{ with $labels.netdev }} ({{ . }}){{ end }}:
            {{ if eq $labels.rule "all-ports-down" }}every uplink{{ else if eq $labels.rule "bond-member-down" }}a member of the bond{{ else }}the link{{ end }} is down
          runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmaportdown

      - alert: RDMAPortSlower
        expr: max_over_time(rdma_finding{rule="port-slower", severity="fault"}[3m])
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.instance }} {{ $labels.device }}/{{ $labels.port }}: the link is slower than it was'
          runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmaportslower

      - alert: RDMADeviceLost
        expr: max_over_time(rdma_finding{rule="device-gone", severity="fault"}[3m])
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.instance }}{{ with $labels.device }} {{ . }}{{ end }}{{ with $labels.port }}/{{ . }}{{ end }}: the device is gone'
          runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmadevicelost

      - alert: RDMAExpectationUnmet
        expr: max_over_time(rdma_finding{rule="expectation", severity="fault"}[3m])
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ $labels.instance }}{{ with $labels.device }} {{ . }}{{ end }}{{ with $labels.port }}/{{ . }}{{ end }}:
            the node lacks a port that its configuration expects
          runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmaexpectationunmet

      - alert: RDMAAdapterFault
        expr: max_over_time(rdma_finding{rule=~"pcie|temperature|firmware", severity="fault"}[3m])
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ $labels.instance }}{{ with $labels.device }} {{ . }}{{ end }}{{ with $labels.port }}/{{ . }}{{ end }}:
            {{ if eq $labels.rule "pcie" }}the PCIe link cannot carry the line rate{{ else if eq $labels.rule "temperature" }}a sensor is at its critical temperature{{ else }}the firmware has failed and not recovered{{ end }}
          runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmaadapterfault

      # A node may have no device, and the other rules that are left out have their own alerts.
      - alert: RDMADegraded
        expr: |
          max without (severity) (
            max_over_time(rdma_finding{rule!~"no-device|unreadable|layout|saturated", severity!="fault"}[3m])
          )
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }}{{ with $labels.device }} {{ . }}{{ end }}{{ with $labels.port }}/{{ . }}{{ end }}:
            check reports {{ $labels.rule }}, short of a fault
          runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmadegraded

      # ---- Events that kill jobs.

      - alert: RDMAFirmwareCrashed
        expr: |
          increase(rdma_health_errors_total{reporter="fw_fatal"}[30m]) > 0
          and on (job, instance, device) port:rdma_uplink
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.instance }} {{ $labels.device }}: the firmware crashed, and every queue pair died'
          runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmafirmwarecrashed

      # Both counters can see one flap. The first names a bond's member.
      - alert: RDMALinkFlap
        expr: |
          (
            increase(rdma_phy_link_down_events_total[15m]) > 0
            or on (job, instance, device, port) increase(rdma_link_downed_total[15m]) > 0
          )
          and on (job, instance, device, port) port:rdma_uplink
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.instance }} {{ $labels.device }}/{{ $labels.port }}{{ with $labels.netdev }} ({{ . }}){{ end }}: the link went down'
          runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmalinkflap

      - alert: RDMARetriesExhausted
        expr: |
          increase(rdma_req_transport_retries_exceeded_total[15m]) > 0
          and on (job, instance, device, port) port:rdma_uplink
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.instance }} {{ $labels.device }}/{{ $labels.port }}: a queue pair failed for lack of an answer'
          runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmaretriesexhausted

      # For drivers without that counter: requests timed out, and a send failed that
      # was neither flushed nor rejected by the peer. Unlike increase, delta
      # extrapolates every series alike, so equal rises cancel. The wait outlasts a
      # read that fell between an error and its flush.
      - alert: RDMARetriesExhausted
        expr: |
          delta(rdma_req_cqe_error_total[15m]) - delta(rdma_req_cqe_flush_error_total[15m])
          - delta(rdma_req_remote_access_errors_total[15m]) - delta(rdma_req_remote_invalid_request_total[15m]) > 0.5
          and increase(rdma_local_ack_timeout_err_total[15m]) > 0
          and on (job, instance, device, port) port:rdma_uplink
          unless rdma_req_transport_retries_exceeded_total
        for: 2m
        labels: {severity: critical, evidence: indirect}
        annotations:
          summary: '{{ $labels.instance }} {{ $labels.device }}/{{ $labels.port }}: a queue pair failed, probably for lack of an answer'
          runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmaretriesexhausted

      # ---- The cable.

      # InfiniBand's counters stop at their maximum, which a bad link reaches in
      # seconds. One that is stuck there keeps the alert until it is cleared.
      - alert: RDMALinkErrors
        expr: |
          (
            label_replace(increase(rdma_phy_rx_crc_errors_total[15m]) > 100,
              "counter", "rx_crc_errors_phy", "", "")
            or label_replace(increase(rdma_phy_rx_pcs_symbol_err_total[15m]) > 100,
              "counter", "rx_pcs_symbol_err_phy", "", "")
            or label_replace(increase(rdma_phy_rx_symbol_err_total[15m]) > 100,
              "counter", "rx_symbol_err_phy", "", "")
            or label_replace(increase(rdma_symbol_error_total[15m]) > 100 or last_over_time(rdma_symbol_error_total[15m]) == 65535,
              "counter", "symbol_error", "", "")
            or label_replace(increase(rdma_port_rcv_errors_total[15m]) > 100 or last_over_time(rdma_port_rcv_errors_total[15m]) == 65535,
              "counter", "port_rcv_errors", "", "")
            or label_replace(increase(rdma_link_error_recovery_total[15m]) > 2.5 or last_over_time(rdma_link_error_recovery_total[15m]) == 255,
              "counter", "link_error_recovery", "", "")
            or label_replace(increase(rdma_local_link_integrity_errors_total[15m]) > 0 or last_over_time(rdma_local_link_integrity_errors_total[15m]) == 15,
              "counter", "local_link_integrity_errors", "", "")
          )
          and on (job, instance, device, port) port:rdma_uplink
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }} {{ $labels.device }}/{{ $labels.port }}{{ with $labels.netdev }} ({{ . }}){{ end }}:
            {{ $labels.counter }} points to the cable or its optics
          runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmalinkerrors

      # ---- The host.

      - alert: RDMASlowReceiver
        expr: |
          (
            label_replace(rate(rdma_netdev_rx_discards_phy_total[5m]) > 10,
              "counter", "rx_discards_phy", "", "")
            or label_replace(sum without (priority) (rate(rdma_netdev_prio_buf_discard_total[5m])) > 10,
              "counter", "rx_prio_buf_discard", "", "")
            or label_replace(max without (op) (rate(rdma_pcie_outbound_stalled_seconds_total[5m])) > 0.1,
              "counter", "outbound_pci_stalled_events", "", "")
            or label_replace(sum without (severity) (increase(rdma_netdev_pause_storm_events_total[30m])) > 0,
              "counter", "tx_pause_storm_events", "", "")
            or label_replace(increase(rdma_excessive_buffer_overrun_errors_total[30m]) > 0 or last_over_time(rdma_excessive_buffer_overrun_errors_total[15m]) == 15,
              "counter", "excessive_buffer_overrun_errors", "", "")
          )
          and on (job, instance, device, port) port:rdma_uplink
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }} {{ $labels.device }}/{{ $labels.port }}{{ with $labels.netdev }} ({{ . }}){{ end }}:
            {{ $labels.counter }} shows that the host cannot keep up with the link
          runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmaslowreceiver

      - alert: RDMAAdapterErrors
        expr: |
          (
            label_replace(sum without (severity) (increase(rdma_pcie_errors_total{severity!="correctable"}[30m])) > 0,
              "kind", "uncorrectable PCIe", "", "")
            or label_replace(sum without (severity) (rate(rdma_pcie_errors_total{severity="correctable"}[15m])) > 1,
              "kind", "correctable PCIe", "", "")
            or label_replace(sum without (reporter) (increase(rdma_health_errors_total{reporter!="fw_fatal"}[30m])) > 0,
              "kind", "firmware", "", "")
          )
          and on (job, instance, device) port:rdma_uplink
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} {{ $labels.device }}: the adapter has {{ $labels.kind }} errors'
          runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmaadaptererrors

      - alert: RDMACNPsIgnored
        expr: |
          increase(rdma_rp_cnp_ignored_total[15m]) > 0
          and on (job, instance, device, port) port:rdma_uplink
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} {{ $labels.device }}/{{ $labels.port }}: the adapter ignores requests to slow down'
          runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmacnpsignored

      # ---- The fabric or a peer.

      - alert: RDMAAckTimeouts
        expr: |
          rate(rdma_local_ack_timeout_err_total[5m]) > 1
          and on (job, instance, device, port) port:rdma_uplink
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }} {{ $labels.device }}/{{ $labels.port }}:
            the fabric or a peer leaves {{ $value | humanize }} requests a second unacknowledged
          runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmaacktimeouts

      - alert: RDMAICRCErrors
        expr: |
          increase(rdma_rx_icrc_encapsulated_total[15m]) > 0
          and on (job, instance, device, port) port:rdma_uplink
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} {{ $labels.device }}/{{ $labels.port }}: the cable or a switch corrupts packets'
          runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmaicrcerrors

      # Its peers are the uplinks that carry traffic, since idle ones lose nothing.
      - alert: RDMAPortFarFromPeers
        expr: |
          port:rdma_lost_packets:rate5m > 1
          and port:rdma_lost_packets:rate5m > on (job) group_left 10 * quantile by (job) (0.5,
            port:rdma_lost_packets:rate5m and port:rdma_xmit_bytes:rate5m > 1e6
            and on (job, instance, device, port) port:rdma_uplink
          )
          and on (job, instance, device, port) port:rdma_uplink
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }} {{ $labels.device }}/{{ $labels.port }}:
            its path loses over ten times as many packets as the median busy port
          runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmaportfarfrompeers

      - alert: RDMAPauseTime
        expr: |
          port_direction:rdma_paused:ratio_rate5m > 0.05
          and on (job, instance, device, port) port:rdma_uplink
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }} {{ $labels.device }}/{{ $labels.port }}{{ with $labels.netdev }} ({{ . }}){{ end }}:
            the {{ if eq $labels.direction "rx" }}fabric{{ else }}host{{ end }} pauses the link {{ $value | humanizePercentage }} of the time
          runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmapausetime

      - alert: RDMATransmitWait
        expr: |
          increase(rdma_port_xmit_wait_total[15m]) > 2^31
          and on (job, instance, device, port) port:rdma_uplink
        labels: {severity: info}
        annotations:
          summary: '{{ $labels.instance }} {{ $labels.device }}/{{ $labels.port }}: the fabric makes the port wait to send'
          runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmatransmitwait

      # ---- What keeps the other alerts from seeing.

      # The alert's own series remembers the target once its last answer is old.
      - alert: RDMAExporterDown
        expr: |
          up == 0 and on (job, instance)
          (max_over_time(rdmastatd_build_info[6h]) or max_over_time(ALERTS{alertname="RDMAExporterDown"}[1h]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }}: rdmastatd does not answer'
          runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmaexporterdown

      # Some functions always refuse some files, and some kernels cannot read a
      # switchdev uplink's hardware counters safely. Neither is a failure of the
      # device. A hung device has no role, so it is reported whatever it is.
      - alert: RDMACollectorFailing
        expr: |
          (
            rdma_collector_success == 0
            unless on (job, instance, device, collector)
            label_replace(rdma_port_file_refused{file!="hw_counters"}, "collector", "port", "", "")
            unless on (job, instance, device, collector)
            label_replace(rdma_port_file_refused{file="hw_counters"}, "collector", "hw", "", "")
            unless on (job, instance, device)
            (rdma_port_role unless on (job, instance, device) rdma_port_role{role="uplink"})
          )
          or (rdma_finding{rule="unreadable", severity="unknown"} unless on (job, instance, device) rdma_collector_success == 0)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }}{{ with $labels.device }} {{ . }}{{ end }}{{ with $labels.port }}/{{ . }}{{ end }}:
            {{ with $labels.collector }}the {{ . }} collector{{ else }}rdmastatd{{ end }} cannot read it
          runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmacollectorfailing

      # This harms the whole host, so a virtual function's layout counts too.
      - alert: RDMALayoutMismatch
        expr: rdma_layout_valid == 0 or on (job, instance, device) max without (rule, severity) (rdma_finding{rule="layout"})
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} {{ $labels.device }}/{{ $labels.port }}: a dynamic counter makes the kernel read out of bounds'
          runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmalayoutmismatch

      - alert: RDMATotalsHeld
        expr: |
          rdma_held_totals > 0
          and on (job, instance, device, port) port:rdma_uplink
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} {{ $labels.device }}/{{ $labels.port }}: totals lag, because the sums that the kernel gives cannot be used'
          runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmatotalsheld

      - alert: RDMACounterSaturated
        expr: |
          last_over_time(rdma_counter_saturated{counter!="port_xmit_wait"}[3m]) == 1
          and on (job, instance, device, port) port:rdma_uplink
        for: 15m
        labels: {severity: info}
        annotations:
          summary: '{{ $labels.instance }} {{ $labels.device }}/{{ $labels.port }}: {{ $labels.counter }} can count no further'
          runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmacountersaturated
