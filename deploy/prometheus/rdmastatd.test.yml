# For promtool test rules. Device d has the fault; q is as near to it as is still healthy.
rule_files: [rdmastatd.rules.yml]
evaluation_interval: 1m
tests:
  - name: RDMAExporterDown
    interval: 1m
    input_series:
      - {series: 'up{job="j",instance="n"}', values: 1x5 0x20}
      - {series: 'rdmastatd_build_info{job="j",instance="n"}', values: 1x5 stale}
      - {series: 'up{job="j",instance="q"}', values: 0x25}
    alert_rule_test:
      - {alertname: RDMAExporterDown, eval_time: 4m, exp_alerts: []}
      - alertname: RDMAExporterDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: "j", instance: "n", severity: "warning"}
            exp_annotations: {summary: "rdmastatd on n does not answer"}

  - name: RDMALayoutMismatch
    interval: 1m
    input_series:
      - {series: 'rdma_layout_valid{job="j",instance="n",device="d",port="1"}', values: 1x5 0x5}
      - {series: 'rdma_layout_valid{job="j",instance="n",device="q",port="1"}', values: 1x10}
    alert_rule_test:
      - {alertname: RDMALayoutMismatch, eval_time: 4m, exp_alerts: []}
      - alertname: RDMALayoutMismatch
        eval_time: 8m
        exp_alerts:
          - exp_labels: {job: "j", instance: "n", device: "d", port: "1", severity: "warning"}
            exp_annotations: {summary: "d/1 has a dynamic counter that makes the kernel read out of bounds"}

  - name: RDMACollectorFailing
    interval: 1m
    input_series:
      - {series: 'rdma_collector_success{job="j",instance="n",device="d",collector="hw"}', values: 1 0 0 1 1 0x20}
      - {series: 'rdma_collector_success{job="j",instance="n",device="q",collector="port"}', values: 0x25}
      - {series: 'rdma_port_file_refused{job="j",instance="n",device="q",port="1",file="VL15_dropped"}', values: 1x25}
    alert_rule_test:
      - {alertname: RDMACollectorFailing, eval_time: 4m, exp_alerts: []}
      - alertname: RDMACollectorFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: "j", instance: "n", device: "d", severity: "warning", collector: "hw"}
            exp_annotations: {summary: "the hw collector cannot read d"}

  - name: RDMADeviceLost
    interval: 1m
    input_series:
      - {series: 'rdma_devices{job="j",instance="n"}', values: 4x5 2x20}
      - {series: 'rdma_device_info{job="j",instance="n",device="d",pci_addr="a"}', values: 1x5 stale}
      - {series: 'rdma_device_info{job="j",instance="n",device="q",pci_addr="b"}', values: 1x5 stale}
      - {series: 'rdma_device_info{job="j",instance="n",device="renamed",pci_addr="b"}', values: _x6 1x20}
      - {series: 'rdma_device_info{job="j",instance="n",device="hung",pci_addr="c"}', values: 1x5 stale}
      - {series: 'rdma_collector_success{job="j",instance="n",device="hung",collector="hw"}', values: 1x5 0x20}
      - {series: 'rdma_device_info{job="j",instance="n",device="vf",pci_addr="e"}', values: 1x5 stale}
      - {series: 'rdma_device_role{job="j",instance="n",device="vf",role="vf"}', values: 1x5 stale}
    alert_rule_test:
      - {alertname: RDMADeviceLost, eval_time: 4m, exp_alerts: []}
      - alertname: RDMADeviceLost
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: "j", instance: "n", device: "d", severity: "critical", pci_addr: "a"}
            exp_annotations: {summary: "d at a is gone"}

  - name: RDMALinkFlap
    interval: 1m
    input_series:
      - {series: 'rdma_link_downed_total{job="j",instance="n",device="d",port="1"}', values: 3x20}
      - {series: 'rdma_phy_link_down_events_total{job="j",instance="n",device="d",port="1",netdev="e"}', values: 3x5 4x14}
      - {series: 'rdma_link_downed_total{job="j",instance="n",device="q",port="1"}', values: 3x5 0x14}
    alert_rule_test:
      - {alertname: RDMALinkFlap, eval_time: 4m, exp_alerts: []}
      - alertname: RDMALinkFlap
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: "j", instance: "n", device: "d", port: "1", severity: "critical"}
            exp_annotations: {summary: "d/1 lost its link"}

  - name: RDMAPortDown
    interval: 1m
    input_series:
      - {series: 'rdma_port_state{job="j",instance="n",device="d",port="1"}', values: 4x5 1x20}
      - {series: 'rdma_port_state{job="j",instance="n",device="q",port="1"}', values: 1x25}
    alert_rule_test:
      - {alertname: RDMAPortDown, eval_time: 4m, exp_alerts: []}
      - alertname: RDMAPortDown
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: "j", instance: "n", device: "d", port: "1", severity: "critical"}
            exp_annotations: {summary: "d/1 was active and is not"}

  - name: RDMAPortSlower
    interval: 1m
    input_series:
      - {series: 'rdma_port_rate_bytes_per_second{job="j",instance="n",device="d",port="1"}', values: 50x5 25x20}
      - {series: 'rdma_port_state{job="j",instance="n",device="d",port="1"}', values: 4x25}
      - {series: 'rdma_port_rate_bytes_per_second{job="j",instance="n",device="q",port="1"}', values: 5x5 3x20}
      - {series: 'rdma_port_state{job="j",instance="n",device="q",port="1"}', values: 1x5 4x20}
    alert_rule_test:
      - {alertname: RDMAPortSlower, eval_time: 4m, exp_alerts: []}
      - alertname: RDMAPortSlower
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: "j", instance: "n", device: "d", port: "1", severity: "critical"}
            exp_annotations: {summary: "d/1 has a lower rate than in the last day"}

  - name: RDMARetriesExhausted
    interval: 1m
    input_series:
      - {series: 'rdma_req_transport_retries_exceeded_total{job="j",instance="n",device="d",port="1"}', values: 8x5 9x14}
      - {series: 'rdma_req_transport_retries_exceeded_total{job="j",instance="n",device="q",port="1"}', values: 8x20}
    alert_rule_test:
      - {alertname: RDMARetriesExhausted, eval_time: 4m, exp_alerts: []}
      - alertname: RDMARetriesExhausted
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: "j", instance: "n", device: "d", port: "1", severity: "critical"}
            exp_annotations: {summary: "a queue pair on d/1 failed for lack of an answer"}

  - name: RDMARetriesExhausted, on a driver without the counter
    interval: 1m
    input_series:
      # One send fails after seven timeouts, and the 500 behind it are flushed.
      - {series: 'rdma_req_cqe_error_total{job="j",instance="n",device="d",port="1"}', values: 0x5 501x24}
      - {series: 'rdma_req_cqe_flush_error_total{job="j",instance="n",device="d",port="1"}', values: 0x5 500x24}
      - {series: 'rdma_req_remote_access_errors_total{job="j",instance="n",device="d",port="1"}', values: 0x30}
      - {series: 'rdma_req_remote_invalid_request_total{job="j",instance="n",device="d",port="1"}', values: 0x30}
      - {series: 'rdma_local_ack_timeout_err_total{job="j",instance="n",device="d",port="1"}', values: 0x5 7x24}
      # A job exits on a lossy fabric.
      - {series: 'rdma_req_cqe_error_total{job="j",instance="n",device="exit",port="1"}', values: 900x5 3200900x24}
      - {series: 'rdma_req_cqe_flush_error_total{job="j",instance="n",device="exit",port="1"}', values: 0x5 3200000x24}
      - {series: 'rdma_req_remote_access_errors_total{job="j",instance="n",device="exit",port="1"}', values: 0x30}
      - {series: 'rdma_req_remote_invalid_request_total{job="j",instance="n",device="exit",port="1"}', values: 0x30}
      - {series: 'rdma_local_ack_timeout_err_total{job="j",instance="n",device="exit",port="1"}', values: 0+5x30}
      # The peer rejects two requests.
      - {series: 'rdma_req_cqe_error_total{job="j",instance="n",device="rejected",port="1"}', values: 0x5 502x24}
      - {series: 'rdma_req_cqe_flush_error_total{job="j",instance="n",device="rejected",port="1"}', values: 0x5 500x24}
      - {series: 'rdma_req_remote_access_errors_total{job="j",instance="n",device="rejected",port="1"}', values: 0x5 1x24}
      - {series: 'rdma_req_remote_invalid_request_total{job="j",instance="n",device="rejected",port="1"}', values: 0x5 1x24}
      - {series: 'rdma_local_ack_timeout_err_total{job="j",instance="n",device="rejected",port="1"}', values: 0+5x30}
      # A send fails with no timeout.
      - {series: 'rdma_req_cqe_error_total{job="j",instance="n",device="local",port="1"}', values: 0x5 501x24}
      - {series: 'rdma_req_cqe_flush_error_total{job="j",instance="n",device="local",port="1"}', values: 0x5 500x24}
      - {series: 'rdma_req_remote_access_errors_total{job="j",instance="n",device="local",port="1"}', values: 0x30}
      - {series: 'rdma_req_remote_invalid_request_total{job="j",instance="n",device="local",port="1"}', values: 0x30}
      - {series: 'rdma_local_ack_timeout_err_total{job="j",instance="n",device="local",port="1"}', values: 7x30}
      # One read falls between the errors and their flushes.
      - {series: 'rdma_req_cqe_error_total{job="j",instance="n",device="torn",port="1"}', values: 0x5 100 500x23}
      - {series: 'rdma_req_cqe_flush_error_total{job="j",instance="n",device="torn",port="1"}', values: 0x5 300 500x23}
      - {series: 'rdma_req_remote_access_errors_total{job="j",instance="n",device="torn",port="1"}', values: 0x30}
      - {series: 'rdma_req_remote_invalid_request_total{job="j",instance="n",device="torn",port="1"}', values: 0x30}
      - {series: 'rdma_local_ack_timeout_err_total{job="j",instance="n",device="torn",port="1"}', values: 0+5x30}
      # The driver is reloaded.
      - {series: 'rdma_req_cqe_error_total{job="j",instance="n",device="reloaded",port="1"}', values: 501x5 0x24}
      - {series: 'rdma_req_cqe_flush_error_total{job="j",instance="n",device="reloaded",port="1"}', values: 500x5 0x24}
      - {series: 'rdma_req_remote_access_errors_total{job="j",instance="n",device="reloaded",port="1"}', values: 0x30}
      - {series: 'rdma_req_remote_invalid_request_total{job="j",instance="n",device="reloaded",port="1"}', values: 0x30}
      - {series: 'rdma_local_ack_timeout_err_total{job="j",instance="n",device="reloaded",port="1"}', values: 7x5 1x24}
      # The driver has the counter, which says that it was something else.
      - {series: 'rdma_req_cqe_error_total{job="j",instance="n",device="new",port="1"}', values: 0x5 501x24}
      - {series: 'rdma_req_cqe_flush_error_total{job="j",instance="n",device="new",port="1"}', values: 0x5 500x24}
      - {series: 'rdma_req_remote_access_errors_total{job="j",instance="n",device="new",port="1"}', values: 0x30}
      - {series: 'rdma_req_remote_invalid_request_total{job="j",instance="n",device="new",port="1"}', values: 0x30}
      - {series: 'rdma_local_ack_timeout_err_total{job="j",instance="n",device="new",port="1"}', values: 0x5 7x24}
      - {series: 'rdma_req_transport_retries_exceeded_total{job="j",instance="n",device="new",port="1"}', values: 0x30}
    alert_rule_test:
      - {alertname: RDMARetriesExhausted, eval_time: 4m, exp_alerts: []}
      - alertname: RDMARetriesExhausted
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: "j", instance: "n", device: "d", port: "1", severity: "critical", evidence: "indirect"}
            exp_annotations: {summary: "a queue pair on d/1 failed, probably for lack of an answer"}
      - {alertname: RDMARetriesExhausted, eval_time: 25m, exp_alerts: []}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing",device!="d"}[30m])', eval_time: 30m, exp_samples: []}

  - name: RDMAICRCErrors
    interval: 1m
    input_series:
      - {series: 'rdma_rx_icrc_encapsulated_total{job="j",instance="n",device="d",port="1"}', values: 8x5 9x14}
      - {series: 'rdma_rx_icrc_encapsulated_total{job="j",instance="n",device="q",port="1"}', values: 8x20}
    alert_rule_test:
      - {alertname: RDMAICRCErrors, eval_time: 4m, exp_alerts: []}
      - alertname: RDMAICRCErrors
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: "j", instance: "n", device: "d", port: "1", severity: "warning"}
            exp_annotations: {summary: "d/1 receives corrupt packets"}

  - name: RDMACNPsIgnored
    interval: 1m
    input_series:
      - {series: 'rdma_rp_cnp_ignored_total{job="j",instance="n",device="d",port="1"}', values: 8x5 9x14}
      - {series: 'rdma_rp_cnp_ignored_total{job="j",instance="n",device="q",port="1"}', values: 8x20}
    alert_rule_test:
      - {alertname: RDMACNPsIgnored, eval_time: 4m, exp_alerts: []}
      - alertname: RDMACNPsIgnored
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: "j", instance: "n", device: "d", port: "1", severity: "warning"}
            exp_annotations: {summary: "d/1 ignores requests to slow down"}

  - name: RDMAPauseTime
    interval: 1m
    input_series:
      - {series: 'rdma_roce_pfc_pause_duration_total{job="j",instance="n",device="d",port="1",direction="rx",priority="3"}', values: 0+12000000x25}
      - {series: 'rdma_netdev_global_pause_duration_total{job="j",instance="n",device="q",port="1",direction="rx"}', values: 0+2400000x25}
    alert_rule_test:
      - {alertname: RDMAPauseTime, eval_time: 4m, exp_alerts: []}
      - alertname: RDMAPauseTime
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: "j", instance: "n", device: "d", port: "1", severity: "warning", direction: "rx"}
            exp_annotations: {summary: "d/1 is paused 20% of the time (rx)"}

  - name: RDMACounterSaturated
    interval: 1m
    input_series:
      - {series: 'rdma_counter_saturated{job="j",instance="n",device="d",port="1",counter="link_downed"}', values: 1x25}
      - {series: 'rdma_counter_saturated{job="j",instance="n",device="q",port="1",counter="port_xmit_wait"}', values: 1x25}
    alert_rule_test:
      - {alertname: RDMACounterSaturated, eval_time: 4m, exp_alerts: []}
      - alertname: RDMACounterSaturated
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: "j", instance: "n", device: "d", port: "1", severity: "info", counter: "link_downed"}
            exp_annotations: {summary: "link_downed on d/1 can count no further"}

  - name: RDMAPortFarFromPeers
    interval: 1m
    input_series:
      - {series: 'rdma_packet_seq_err_total{job="j",instance="n",device="d",port="1"}', values: 0+6000x25}
      - {series: 'rdma_out_of_sequence_total{job="j",instance="n",device="d",port="1"}', values: 0x25}
      - {series: 'rdma_port_xmit_bytes_total{job="j",instance="n",device="d",port="1"}', values: 0+1000000000000x25}
      - {series: 'rdma_packet_seq_err_total{job="j",instance="n",device="q",port="1"}', values: 0+1200x25}
      - {series: 'rdma_out_of_sequence_total{job="j",instance="n",device="q",port="1"}', values: 0x25}
      - {series: 'rdma_port_xmit_bytes_total{job="j",instance="n",device="q",port="1"}', values: 0+1000000000000x25}
      - {series: 'rdma_packet_seq_err_total{job="j",instance="n",device="r",port="1"}', values: 0+300x25}
      - {series: 'rdma_out_of_sequence_total{job="j",instance="n",device="r",port="1"}', values: 0x25}
      - {series: 'rdma_port_xmit_bytes_total{job="j",instance="n",device="r",port="1"}', values: 0+1000000000000x25}
      - {series: 'rdma_packet_seq_err_total{job="j",instance="n",device="s",port="1"}', values: 0+300x25}
      - {series: 'rdma_out_of_sequence_total{job="j",instance="n",device="s",port="1"}', values: 0x25}
      - {series: 'rdma_port_xmit_bytes_total{job="j",instance="n",device="s",port="1"}', values: 0+1000000000000x25}
      - {series: 'rdma_packet_seq_err_total{job="j",instance="n",device="t",port="1"}', values: 0+300x25}
      - {series: 'rdma_out_of_sequence_total{job="j",instance="n",device="t",port="1"}', values: 0x25}
      - {series: 'rdma_port_xmit_bytes_total{job="j",instance="n",device="t",port="1"}', values: 0+1000000000000x25}
      - {series: 'rdma_packet_seq_err_total{job="j",instance="n",device="idle",port="1"}', values: 0+0x25}
      - {series: 'rdma_out_of_sequence_total{job="j",instance="n",device="idle",port="1"}', values: 0x25}
      - {series: 'rdma_port_xmit_bytes_total{job="j",instance="n",device="idle",port="1"}', values: 0+0x25}
    alert_rule_test:
      - {alertname: RDMAPortFarFromPeers, eval_time: 4m, exp_alerts: []}
      - alertname: RDMAPortFarFromPeers
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: "j", instance: "n", device: "d", port: "1", severity: "warning"}
            exp_annotations: {summary: "d/1 loses over ten times as many packets as the median busy port"}

  - name: an unused port, a job that exits at 10m and a restart at 15m raise nothing
    interval: 1m
    input_series:
      - {series: 'up{job="j",instance="n"}', values: 1x14 0 0 1x23}
      - {series: 'rdmastatd_build_info{job="j",instance="n"}', values: 1x9 1x4 stale _ 1x23}
      - {series: 'rdma_devices{job="j",instance="n"}', values: 1x9 1x4 stale _ 1x23}
      - {series: 'rdma_device_info{job="j",instance="n",device="d",pci_addr="a"}', values: 1x9 1x4 stale _ 1x23}
      - {series: 'rdma_collector_success{job="j",instance="n",device="d",collector="hw"}', values: 1x9 1x4 stale _ 1x23}
      - {series: 'rdma_layout_valid{job="j",instance="n",device="d",port="1"}', values: 1x9 1x4 stale _ 1x23}
      - {series: 'rdma_port_state{job="j",instance="n",device="d",port="1"}', values: 4x9 4x4 stale _ 4x23}
      - {series: 'rdma_port_state{job="j",instance="n",device="d",port="2"}', values: 1x9 1x4 stale _ 1x23}
      - {series: 'rdma_port_rate_bytes_per_second{job="j",instance="n",device="d",port="1"}', values: 50x9 50x4 stale _ 50x23}
      - {series: 'rdma_link_downed_total{job="j",instance="n",device="d",port="1"}', values: 2x9 2x4 stale _ 2x23}
      - {series: 'rdma_req_transport_retries_exceeded_total{job="j",instance="n",device="d",port="1"}', values: 5x9 5x4 stale _ 5x23}
      - {series: 'rdma_req_cqe_flush_error_total{job="j",instance="n",device="d",port="1"}', values: 0x9 3200000x4 stale _ 3200000x23}
      - {series: 'rdma_req_cqe_error_total{job="j",instance="n",device="d",port="1"}', values: 0x9 3200000x4 stale _ 3200000x23}
      - {series: 'rdma_packet_seq_err_total{job="j",instance="n",device="d",port="1"}', values: 5000000000x9 5000000000x4 stale _ 5000000000x23}
      - {series: 'rdma_out_of_sequence_total{job="j",instance="n",device="d",port="1"}', values: 7x9 7x4 stale _ 7x23}
      - {series: 'rdma_port_xmit_bytes_total{job="j",instance="n",device="d",port="1"}', values: 0+1000000000000x9 9000000000000x4 stale _ 9000000000000x23}
      - {series: 'rdma_owner_info{job="j",instance="n",device="d",owner="7"}', values: 1x9 stale}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[40m])', eval_time: 40m, exp_samples: []}
