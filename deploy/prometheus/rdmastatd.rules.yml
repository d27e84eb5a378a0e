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

      # The rest of this group serves the dashboard, and docs/dashboard.md describes it.
      # It is one group so that counters and their owners are taken at the same moment.
      # Joins keep no target label but job and instance, because others, such as the
      # name of the exporter's pod, can change within a window.

      # ---- Likely causes, as in rdmastatd report. docs/report.md has the reasons.

      # A sign is a counter that points to a cause once it passes its limit, unless the
      # port has a cause in explained_by. Each has its own rule, so that a counter that
      # a port lacks hides no other. Only a counter that rose has a series.
      - record: port_sign:rdma_events:rate5m
        expr: rate(rdma_link_downed_total[5m]) > 0
        labels: {sign: link_downed, cause: cable, limit: once}
      - record: port_sign:rdma_events:rate5m
        expr: rate(rdma_phy_link_down_events_total[5m]) > 0
        labels: {sign: link_down_events_phy, cause: cable, limit: once}
      - record: port_sign:rdma_events:rate5m
        expr: rate(rdma_link_error_recovery_total[5m]) > 0
        labels: {sign: link_error_recovery, cause: cable, limit: once}
      - record: port_sign:rdma_events:rate5m
        expr: rate(rdma_local_link_integrity_errors_total[5m]) > 0
        labels: {sign: local_link_integrity_errors, cause: cable, limit: once}
      - record: port_sign:rdma_events:rate5m
        expr: rate(rdma_symbol_error_total[5m]) > 0
        labels: {sign: symbol_error, cause: cable, limit: damage}
      - record: port_sign:rdma_events:rate5m
        expr: rate(rdma_port_rcv_errors_total[5m]) > 0
        labels: {sign: port_rcv_errors, cause: cable, limit: damage}
      - record: port_sign:rdma_events:rate5m
        expr: rate(rdma_phy_rx_crc_errors_total[5m]) > 0
        labels: {sign: rx_crc_errors_phy, cause: cable, limit: damage}
      - record: port_sign:rdma_events:rate5m
        expr: rate(rdma_phy_rx_pcs_symbol_err_total[5m]) > 0
        labels: {sign: rx_pcs_symbol_err_phy, cause: cable, limit: damage}
      - record: port_sign:rdma_events:rate5m
        expr: rate(rdma_phy_rx_symbol_err_total[5m]) > 0
        labels: {sign: rx_symbol_err_phy, cause: cable, limit: damage}

      - record: port_sign:rdma_events:rate5m
        expr: rate(rdma_netdev_pause_storm_events_total[5m]) > 0
        labels: {sign: tx_pause_storm_events, cause: host, limit: once}
      - record: port_sign:rdma_events:rate5m
        expr: rate(rdma_excessive_buffer_overrun_errors_total[5m]) > 0
        labels: {sign: excessive_buffer_overrun_errors, cause: host, limit: once}
      - record: port_sign:rdma_events:rate5m
        expr: rate(rdma_netdev_rx_discards_phy_total[5m]) > 0
        labels: {sign: rx_discards_phy, cause: host, limit: loss}
      - record: port_sign:rdma_events:rate5m
        expr: rate(rdma_netdev_prio_buf_discard_total[5m]) > 0
        labels: {sign: rx_prio_buf_discard, cause: host, limit: loss}
      - record: port_sign:rdma_events:rate5m
        expr: rate(rdma_netdev_prio_cong_discard_total[5m]) > 0
        labels: {sign: rx_prio_cong_discard, cause: host, limit: loss}
      - record: port_sign:rdma_events:rate5m
        expr: rate(rdma_pcie_outbound_buffer_overflow_total[5m]) > 0
        labels: {sign: outbound_pci_buffer_overflow, cause: host, limit: loss}
      - record: port_sign:rdma_events:rate5m
        expr: rate(rdma_pcie_outbound_stalled_seconds_total[5m]) > 0
        labels: {sign: outbound_pci_stalled_events, cause: host, limit: stalls}
      - record: port_sign:rdma_events:rate5m
        expr: rate(rdma_netdev_prio_ecn_marked_total[5m]) > 0
        labels: {sign: rx_prio_marked, cause: host, limit: marks}

      - record: port_sign:rdma_events:rate5m
        expr: rate(rdma_rp_cnp_handled_total[5m]) > 0
        labels: {sign: rp_cnp_handled, cause: fabric, limit: marks}
      - record: port_sign:rdma_events:rate5m
        expr: rate(rdma_np_ecn_marked_roce_packets_total[5m]) > 0
        labels: {sign: np_ecn_marked_roce_packets, cause: fabric, limit: marks, explained_by: host}
      - record: port_sign:rdma_events:rate5m
        expr: rate(rdma_np_cnp_sent_total[5m]) > 0
        labels: {sign: np_cnp_sent, cause: fabric, limit: marks, explained_by: host}
      - record: port_sign:rdma_events:rate5m
        expr: rate(rdma_port_xmit_wait_total[5m]) > 0
        labels: {sign: port_xmit_wait, cause: fabric, limit: waits, explained_by: cable}
      - record: port_sign:rdma_events:rate5m
        expr: rate(rdma_packet_seq_err_total[5m]) > 0
        labels: {sign: packet_seq_err, cause: fabric, limit: loss, explained_by: cable host}
      - record: port_sign:rdma_events:rate5m
        expr: rate(rdma_out_of_sequence_total[5m]) > 0
        labels: {sign: out_of_sequence, cause: fabric, limit: loss, explained_by: cable host}
      - record: port_sign:rdma_events:rate5m
        expr: rate(rdma_implied_nak_seq_err_total[5m]) > 0
        labels: {sign: implied_nak_seq_err, cause: fabric, limit: loss, explained_by: cable host}
      - record: port_sign:rdma_events:rate5m
        expr: rate(rdma_roce_adp_retrans_total[5m]) > 0
        labels: {sign: roce_adp_retrans, cause: fabric, limit: loss, explained_by: cable host}
      - record: port_sign:rdma_events:rate5m
        expr: rate(rdma_port_xmit_discards_total[5m]) > 0
        labels: {sign: port_xmit_discards, cause: fabric, limit: loss, explained_by: cable}
      - record: port_sign:rdma_events:rate5m
        expr: rate(rdma_netdev_tx_discards_phy_total[5m]) > 0
        labels: {sign: tx_discards_phy, cause: fabric, limit: loss, explained_by: cable}
      - record: port_sign:rdma_events:rate5m
        expr: rate(rdma_rx_icrc_encapsulated_total[5m]) > 0
        labels: {sign: rx_icrc_encapsulated, cause: fabric, limit: damage, explained_by: cable}
      - record: port_sign:rdma_events:rate5m
        expr: rate(rdma_port_rcv_remote_physical_errors_total[5m]) > 0
        labels: {sign: port_rcv_remote_physical_errors, cause: fabric, limit: damage, explained_by: cable}

      - record: port_sign:rdma_events:rate5m
        expr: rate(rdma_local_ack_timeout_err_total[5m]) > 0
        labels: {sign: local_ack_timeout_err, cause: peer, limit: timeouts, explained_by: cable host fabric}
      - record: port_sign:rdma_events:rate5m
        expr: rate(rdma_req_transport_retries_exceeded_total[5m]) > 0
        labels: {sign: req_transport_retries_exceeded, cause: peer, limit: once, explained_by: cable host fabric}
      - record: port_sign:rdma_events:rate5m
        expr: rate(rdma_rnr_nak_retry_err_total[5m]) > 0
        labels: {sign: rnr_nak_retry_err, cause: peer, limit: loss}
      - record: port_sign:rdma_events:rate5m
        expr: rate(rdma_req_rnr_retries_exceeded_total[5m]) > 0
        labels: {sign: req_rnr_retries_exceeded, cause: peer, limit: once}

      - record: port_sign:rdma_events:rate5m
        expr: rate(rdma_out_of_buffer_total[5m]) > 0
        labels: {sign: out_of_buffer, cause: application, limit: loss}
      - record: port_sign:rdma_events:rate5m
        expr: rate(rdma_req_remote_access_errors_total[5m]) > 0
        labels: {sign: req_remote_access_errors, cause: application, limit: once}
      - record: port_sign:rdma_events:rate5m
        expr: rate(rdma_req_remote_invalid_request_total[5m]) > 0
        labels: {sign: req_remote_invalid_request, cause: application, limit: once}
      - record: port_sign:rdma_events:rate5m
        expr: rate(rdma_resp_remote_access_errors_total[5m]) > 0
        labels: {sign: resp_remote_access_errors, cause: application, limit: once}
      - record: port_sign:rdma_events:rate5m
        expr: rate(rdma_resp_local_length_error_total[5m]) > 0
        labels: {sign: resp_local_length_error, cause: application, limit: once}

      # The packets of the busier direction. None is over 4096 bytes, so the bytes give
      # a lower bound where packets are not exported.
      - record: port:rdma_packets:rate5m
        expr: |
          max by (job, instance, device, port) (
            label_replace(rate(rdma_port_xmit_packets_total[5m]), "from", "xmit_packets", "", "")
            or label_replace(rate(rdma_port_rcv_packets_total[5m]), "from", "rcv_packets", "", "")
            or label_replace(port:rdma_xmit_bytes:rate5m / 4096, "from", "xmit_bytes", "", "")
            or label_replace(port:rdma_rcv_bytes:rate5m / 4096, "from", "rcv_bytes", "", "")
          )

      # Marks and waits are how a full link is shared, so they do not count on one. The
      # exceptions use "unless", so that they do nothing where the traffic is unknown.
      - record: port_sign:rdma_over_limit
        expr: |
          group by (job, instance, device, port, cause, sign, explained_by) (
            (
              port_sign:rdma_events:rate5m{limit="once"}
              or port_sign:rdma_events:rate5m{limit="damage"} >= 120 / 3600
              or port_sign:rdma_events:rate5m{limit="loss"} >= 1
              or port_sign:rdma_events:rate5m{limit="timeouts"} >= 0.1
              or port_sign:rdma_events:rate5m{limit="stalls"} >= 0.1
              or port_sign:rdma_events:rate5m{limit="marks"} >= 1000
              or port_sign:rdma_events:rate5m{limit="waits"} >= 1e6
            )
            unless port_sign:rdma_events:rate5m{limit="loss"} < on (job, instance, device, port) group_left 1e-6 * port:rdma_packets:rate5m
            unless port_sign:rdma_events:rate5m{limit="marks"} < on (job, instance, device, port) group_left 0.01 * port:rdma_packets:rate5m
            unless port_sign:rdma_events:rate5m{limit="waits"} < on (job, instance, device, port) group_left 1 * port:rdma_packets:rate5m
            unless (
              port_sign:rdma_events:rate5m{limit=~"marks|waits"} and on (job, instance, device, port) (
                port:rdma_xmit_bytes:rate5m >= 0.9 * rdma_port_rate_bytes_per_second
                or port:rdma_rcv_bytes:rate5m >= 0.9 * rdma_port_rate_bytes_per_second
              )
            )
          )
      - record: port_sign:rdma_over_limit
        expr: group by (job, instance, device, port) (port_direction:rdma_paused:ratio_rate5m{direction="rx"} >= 0.05)
        labels: {sign: rx_pause, cause: fabric}
      - record: port_sign:rdma_over_limit
        expr: group by (job, instance, device, port) (port_direction:rdma_paused:ratio_rate5m{direction="tx"} >= 0.05)
        labels: {sign: tx_pause, cause: host}
      - record: port_sign:rdma_over_limit
        expr: |
          group by (job, instance, device, port, sign) (
            label_replace(rdma_finding{rule=~"port-down|port-slower|bond-member-down", severity="fault"}, "sign", "$1", "rule", "(.*)")
          )
        labels: {cause: cable}
      # A fault of the card holds back each of its uplinks.
      - record: port_sign:rdma_over_limit
        expr: |
          group by (job, instance, device, port) (
            port:rdma_uplink and on (job, instance, device) rdma_finding{rule=~"pcie|temperature|firmware", severity="fault"}
          )
        labels: {sign: adapter_fault, cause: host}

      - record: port_sign:rdma_evidence
        expr: |
          group without (explained_by) (
            port_sign:rdma_over_limit
            unless (port_sign:rdma_over_limit{explained_by=~".*cable.*"} and on (job, instance, device, port) port_sign:rdma_over_limit{cause="cable"})
            unless (port_sign:rdma_over_limit{explained_by=~".*host.*"} and on (job, instance, device, port) port_sign:rdma_over_limit{cause="host"})
            unless (port_sign:rdma_over_limit{explained_by=~".*fabric.*"} and on (job, instance, device, port) port_sign:rdma_over_limit{cause="fabric"})
          )
      - record: port_cause:rdma_likely
        expr: group without (sign) (port_sign:rdma_evidence)

      # ---- Owners.

      # A holder counts for as long as the rates look back. So a job gets the error that
      # killed it, and the next job does not.
      - record: owner_device:rdma_holder
        expr: |
          group by (job, instance, device, owner_kind, owner) (last_over_time(rdma_owner_info{owner_kind="pod"}[5m]))
            * on (owner) group_left (namespace, pod) topk by (owner) (1,
              group by (owner, namespace, pod) (label_replace(last_over_time(kube_pod_info[5m]), "owner", "$1", "uid", "(.*)"))
            )
          or on (job, instance, device, owner_kind, owner)
          group by (job, instance, device, owner_kind, owner) (last_over_time(rdma_owner_info[5m]))
      # "unknown" and "other" may each stand for several owners.
      - record: owner_device:rdma_sole_holder
        expr: |
          owner_device:rdma_holder{owner_kind!~"unknown|other"}
          and on (job, instance, device) count by (job, instance, device) (owner_device:rdma_holder) == 1
      - record: owner_port:rdma_xmit_bytes:rate5m
        expr: |
          sum by (job, instance, device, port) (port:rdma_xmit_bytes:rate5m)
          * on (job, instance, device) group_left (owner_kind, owner, namespace, pod) owner_device:rdma_sole_holder
      - record: owner_port:rdma_rcv_bytes:rate5m
        expr: |
          sum by (job, instance, device, port) (port:rdma_rcv_bytes:rate5m)
          * on (job, instance, device) group_left (owner_kind, owner, namespace, pod) owner_device:rdma_sole_holder
      - record: owner_port_direction:rdma_paused:ratio_rate5m
        expr: |
          max by (job, instance, device, port, direction) (port_direction:rdma_paused:ratio_rate5m)
          * on (job, instance, device) group_left (owner_kind, owner, namespace, pod) owner_device:rdma_sole_holder
      - record: owner_port_sign:rdma_events:rate5m
        expr: |
          sum by (job, instance, device, port, sign) (port_sign:rdma_events:rate5m)
          * on (job, instance, device) group_left (owner_kind, owner, namespace, pod) owner_device:rdma_sole_holder
      - record: owner_port_sign:rdma_evidence
        expr: |
          port_sign:rdma_evidence
          * on (job, instance, device) group_left (owner_kind, owner, namespace, pod) owner_device:rdma_sole_holder
      - record: owner_port_cause:rdma_likely
        expr: |
          port_cause:rdma_likely
          * on (job, instance, device) group_left (owner_kind, owner, namespace, pod) owner_device:rdma_sole_holder

      # The rise of each rdma_owner_NAME_total. increase() would miss a series' first
      # value, and count it all again if a restart of the exporter lowered it. A series
      # is new if the half hour before the window has none of it, although the owners
      # were being read. last_over_time is the one such function that keeps the name.
      - record: owner_port_counter:rdma_qp:increase5m
        expr: |
          clamp_min(
            max by (job, instance, device, port, owner_kind, owner, counter, name) (
              label_replace(last_over_time({__name__=~"rdma_owner_.+_total"}[5m]), "counter", "$1", "__name__", "rdma_owner_(.+)_total")
            )
            - max by (job, instance, device, port, owner_kind, owner, counter, name) (
              label_replace(last_over_time({__name__=~"rdma_owner_.+_total"}[30m] offset 5m), "counter", "$1", "__name__", "rdma_owner_(.+)_total")
            ), 0)
          or (
            max by (job, instance, device, port, owner_kind, owner, counter, name) (
              label_replace(last_over_time({__name__=~"rdma_owner_.+_total"}[5m]), "counter", "$1", "__name__", "rdma_owner_(.+)_total")
            )
            and on (job, instance, device) max_over_time(rdma_collector_success{collector="owners"}[30m] offset 5m) == 1
          )

      # ---- The fleet.

      # A port that was never active may have no cable on purpose. It counts if its
      # namesakes on most nodes are active, or if its node has no other.
      - record: port:rdma_down
        expr: |
          group by (job, instance, device, port) (
            rdma_finding{rule=~"port-down|bond-member-down|device-gone"}
            or (
              rdma_port_state != 4
              and on (job, instance, device, port) rdma_port_role{role="uplink"}
              and on (job, device, port) avg by (job, device, port) (rdma_port_state == bool 4) > 0.5
            )
            or (
              rdma_port_state != 4
              and on (job, instance, device, port) rdma_port_role{role="uplink"}
              and on (job, instance) rdma_finding{rule="all-ports-down"}
            )
          )

      # An InfiniBand counter that is stuck at its maximum no longer rises, but had errors.
      - record: port_sign:rdma_link_errors
        expr: |
          group by (job, instance, device, port, sign) (
            port_sign:rdma_evidence{cause="cable", sign!~"link_down.*|port-down|port-slower|bond-member-down"}
            or label_replace(
              rdma_counter_saturated{counter=~"symbol_error|port_rcv_errors|link_error_recovery|local_link_integrity_errors"} == 1,
              "sign", "$1 is saturated", "counter", "(.*)")
          )
          and on (job, instance, device, port) port:rdma_uplink

      # Each setting of a card that has an uplink, with its value as a label.
      - record: device_setting:rdma_info
        expr: |
          group by (job, instance, device, port, setting, value) (
            label_replace(label_replace(rdma_device_info, "value", "$1", "firmware", "(.*)"), "setting", "firmware", "", "")
            or label_replace(count_values without () ("value", rdma_pcie_link_width), "setting", "PCIe lanes", "", "")
            or label_replace(count_values without () ("value", rdma_pcie_link_transfers_per_second / 1e9), "setting", "PCIe GT/s", "", "")
            or label_replace(
              count_values without () ("value", rdma_port_mtu_bytes and on (job, instance, device, port) rdma_port_role{role="uplink"}),
              "setting", "MTU", "", "")
          )
          * on (job, instance, device) group_left (board_id) topk by (job, instance, device) (1, rdma_device_info)
          and on (job, instance, device) rdma_port_role{role="uplink"}
      # A card is compared with those of the same name and model, since a node's storage
      # and compute ports may well differ. A value is usual if over half of them have it.
      - record: device_setting:rdma_unusual
        expr: |
          device_setting:rdma_info
          unless on (job, device, port, board_id, setting, value) (
            count without (instance) (device_setting:rdma_info)
            > ignoring (value) group_left count without (instance, value) (device_setting:rdma_info) / 2
          )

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
