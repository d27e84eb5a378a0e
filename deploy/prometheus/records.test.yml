# Cases of the recording rules, for promtool test rules.
rule_files: [rdmastatd.rules.yml]
group_eval_order: [rdmastatd.records, rdmastatd.alerts]
evaluation_interval: 1m
tests:
  - name: Each limit, on ports that have one counter and no traffic
    interval: 1m
    input_series:
      - {series: 'rdma_symbol_error_total{job="j",instance="n",device="damage",port="1"}', values: 0+3x20}
      - {series: 'rdma_symbol_error_total{job="j",instance="n",device="under-damage",port="1"}', values: 0+1.5x20}
      - {series: 'rdma_out_of_buffer_total{job="j",instance="n",device="loss",port="1"}', values: 0+66x20}
      - {series: 'rdma_out_of_buffer_total{job="j",instance="n",device="under-loss",port="1"}', values: 0+54x20}
      - {series: 'rdma_local_ack_timeout_err_total{job="j",instance="n",device="timeouts",port="1"}', values: 0+9x20}
      - {series: 'rdma_local_ack_timeout_err_total{job="j",instance="n",device="under-timeouts",port="1"}', values: 0+3x20}
      - {series: 'rdma_pcie_outbound_stalled_seconds_total{job="j",instance="n",device="stalls",port="1",op="rd"}', values: 0+9x20}
      - {series: 'rdma_pcie_outbound_stalled_seconds_total{job="j",instance="n",device="under-stalls",port="1",op="rd"}', values: 0+3x20}
      - {series: 'rdma_rp_cnp_handled_total{job="j",instance="n",device="marks",port="1"}', values: 0+66000x20}
      - {series: 'rdma_rp_cnp_handled_total{job="j",instance="n",device="under-marks",port="1"}', values: 0+54000x20}
      - {series: 'rdma_port_xmit_wait_total{job="j",instance="n",device="waits",port="1"}', values: 0+66000000x20}
      - {series: 'rdma_port_xmit_wait_total{job="j",instance="n",device="under-waits",port="1"}', values: 0+54000000x20}
      - {series: 'rdma_roce_pfc_pause_duration_total{job="j",instance="n",device="rx",port="1",direction="rx",priority="3",netdev="e"}', values: 0+3600000x20}
      - {series: 'rdma_roce_pfc_pause_duration_total{job="j",instance="n",device="under-rx",port="1",direction="rx",priority="3",netdev="e"}', values: 0+2400000x20}
      - {series: 'rdma_netdev_global_pause_duration_total{job="j",instance="n",device="tx",port="1",direction="tx",netdev="e"}', values: 0+3600000x20}
      - {series: 'rdma_netdev_global_pause_duration_total{job="j",instance="n",device="under-tx",port="1",direction="tx",netdev="e"}', values: 0+2400000x20}
      - {series: 'rdma_link_downed_total{job="j",instance="n",device="once",port="1"}', values: 0x7 1x12}
      - {series: 'rdma_link_downed_total{job="j",instance="n",device="long-ago",port="1"}', values: 0 1x19}
    promql_expr_test:
      - expr: 'sum by (device, cause) (port_cause:rdma_likely)'
        eval_time: 10m
        exp_samples:
          - {labels: '{device="damage",cause="cable"}', value: 1}
          - {labels: '{device="loss",cause="application"}', value: 1}
          - {labels: '{device="timeouts",cause="peer"}', value: 1}
          - {labels: '{device="stalls",cause="host"}', value: 1}
          - {labels: '{device="marks",cause="fabric"}', value: 1}
          - {labels: '{device="waits",cause="fabric"}', value: 1}
          - {labels: '{device="rx",cause="fabric"}', value: 1}
          - {labels: '{device="tx",cause="host"}', value: 1}
          - {labels: '{device="once",cause="cable"}', value: 1}

  - name: A busy port is allowed more
    interval: 1m
    input_series:
      - {series: 'rdma_packet_seq_err_total{job="j",instance="n",device="loss",port="1"}', values: 0+660x20}
      - {series: 'rdma_port_xmit_packets_total{job="j",instance="n",device="loss",port="1"}', values: 0+600000000x20}
      - {series: 'rdma_packet_seq_err_total{job="j",instance="n",device="under-loss",port="1"}', values: 0+540x20}
      - {series: 'rdma_port_rcv_packets_total{job="j",instance="n",device="under-loss",port="1"}', values: 0+600000000x20}
      - {series: 'rdma_np_cnp_sent_total{job="j",instance="n",device="marks",port="1"}', values: 0+6600000x20}
      - {series: 'rdma_port_xmit_packets_total{job="j",instance="n",device="marks",port="1"}', values: 0+600000000x20}
      - {series: 'rdma_np_cnp_sent_total{job="j",instance="n",device="under-marks",port="1"}', values: 0+5400000x20}
      - {series: 'rdma_port_rcv_packets_total{job="j",instance="n",device="under-marks",port="1"}', values: 0+600000000x20}
      - {series: 'rdma_port_xmit_wait_total{job="j",instance="n",device="waits",port="1"}', values: 0+660000000x20}
      - {series: 'rdma_port_xmit_packets_total{job="j",instance="n",device="waits",port="1"}', values: 0+600000000x20}
      - {series: 'rdma_port_xmit_wait_total{job="j",instance="n",device="under-waits",port="1"}', values: 0+540000000x20}
      - {series: 'rdma_port_rcv_packets_total{job="j",instance="n",device="under-waits",port="1"}', values: 0+600000000x20}
      - {series: 'rdma_packet_seq_err_total{job="j",instance="n",device="under-bytes",port="1"}', values: 0+540x20}
      - {series: 'rdma_port_rcv_bytes_total{job="j",instance="n",device="under-bytes",port="1"}', values: 0+2457600000000x20}
    promql_expr_test:
      - expr: 'sum by (device, cause) (port_cause:rdma_likely)'
        eval_time: 10m
        exp_samples:
          - {labels: '{device="loss",cause="fabric"}', value: 1}
          - {labels: '{device="marks",cause="fabric"}', value: 1}
          - {labels: '{device="waits",cause="fabric"}', value: 1}

  - name: Marks and waits are no cause on a full link
    interval: 1m
    input_series:
      - {series: 'rdma_port_rate_bytes_per_second{job="j",instance="n",device="full-out",port="1"}', values: 50000000000x20}
      - {series: 'rdma_port_xmit_bytes_total{job="j",instance="n",device="full-out",port="1"}', values: 0+2760000000000x20}
      - {series: 'rdma_port_xmit_wait_total{job="j",instance="n",device="full-out",port="1"}', values: 0+6000000000x20}
      - {series: 'rdma_port_rate_bytes_per_second{job="j",instance="n",device="full-in",port="1"}', values: 50000000000x20}
      - {series: 'rdma_port_rcv_bytes_total{job="j",instance="n",device="full-in",port="1"}', values: 0+2760000000000x20}
      - {series: 'rdma_np_cnp_sent_total{job="j",instance="n",device="full-in",port="1"}', values: 0+60000000x20}
      - {series: 'rdma_port_rate_bytes_per_second{job="j",instance="n",device="nearly",port="1"}', values: 50000000000x20}
      - {series: 'rdma_port_xmit_bytes_total{job="j",instance="n",device="nearly",port="1"}', values: 0+2640000000000x20}
      - {series: 'rdma_port_xmit_wait_total{job="j",instance="n",device="nearly",port="1"}', values: 0+6000000000x20}
      - {series: 'rdma_port_rate_bytes_per_second{job="j",instance="n",device="full-lossy",port="1"}', values: 50000000000x20}
      - {series: 'rdma_port_xmit_bytes_total{job="j",instance="n",device="full-lossy",port="1"}', values: 0+2760000000000x20}
      - {series: 'rdma_packet_seq_err_total{job="j",instance="n",device="full-lossy",port="1"}', values: 0+6000x20}
    promql_expr_test:
      - expr: 'sum by (device, cause) (port_cause:rdma_likely)'
        eval_time: 10m
        exp_samples:
          - {labels: '{device="nearly",cause="fabric"}', value: 1}
          - {labels: '{device="full-lossy",cause="fabric"}', value: 1}

  - name: An earlier cause explains the signs of a later one
    interval: 1m
    input_series:
      - {series: 'rdma_phy_rx_crc_errors_total{job="j",instance="n",device="a",port="1",netdev="e0"}', values: 0+600x20}
      - {series: 'rdma_phy_rx_crc_errors_total{job="j",instance="n",device="a",port="1",netdev="e1"}', values: 0+600x20}
      - {series: 'rdma_out_of_sequence_total{job="j",instance="n",device="a",port="1"}', values: 0+600x20}
      - {series: 'rdma_local_ack_timeout_err_total{job="j",instance="n",device="a",port="1"}', values: 0+600x20}
      - {series: 'rdma_netdev_rx_discards_phy_total{job="j",instance="n",device="b",port="1",netdev="e"}', values: 0+600x20}
      - {series: 'rdma_np_cnp_sent_total{job="j",instance="n",device="b",port="1"}', values: 0+600000x20}
      - {series: 'rdma_packet_seq_err_total{job="j",instance="n",device="c",port="1"}', values: 0+600x20}
      - {series: 'rdma_local_ack_timeout_err_total{job="j",instance="n",device="c",port="1"}', values: 0+600x20}
      # A cable explains neither of these.
      - {series: 'rdma_symbol_error_total{job="j",instance="n",device="d",port="1"}', values: 0+600x20}
      - {series: 'rdma_rp_cnp_handled_total{job="j",instance="n",device="d",port="1"}', values: 0+600000x20}
      - {series: 'rdma_rnr_nak_retry_err_total{job="j",instance="n",device="d",port="1"}', values: 0+600x20}
    promql_expr_test:
      - expr: 'sum by (device, cause) (port_cause:rdma_likely)'
        eval_time: 10m
        exp_samples:
          - {labels: '{device="a",cause="cable"}', value: 1}
          - {labels: '{device="b",cause="host"}', value: 1}
          - {labels: '{device="c",cause="fabric"}', value: 1}
          - {labels: '{device="d",cause="cable"}', value: 1}
          - {labels: '{device="d",cause="fabric"}', value: 1}
          - {labels: '{device="d",cause="peer"}', value: 1}

  - name: Faults are causes, and warnings are not
    interval: 1m
    input_series:
      - {series: 'rdma_finding{job="j",instance="n",device="a",port="1",rule="port-slower",severity="fault"}', values: 1x20}
      - {series: 'rdma_packet_seq_err_total{job="j",instance="n",device="a",port="1"}', values: 0+600x20}
      - {series: 'rdma_finding{job="j",instance="n",device="b",rule="pcie",severity="fault"}', values: 1x20}
      - {series: 'rdma_finding{job="j",instance="n",device="b",rule="temperature",severity="fault"}', values: 1x20}
      - {series: 'rdma_port_role{job="j",instance="n",device="b",port="1",role="uplink"}', values: 1x20}
      - {series: 'rdma_port_role{job="j",instance="n",device="b",port="2",role="representor"}', values: 1x20}
      - {series: 'rdma_finding{job="j",instance="n",device="q",rule="pcie",severity="warning"}', values: 1x20}
      - {series: 'rdma_port_role{job="j",instance="n",device="q",port="1",role="uplink"}', values: 1x20}
      - {series: 'rdma_finding{job="j",instance="n",device="q",port="1",rule="port-down",severity="warning"}', values: 1x20}
    promql_expr_test:
      - expr: 'sum by (device, cause) (port_cause:rdma_likely)'
        eval_time: 10m
        exp_samples:
          - {labels: '{device="a",cause="cable"}', value: 1}
          - {labels: '{device="b",cause="host"}', value: 1}

  - name: A port belongs to its only holder
    interval: 1m
    input_series:
      # Two users of one job are one holder.
      - {series: 'rdma_owner_info{job="j",instance="n",device="alone",owner_kind="slurm",owner="1",uid="0"}', values: 1x20}
      - {series: 'rdma_owner_info{job="j",instance="n",device="alone",owner_kind="slurm",owner="1",uid="1000"}', values: 1x20}
      - {series: 'rdma_owner_info{job="j",instance="n",device="shared",owner_kind="slurm",owner="1"}', values: 1x20}
      - {series: 'rdma_owner_info{job="j",instance="n",device="shared",owner_kind="slurm",owner="2"}', values: 1x20}
      - {series: 'rdma_owner_info{job="j",instance="n",device="hidden",owner_kind="unknown",owner="unknown"}', values: 1x20}
      - {series: 'rdma_port_xmit_bytes_total{job="j",instance="n",device="alone",port="1"}', values: 0+6000x20}
      - {series: 'rdma_symbol_error_total{job="j",instance="n",device="alone",port="1"}', values: 0+600x20}
      - {series: 'rdma_port_xmit_bytes_total{job="j",instance="n",device="shared",port="1"}', values: 0+6000x20}
      - {series: 'rdma_symbol_error_total{job="j",instance="n",device="shared",port="1"}', values: 0+600x20}
      - {series: 'rdma_port_xmit_bytes_total{job="j",instance="n",device="hidden",port="1"}', values: 0+6000x20}
      - {series: 'rdma_symbol_error_total{job="j",instance="n",device="hidden",port="1"}', values: 0+600x20}
      - {series: 'rdma_port_rcv_bytes_total{job="j",instance="n",device="alone",port="1"}', values: 0+12000x20}
      - {series: 'rdma_roce_pfc_pause_duration_total{job="j",instance="n",device="alone",port="1",direction="rx",priority="3"}', values: 0+600000x20}
    promql_expr_test:
      - expr: 'sum by (device, owner) (owner_port:rdma_xmit_bytes:rate5m)'
        eval_time: 10m
        exp_samples:
          - {labels: '{device="alone",owner="1"}', value: 100}
      - expr: 'sum by (device, owner) (owner_port:rdma_rcv_bytes:rate5m)'
        eval_time: 10m
        exp_samples:
          - {labels: '{device="alone",owner="1"}', value: 200}
      - expr: 'sum by (device, owner) (owner_port_direction:rdma_paused:ratio_rate5m)'
        eval_time: 10m
        exp_samples:
          - {labels: '{device="alone",owner="1"}', value: 0.01}
      - expr: 'sum by (device, owner) (owner_port_sign:rdma_events:rate5m)'
        eval_time: 10m
        exp_samples:
          - {labels: '{device="alone",owner="1"}', value: 10}
      - expr: 'sum by (device, owner) (owner_port_sign:rdma_evidence)'
        eval_time: 10m
        exp_samples:
          - {labels: '{device="alone",owner="1"}', value: 1}
      - expr: 'sum by (device, owner) (owner_port_cause:rdma_likely)'
        eval_time: 10m
        exp_samples:
          - {labels: '{device="alone",owner="1"}', value: 1}

  - name: A job gets the flap that killed it, and the next job does not
    interval: 1m
    input_series:
      - {series: 'rdma_owner_info{job="j",instance="n",device="a",owner_kind="slurm",owner="killed"}', values: 1x7 stale}
      - {series: 'rdma_link_downed_total{job="j",instance="n",device="a",port="1"}', values: 0x7 1x12}
      - {series: 'rdma_owner_info{job="j",instance="n",device="b",owner_kind="slurm",owner="earlier"}', values: 1x7 stale}
      - {series: 'rdma_owner_info{job="j",instance="n",device="b",owner_kind="slurm",owner="next"}', values: _x8 1x12}
      - {series: 'rdma_link_downed_total{job="j",instance="n",device="b",port="1"}', values: 0x6 1x13}
    promql_expr_test:
      - expr: 'group by (owner) (last_over_time(owner_port_cause:rdma_likely[20m]))'
        eval_time: 20m
        exp_samples:
          - {labels: '{owner="killed"}', value: 1}
          - {labels: '{owner="earlier"}', value: 1}

  - name: A pod gets its name
    interval: 1m
    input_series:
      - {series: 'rdma_owner_info{job="j",instance="n",device="a",owner_kind="pod",owner="u1",uid="0"}', values: 1x20}
      - {series: 'rdma_owner_info{job="j",instance="n",device="b",owner_kind="pod",owner="u2",uid="0"}', values: 1x20}
      # The exporter has a pod too, which is replaced.
      - {series: 'rdma_link_downed_total{job="j",instance="n",device="a",port="1",namespace="monitoring",pod="old"}', values: 0+1x7 stale}
      - {series: 'rdma_link_downed_total{job="j",instance="n",device="a",port="1",namespace="monitoring",pod="new"}', values: _x8 8+1x12}
      - {series: 'rdma_port_xmit_bytes_total{job="j",instance="n",device="a",port="1",namespace="monitoring",pod="old"}', values: 0+1x7 stale}
      - {series: 'rdma_port_xmit_bytes_total{job="j",instance="n",device="a",port="1",namespace="monitoring",pod="new"}', values: _x8 8+1x12}
      - {series: 'rdma_port_xmit_bytes_total{job="j",instance="n",device="b",port="1",namespace="monitoring",pod="new"}', values: 0+60x20}
      # kube-state-metrics runs twice, and does not know u2.
      - {series: 'kube_pod_info{job="ksm",instance="k1",uid="u1",namespace="ml",pod="train-0"}', values: 1x20}
      - {series: 'kube_pod_info{job="ksm",instance="k2",uid="u1",namespace="ml",pod="train-0"}', values: 1x20}
    promql_expr_test:
      - expr: 'count by (owner, namespace, pod) (owner_port:rdma_xmit_bytes:rate5m)'
        eval_time: 10m
        exp_samples:
          - {labels: '{owner="u1",namespace="ml",pod="train-0"}', value: 1}
          - {labels: '{owner="u2"}', value: 1}
      - expr: 'count by (owner, namespace, pod) (owner_port_cause:rdma_likely)'
        eval_time: 10m
        exp_samples:
          - {labels: '{owner="u1",namespace="ml",pod="train-0"}', value: 1}

  - name: An owner's series counts from 0, once
    interval: 1m
    input_series:
      - {series: 'rdma_collector_success{job="j",instance="n",device="d",collector="owners"}', values: 1x80}
      - {series: 'rdma_owner_packet_seq_err_total{job="j",instance="n",device="d",port="1",owner_kind="slurm",owner="new"}', values: _x10 100 110x20 stale}
      - {series: 'rdma_owner_out_of_buffer_total{job="j",instance="n",device="d",port="1",owner_kind="slurm",owner="new"}', values: _x10 7x20 stale}
      - {series: 'rdma_owner_packet_seq_err_total{job="j",instance="n",device="d",port="1",owner_kind="slurm",owner="one-scrape"}', values: _x10 100 stale}
      - {series: 'rdma_owner_packet_seq_err_total{job="j",instance="n",device="d",port="1",owner_kind="slurm",owner="missed"}', values: _x10 100x5 stale 100x20}
      - {series: 'rdma_owner_packet_seq_err_total{job="j",instance="n",device="d",port="1",owner_kind="slurm",owner="long-gap"}', values: _x10 100x5 stale _x15 130x20}
      - {series: 'rdma_owner_packet_seq_err_total{job="j",instance="n",device="d",port="1",owner_kind="slurm",owner="lowered"}', values: _x10 100x9 stale 60x20}
      - {series: 'rdma_owner_packet_seq_err_total{job="j",instance="n",device="d",port="1",owner_kind="slurm",owner="moved",pod="old"}', values: _x10 100x9 stale}
      - {series: 'rdma_owner_packet_seq_err_total{job="j",instance="n",device="d",port="1",owner_kind="slurm",owner="moved",pod="new"}', values: _x20 100x20}
      # What these counted before Prometheus could see them has no time.
      - {series: 'rdma_collector_success{job="j",instance="n",device="first",collector="owners"}', values: _x10 1x70}
      - {series: 'rdma_owner_packet_seq_err_total{job="j",instance="n",device="first",port="1",owner_kind="slurm",owner="first-scrape"}', values: _x10 100x20 105x20}
      - {series: 'rdma_collector_success{job="j",instance="n",device="outage",collector="owners"}', values: 1x15 stale _x45 1x18}
      - {series: 'rdma_owner_packet_seq_err_total{job="j",instance="n",device="outage",port="1",owner_kind="slurm",owner="outage"}', values: _x10 100x5 stale _x45 100x18}
    promql_expr_test:
      # Each rise is in five evaluations.
      - expr: 'sum by (owner, counter) (sum_over_time(owner_port_counter:rdma_qp:increase5m[80m])) / 5'
        eval_time: 80m
        exp_samples:
          - {labels: '{owner="new",counter="packet_seq_err"}', value: 110}
          - {labels: '{owner="new",counter="out_of_buffer"}', value: 7}
          - {labels: '{owner="one-scrape",counter="packet_seq_err"}', value: 100}
          - {labels: '{owner="missed",counter="packet_seq_err"}', value: 100}
          - {labels: '{owner="long-gap",counter="packet_seq_err"}', value: 130}
          - {labels: '{owner="lowered",counter="packet_seq_err"}', value: 100}
          - {labels: '{owner="moved",counter="packet_seq_err"}', value: 100}
          - {labels: '{owner="first-scrape",counter="packet_seq_err"}', value: 5}
          - {labels: '{owner="outage",counter="packet_seq_err"}', value: 100}
