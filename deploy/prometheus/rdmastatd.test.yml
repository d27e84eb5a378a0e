# For promtool test rules. Device d has the fault, q is as near to it as is still
# healthy, and vf has the fault but is no uplink.
rule_files: [rdmastatd.rules.yml]
group_eval_order: [rdmastatd.records, rdmastatd.alerts]
evaluation_interval: 1m
tests:
  - name: RDMAPortDown
    interval: 1m
    input_series:
      - {series: 'rdma_finding{job="j",instance="n",device="d",port="1",rule="port-down",severity="fault"}', values: _x5 1x35}
      - {series: 'rdma_finding{job="j",instance="dark",rule="all-ports-down",severity="fault"}', values: _x5 1x35}
      - {series: 'rdma_finding{job="j",instance="n",device="bond",port="1",rule="bond-member-down",severity="fault"}', values: _x5 1x35}
      - {series: 'rdma_bond_member_up{job="j",instance="n",device="bond",port="1",netdev="e0"}', values: 1x40}
      - {series: 'rdma_bond_member_up{job="j",instance="n",device="bond",port="1",netdev="e1"}', values: 1x4 0x35}
      # A port that does not matter, one that comes back at once, and one that was never used.
      - {series: 'rdma_finding{job="j",instance="n",device="q",port="1",rule="port-down",severity="warning"}', values: _x5 1x35}
      - {series: 'rdma_finding{job="j",instance="n",device="brief",port="1",rule="port-down",severity="fault"}', values: _x5 1 1 stale}
      - {series: 'rdma_port_state{job="j",instance="n",device="unused",port="1"}', values: 1x40}
    alert_rule_test:
      - {alertname: RDMAPortDown, eval_time: 4m, exp_alerts: []}
      - alertname: RDMAPortDown
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: "j", instance: "n", device: "d", port: "1", severity: "critical", rule: "port-down"}
            exp_annotations:
              summary: "n d/1: the link is down"
              runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmaportdown
          - exp_labels: {job: "j", instance: "dark", severity: "critical", rule: "all-ports-down"}
            exp_annotations:
              summary: "dark: every uplink is down"
              runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmaportdown
          - exp_labels: {job: "j", instance: "n", device: "bond", port: "1", severity: "critical", rule: "bond-member-down", netdev: "e1"}
            exp_annotations:
              summary: "n bond/1 (e1): a member of the bond is down"
              runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmaportdown
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing",device=~"q|brief|unused"}[12m])', eval_time: 12m, exp_samples: []}

  - name: RDMAPortDown, through a restart at 6h and until the repair at 7h
    interval: 1m
    input_series:
      - {series: 'rdma_finding{job="j",instance="n",device="d",port="1",rule="port-down",severity="fault"}', values: 1x359 stale _ 1x58 stale}
    alert_rule_test:
      - {alertname: RDMAPortDown, eval_time: 425m, exp_alerts: []}
    promql_expr_test:
      - {expr: 'sum(count_over_time(ALERTS{alertname="RDMAPortDown",alertstate="firing"}[399m30s]))', eval_time: 420m, exp_samples: [{value: 400}]}

  - name: RDMAPortSlower
    interval: 1m
    input_series:
      - {series: 'rdma_finding{job="j",instance="n",device="d",port="1",rule="port-slower",severity="fault"}', values: _x5 1x35}
      - {series: 'rdma_finding{job="j",instance="n",device="q",port="1",rule="port-slower",severity="warning"}', values: _x5 1x35}
    alert_rule_test:
      - {alertname: RDMAPortSlower, eval_time: 4m, exp_alerts: []}
      - alertname: RDMAPortSlower
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: "j", instance: "n", device: "d", port: "1", severity: "critical", rule: "port-slower"}
            exp_annotations:
              summary: "n d/1: the link is slower than it was"
              runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmaportslower

  - name: RDMADeviceLost
    interval: 1m
    input_series:
      - {series: 'rdma_finding{job="j",instance="n",device="d",rule="device-gone",severity="fault"}', values: _x5 1x35}
      - {series: 'rdma_finding{job="j",instance="n",device="q",rule="device-gone",severity="warning"}', values: _x5 1x35}
      # A device that is lent to a pod goes without a finding.
      - {series: 'rdma_device_info{job="j",instance="n",device="lent",pci_addr="a"}', values: 1x5 stale}
    alert_rule_test:
      - {alertname: RDMADeviceLost, eval_time: 4m, exp_alerts: []}
      - alertname: RDMADeviceLost
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: "j", instance: "n", device: "d", severity: "critical", rule: "device-gone"}
            exp_annotations:
              summary: "n d: the device is gone"
              runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmadevicelost

  - name: RDMAExpectationUnmet
    interval: 1m
    input_series:
      - {series: 'rdma_finding{job="j",instance="n",rule="expectation",severity="fault"}', values: _x5 1x35}
      - {series: 'rdma_finding{job="j",instance="q",rule="expectation",severity="unknown"}', values: _x5 1x35}
    alert_rule_test:
      - {alertname: RDMAExpectationUnmet, eval_time: 4m, exp_alerts: []}
      - alertname: RDMAExpectationUnmet
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: "j", instance: "n", severity: "critical", rule: "expectation"}
            exp_annotations:
              summary: "n: the node lacks a port that its configuration expects"
              runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmaexpectationunmet

  - name: RDMAAdapterFault
    interval: 1m
    input_series:
      - {series: 'rdma_finding{job="j",instance="n",device="d",rule="pcie",severity="fault"}', values: _x5 1x35}
      - {series: 'rdma_finding{job="j",instance="n",device="d",rule="temperature",severity="fault"}', values: _x5 1x35}
      - {series: 'rdma_finding{job="j",instance="n",device="d",rule="firmware",severity="fault"}', values: _x5 1x35}
      - {series: 'rdma_finding{job="j",instance="n",device="q",rule="pcie",severity="warning"}', values: _x5 1x35}
    alert_rule_test:
      - {alertname: RDMAAdapterFault, eval_time: 4m, exp_alerts: []}
      - alertname: RDMAAdapterFault
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: "j", instance: "n", device: "d", severity: "critical", rule: "pcie"}
            exp_annotations:
              summary: "n d: the PCIe link cannot carry the line rate"
              runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmaadapterfault
          - exp_labels: {job: "j", instance: "n", device: "d", severity: "critical", rule: "temperature"}
            exp_annotations:
              summary: "n d: a sensor is at its critical temperature"
              runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmaadapterfault
          - exp_labels: {job: "j", instance: "n", device: "d", severity: "critical", rule: "firmware"}
            exp_annotations:
              summary: "n d: the firmware has failed and not recovered"
              runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmaadapterfault

  - name: RDMADegraded
    interval: 1m
    input_series:
      - {series: 'rdma_finding{job="j",instance="n",device="d",rule="pcie",severity="warning"}', values: _x5 1x35}
      - {series: 'rdma_finding{job="j",instance="n",device="d",port="1",rule="port-down",severity="warning"}', values: _x5 1x35}
      - {series: 'rdma_finding{job="j",instance="n",device="d",port="1",rule="port-down",severity="unknown"}', values: _x5 1x35}
      - {series: 'rdma_finding{job="j",instance="n",device="paged",port="1",rule="port-down",severity="fault"}', values: _x5 1x35}
      - {series: 'rdma_finding{job="j",instance="n",device="q",port="1",rule="saturated",severity="warning"}', values: _x5 1x35}
      - {series: 'rdma_finding{job="j",instance="n",device="q",port="1",rule="unreadable",severity="warning"}', values: _x5 1x35}
    alert_rule_test:
      - {alertname: RDMADegraded, eval_time: 12m, exp_alerts: []}
      - alertname: RDMADegraded
        eval_time: 25m
        exp_alerts:
          - exp_labels: {job: "j", instance: "n", device: "d", severity: "warning", rule: "pcie"}
            exp_annotations:
              summary: "n d: check reports pcie, short of a fault"
              runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmadegraded
          - exp_labels: {job: "j", instance: "n", device: "d", port: "1", severity: "warning", rule: "port-down"}
            exp_annotations:
              summary: "n d/1: check reports port-down, short of a fault"
              runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmadegraded

  - name: RDMAFirmwareCrashed
    interval: 1m
    input_series:
      # The device is away while the card resets.
      - {series: 'rdma_port_role{job="j",instance="n",device="d",port="1",role="uplink"}', values: 1x5 stale _x3 1x40}
      - {series: 'rdma_health_errors_total{job="j",instance="n",device="d",reporter="fw_fatal"}', values: 0x5 stale _x3 1x40}
      # An old crash, and then a reboot.
      - {series: 'rdma_port_role{job="j",instance="n",device="q",port="1",role="uplink"}', values: 1x40}
      - {series: 'rdma_health_errors_total{job="j",instance="n",device="q",reporter="fw_fatal"}', values: 2x5 0x34}
      - {series: 'rdma_health_errors_total{job="j",instance="n",device="q",reporter="fw"}', values: 0x5 1x34}
      - {series: 'rdma_port_role{job="j",instance="n",device="vf",port="1",role="vf"}', values: 1x40}
      - {series: 'rdma_health_errors_total{job="j",instance="n",device="vf",reporter="fw_fatal"}', values: 0x5 1x34}
    alert_rule_test:
      - {alertname: RDMAFirmwareCrashed, eval_time: 4m, exp_alerts: []}
      - alertname: RDMAFirmwareCrashed
        eval_time: 11m
        exp_alerts:
          - exp_labels: {job: "j", instance: "n", device: "d", severity: "critical", reporter: "fw_fatal"}
            exp_annotations:
              summary: "n d: the firmware crashed, and every queue pair died"
              runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmafirmwarecrashed
      - {alertname: RDMAFirmwareCrashed, eval_time: 45m, exp_alerts: []}

  - name: RDMALinkFlap
    interval: 1m
    input_series:
      - {series: 'rdma_port_role{job="j",instance="n",device="d",port="1",role="uplink"}', values: 1x40}
      - {series: 'rdma_port_role{job="j",instance="n",device="ib",port="1",role="uplink"}', values: 1x40}
      - {series: 'rdma_port_role{job="j",instance="n",device="q",port="1",role="uplink"}', values: 1x40}
      - {series: 'rdma_link_downed_total{job="j",instance="n",device="d",port="1"}', values: 3x5 4x14}
      - {series: 'rdma_phy_link_down_events_total{job="j",instance="n",device="d",port="1",netdev="e0"}', values: 3x20}
      - {series: 'rdma_phy_link_down_events_total{job="j",instance="n",device="d",port="1",netdev="e1"}', values: 3x5 4x14}
      - {series: 'rdma_link_downed_total{job="j",instance="n",device="ib",port="1"}', values: 3x5 4x14}
      - {series: 'rdma_link_downed_total{job="j",instance="n",device="q",port="1"}', values: 3x5 0x14}
      - {series: 'rdma_port_role{job="j",instance="n",device="vf",port="1",role="vf"}', values: 1x40}
      - {series: 'rdma_link_downed_total{job="j",instance="n",device="vf",port="1"}', values: 3x5 4x14}
    alert_rule_test:
      - {alertname: RDMALinkFlap, eval_time: 4m, exp_alerts: []}
      - alertname: RDMALinkFlap
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: "j", instance: "n", device: "d", port: "1", severity: "critical", netdev: "e1"}
            exp_annotations:
              summary: "n d/1 (e1): the link went down"
              runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmalinkflap
          - exp_labels: {job: "j", instance: "n", device: "ib", port: "1", severity: "critical"}
            exp_annotations:
              summary: "n ib/1: the link went down"
              runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmalinkflap

  - name: RDMARetriesExhausted
    interval: 1m
    input_series:
      - {series: 'rdma_port_role{job="j",instance="n",device="d",port="1",role="uplink"}', values: 1x40}
      - {series: 'rdma_port_role{job="j",instance="n",device="q",port="1",role="uplink"}', values: 1x40}
      - {series: 'rdma_port_role{job="j",instance="n",device="vf",port="1",role="vf"}', values: 1x40}
      - {series: 'rdma_req_transport_retries_exceeded_total{job="j",instance="n",device="d",port="1"}', values: 8x5 9x14}
      - {series: 'rdma_req_transport_retries_exceeded_total{job="j",instance="n",device="q",port="1"}', values: 8x20}
      - {series: 'rdma_req_transport_retries_exceeded_total{job="j",instance="n",device="vf",port="1"}', values: 8x5 9x14}
    alert_rule_test:
      - {alertname: RDMARetriesExhausted, eval_time: 4m, exp_alerts: []}
      - alertname: RDMARetriesExhausted
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: "j", instance: "n", device: "d", port: "1", severity: "critical"}
            exp_annotations:
              summary: "n d/1: a queue pair failed for lack of an answer"
              runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmaretriesexhausted

  - name: RDMARetriesExhausted, on a driver without the counter
    interval: 1m
    input_series:
      - {series: 'rdma_port_role{job="j",instance="n",device="d",port="1",role="uplink"}', values: 1x40}
      - {series: 'rdma_port_role{job="j",instance="n",device="exit",port="1",role="uplink"}', values: 1x40}
      - {series: 'rdma_port_role{job="j",instance="n",device="rejected",port="1",role="uplink"}', values: 1x40}
      - {series: 'rdma_port_role{job="j",instance="n",device="local",port="1",role="uplink"}', values: 1x40}
      - {series: 'rdma_port_role{job="j",instance="n",device="torn",port="1",role="uplink"}', values: 1x40}
      - {series: 'rdma_port_role{job="j",instance="n",device="reloaded",port="1",role="uplink"}', values: 1x40}
      - {series: 'rdma_port_role{job="j",instance="n",device="new",port="1",role="uplink"}', values: 1x40}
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
      - {series: 'rdma_port_role{job="j",instance="n",device="vf",port="1",role="vf"}', values: 1x40}
      - {series: 'rdma_req_cqe_error_total{job="j",instance="n",device="vf",port="1"}', values: 0x5 501x24}
      - {series: 'rdma_req_cqe_flush_error_total{job="j",instance="n",device="vf",port="1"}', values: 0x5 500x24}
      - {series: 'rdma_req_remote_access_errors_total{job="j",instance="n",device="vf",port="1"}', values: 0x30}
      - {series: 'rdma_req_remote_invalid_request_total{job="j",instance="n",device="vf",port="1"}', values: 0x30}
      - {series: 'rdma_local_ack_timeout_err_total{job="j",instance="n",device="vf",port="1"}', values: 0x5 7x24}
    alert_rule_test:
      - {alertname: RDMARetriesExhausted, eval_time: 4m, exp_alerts: []}
      - alertname: RDMARetriesExhausted
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: "j", instance: "n", device: "d", port: "1", severity: "critical", evidence: "indirect"}
            exp_annotations:
              summary: "n d/1: a queue pair failed, probably for lack of an answer"
              runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmaretriesexhausted
      - {alertname: RDMARetriesExhausted, eval_time: 25m, exp_alerts: []}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing",device!="d"}[30m])', eval_time: 30m, exp_samples: []}

  - name: RDMALinkErrors, on RoCE at 50 a second
    interval: 1m
    input_series:
      - {series: 'rdma_port_role{job="j",instance="n",device="d",port="1",role="uplink"}', values: 1x40}
      - {series: 'rdma_port_role{job="j",instance="n",device="q",port="1",role="uplink"}', values: 1x40}
      - {series: 'rdma_phy_rx_crc_errors_total{job="j",instance="n",device="d",port="1",netdev="e1"}', values: 0x5 3000+3000x35}
      - {series: 'rdma_phy_rx_crc_errors_total{job="j",instance="n",device="q",port="1",netdev="e2"}', values: 9000+6x40}
      - {series: 'rdma_phy_rx_pcs_symbol_err_total{job="j",instance="n",device="d",port="1",netdev="e1"}', values: 0x5 3000+3000x35}
      - {series: 'rdma_phy_rx_pcs_symbol_err_total{job="j",instance="n",device="q",port="1",netdev="e2"}', values: 9000+6x40}
      - {series: 'rdma_phy_rx_symbol_err_total{job="j",instance="n",device="d",port="1",netdev="e1"}', values: 0x5 3000+3000x35}
      - {series: 'rdma_phy_rx_symbol_err_total{job="j",instance="n",device="q",port="1",netdev="e2"}', values: 9000+6x40}
      - {series: 'rdma_phy_rx_crc_errors_total{job="j",instance="n",device="d",port="1",netdev="e0"}', values: 0x40}
      - {series: 'rdma_phy_rx_corrected_bits_total{job="j",instance="n",device="q",port="1",netdev="e2"}', values: 0+6000000000x40}
    alert_rule_test:
      - {alertname: RDMALinkErrors, eval_time: 4m, exp_alerts: []}
      - alertname: RDMALinkErrors
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: "j", instance: "n", device: "d", port: "1", severity: "warning", counter: "rx_crc_errors_phy", netdev: "e1"}
            exp_annotations:
              summary: "n d/1 (e1): rx_crc_errors_phy points to the cable or its optics"
              runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmalinkerrors
          - exp_labels: {job: "j", instance: "n", device: "d", port: "1", severity: "warning", counter: "rx_pcs_symbol_err_phy", netdev: "e1"}
            exp_annotations:
              summary: "n d/1 (e1): rx_pcs_symbol_err_phy points to the cable or its optics"
              runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmalinkerrors
          - exp_labels: {job: "j", instance: "n", device: "d", port: "1", severity: "warning", counter: "rx_symbol_err_phy", netdev: "e1"}
            exp_annotations:
              summary: "n d/1 (e1): rx_symbol_err_phy points to the cable or its optics"
              runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmalinkerrors

  - name: RDMALinkErrors, on InfiniBand, where the counters stick until they are cleared after 7h
    interval: 1m
    input_series:
      - {series: 'rdma_port_role{job="j",instance="n",device="d",port="1",role="uplink"}', values: 1x450}
      - {series: 'rdma_port_role{job="j",instance="n",device="q",port="1",role="uplink"}', values: 1x40}
      - {series: 'rdma_symbol_error_total{job="j",instance="n",device="d",port="1"}', values: 0x5 3000+3000x20 65535x400 0x20}
      - {series: 'rdma_symbol_error_total{job="j",instance="n",device="q",port="1"}', values: 900+6x40}
      - {series: 'rdma_port_rcv_errors_total{job="j",instance="n",device="d",port="1"}', values: 0x5 3000+3000x20 65535x400 0x20}
      - {series: 'rdma_port_rcv_errors_total{job="j",instance="n",device="q",port="1"}', values: 900+6x40}
      - {series: 'rdma_link_error_recovery_total{job="j",instance="n",device="d",port="1"}', values: 0x5 255x421 0x20}
      - {series: 'rdma_link_error_recovery_total{job="j",instance="n",device="q",port="1"}', values: 7x20 8 9x18}
      - {series: 'rdma_local_link_integrity_errors_total{job="j",instance="n",device="d",port="1"}', values: 0x5 15x421 0x20}
      - {series: 'rdma_local_link_integrity_errors_total{job="j",instance="n",device="q",port="1"}', values: 3x40}
      - {series: 'rdma_port_role{job="j",instance="n",device="vf",port="1",role="vf"}', values: 1x40}
      - {series: 'rdma_symbol_error_total{job="j",instance="n",device="vf",port="1"}', values: 0x5 3000+3000x35}
    alert_rule_test:
      - {alertname: RDMALinkErrors, eval_time: 4m, exp_alerts: []}
      - alertname: RDMALinkErrors
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: "j", instance: "n", device: "d", port: "1", severity: "warning", counter: "symbol_error"}
            exp_annotations:
              summary: "n d/1: symbol_error points to the cable or its optics"
              runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmalinkerrors
          - exp_labels: {job: "j", instance: "n", device: "d", port: "1", severity: "warning", counter: "port_rcv_errors"}
            exp_annotations:
              summary: "n d/1: port_rcv_errors points to the cable or its optics"
              runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmalinkerrors
          - exp_labels: {job: "j", instance: "n", device: "d", port: "1", severity: "warning", counter: "link_error_recovery"}
            exp_annotations:
              summary: "n d/1: link_error_recovery points to the cable or its optics"
              runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmalinkerrors
          - exp_labels: {job: "j", instance: "n", device: "d", port: "1", severity: "warning", counter: "local_link_integrity_errors"}
            exp_annotations:
              summary: "n d/1: local_link_integrity_errors points to the cable or its optics"
              runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmalinkerrors
      - {alertname: RDMALinkErrors, eval_time: 430m, exp_alerts: []}
    promql_expr_test:
      - {expr: 'sum(count_over_time(ALERTS{alertname="RDMALinkErrors",alertstate="firing"}[399m30s]))', eval_time: 420m, exp_samples: [{value: 1600}]}
      - {expr: 'count_over_time(ALERTS{alertstate="firing",device!="d"}[40m])', eval_time: 40m, exp_samples: []}

  - name: RDMALinkErrors, just over the thresholds
    interval: 1m
    input_series:
      - {series: 'rdma_port_role{job="j",instance="n",device="d",port="1",role="uplink"}', values: 1x40}
      - {series: 'rdma_symbol_error_total{job="j",instance="n",device="d",port="1"}', values: 0+7x20}
      - {series: 'rdma_link_error_recovery_total{job="j",instance="n",device="d",port="1"}', values: 7x10 8 9 10x7}
      - {series: 'rdma_local_link_integrity_errors_total{job="j",instance="n",device="d",port="1"}', values: 3x10 4x9}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertname="RDMALinkErrors",alertstate="firing"})', eval_time: 20m, exp_samples: [{value: 3}]}

  - name: RDMASlowReceiver
    interval: 1m
    input_series:
      - {series: 'rdma_port_role{job="j",instance="n",device="d",port="1",role="uplink"}', values: 1x40}
      - {series: 'rdma_port_role{job="j",instance="n",device="q",port="1",role="uplink"}', values: 1x40}
      - {series: 'rdma_netdev_rx_discards_phy_total{job="j",instance="n",device="d",port="1",netdev="e1"}', values: 0x5 3000+3000x35}
      - {series: 'rdma_netdev_rx_discards_phy_total{job="j",instance="n",device="q",port="1",netdev="e2"}', values: 0+540x40}
      - {series: 'rdma_netdev_prio_buf_discard_total{job="j",instance="n",device="d",port="1",netdev="e1",priority="3"}', values: 0x5 3000+3000x35}
      - {series: 'rdma_netdev_prio_buf_discard_total{job="j",instance="n",device="q",port="1",netdev="e2",priority="3"}', values: 0x5 1000000x34}
      - {series: 'rdma_pcie_outbound_stalled_seconds_total{job="j",instance="n",device="d",port="1",netdev="e1",op="wr"}', values: 0x5 12+12x35}
      - {series: 'rdma_pcie_outbound_stalled_seconds_total{job="j",instance="n",device="q",port="1",netdev="e2",op="wr"}', values: 0+5x40}
      - {series: 'rdma_netdev_pause_storm_events_total{job="j",instance="n",device="d",port="1",netdev="e1",severity="error"}', values: 0x5 1x34}
      - {series: 'rdma_netdev_pause_storm_events_total{job="j",instance="n",device="q",port="1",netdev="e2",severity="error"}', values: 4x40}
      - {series: 'rdma_netdev_pause_storm_events_total{job="j",instance="n",device="d",port="1",netdev="e1",severity="warning"}', values: 0x5 3000+3000x35}
      - {series: 'rdma_port_role{job="j",instance="n",device="ib",port="1",role="uplink"}', values: 1x90}
      - {series: 'rdma_excessive_buffer_overrun_errors_total{job="j",instance="n",device="ib",port="1"}', values: 0x5 15x84}
      - {series: 'rdma_port_role{job="j",instance="n",device="vf",port="1",role="vf"}', values: 1x40}
      - {series: 'rdma_excessive_buffer_overrun_errors_total{job="j",instance="n",device="vf",port="1"}', values: 0x5 15x34}
    alert_rule_test:
      - {alertname: RDMASlowReceiver, eval_time: 10m, exp_alerts: []}
      - alertname: RDMASlowReceiver
        eval_time: 25m
        exp_alerts:
          - exp_labels: {job: "j", instance: "n", device: "d", port: "1", severity: "warning", counter: "rx_discards_phy", netdev: "e1"}
            exp_annotations:
              summary: "n d/1 (e1): rx_discards_phy shows that the host cannot keep up with the link"
              runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmaslowreceiver
          - exp_labels: {job: "j", instance: "n", device: "d", port: "1", severity: "warning", counter: "rx_prio_buf_discard", netdev: "e1"}
            exp_annotations:
              summary: "n d/1 (e1): rx_prio_buf_discard shows that the host cannot keep up with the link"
              runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmaslowreceiver
          - exp_labels: {job: "j", instance: "n", device: "d", port: "1", severity: "warning", counter: "outbound_pci_stalled_events", netdev: "e1"}
            exp_annotations:
              summary: "n d/1 (e1): outbound_pci_stalled_events shows that the host cannot keep up with the link"
              runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmaslowreceiver
          - exp_labels: {job: "j", instance: "n", device: "d", port: "1", severity: "warning", counter: "tx_pause_storm_events", netdev: "e1"}
            exp_annotations:
              summary: "n d/1 (e1): tx_pause_storm_events shows that the host cannot keep up with the link"
              runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmaslowreceiver
          - exp_labels: {job: "j", instance: "n", device: "ib", port: "1", severity: "warning", counter: "excessive_buffer_overrun_errors"}
            exp_annotations:
              summary: "n ib/1: excessive_buffer_overrun_errors shows that the host cannot keep up with the link"
              runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmaslowreceiver
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing",device=~"q|vf"}[40m])', eval_time: 40m, exp_samples: []}
      - {expr: 'count(ALERTS{alertname="RDMASlowReceiver",alertstate="firing"})', eval_time: 90m, exp_samples: [{value: 1}]}

  - name: RDMAAdapterErrors
    interval: 1m
    input_series:
      - {series: 'rdma_port_role{job="j",instance="n",device="d",port="1",role="uplink"}', values: 1x40}
      - {series: 'rdma_port_role{job="j",instance="n",device="q",port="1",role="uplink"}', values: 1x40}
      - {series: 'rdma_pcie_errors_total{job="j",instance="n",device="d",severity="correctable"}', values: 0x5 3000+3000x35}
      - {series: 'rdma_pcie_errors_total{job="j",instance="n",device="d",severity="nonfatal"}', values: 0x5 1x34}
      - {series: 'rdma_pcie_errors_total{job="j",instance="n",device="d",severity="fatal"}', values: 0x5 1x34}
      - {series: 'rdma_health_errors_total{job="j",instance="n",device="d",reporter="fw"}', values: 0x5 1x34}
      - {series: 'rdma_pcie_errors_total{job="j",instance="n",device="q",severity="correctable"}', values: 0+50x40}
      - {series: 'rdma_pcie_errors_total{job="j",instance="n",device="q",severity="nonfatal"}', values: 2x40}
      - {series: 'rdma_health_errors_total{job="j",instance="n",device="q",reporter="vnic"}', values: 2x40}
      - {series: 'rdma_port_role{job="j",instance="n",device="vf",port="1",role="vf"}', values: 1x40}
      - {series: 'rdma_health_errors_total{job="j",instance="n",device="vf",reporter="vnic"}', values: 0x5 1x34}
    alert_rule_test:
      - {alertname: RDMAAdapterErrors, eval_time: 4m, exp_alerts: []}
      - alertname: RDMAAdapterErrors
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: "j", instance: "n", device: "d", severity: "warning", kind: "uncorrectable PCIe"}
            exp_annotations:
              summary: "n d: the adapter has uncorrectable PCIe errors"
              runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmaadaptererrors
          - exp_labels: {job: "j", instance: "n", device: "d", severity: "warning", kind: "correctable PCIe"}
            exp_annotations:
              summary: "n d: the adapter has correctable PCIe errors"
              runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmaadaptererrors
          - exp_labels: {job: "j", instance: "n", device: "d", severity: "warning", kind: "firmware"}
            exp_annotations:
              summary: "n d: the adapter has firmware errors"
              runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmaadaptererrors

  - name: RDMACNPsIgnored
    interval: 1m
    input_series:
      - {series: 'rdma_port_role{job="j",instance="n",device="d",port="1",role="uplink"}', values: 1x40}
      - {series: 'rdma_port_role{job="j",instance="n",device="q",port="1",role="uplink"}', values: 1x40}
      - {series: 'rdma_port_role{job="j",instance="n",device="vf",port="1",role="vf"}', values: 1x40}
      - {series: 'rdma_rp_cnp_ignored_total{job="j",instance="n",device="d",port="1"}', values: 8x5 9x14}
      - {series: 'rdma_rp_cnp_ignored_total{job="j",instance="n",device="q",port="1"}', values: 8x20}
      - {series: 'rdma_rp_cnp_ignored_total{job="j",instance="n",device="vf",port="1"}', values: 8x5 9x14}
    alert_rule_test:
      - {alertname: RDMACNPsIgnored, eval_time: 4m, exp_alerts: []}
      - alertname: RDMACNPsIgnored
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: "j", instance: "n", device: "d", port: "1", severity: "warning"}
            exp_annotations:
              summary: "n d/1: the adapter ignores requests to slow down"
              runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmacnpsignored

  - name: RDMAAckTimeouts
    interval: 1m
    input_series:
      - {series: 'rdma_port_role{job="j",instance="n",device="d",port="1",role="uplink"}', values: 1x40}
      - {series: 'rdma_port_role{job="j",instance="n",device="q",port="1",role="uplink"}', values: 1x40}
      - {series: 'rdma_port_role{job="j",instance="n",device="burst",port="1",role="uplink"}', values: 1x40}
      - {series: 'rdma_port_role{job="j",instance="n",device="vf",port="1",role="vf"}', values: 1x40}
      - {series: 'rdma_local_ack_timeout_err_total{job="j",instance="n",device="d",port="1"}', values: 0x5 3000+3000x35}
      - {series: 'rdma_local_ack_timeout_err_total{job="j",instance="n",device="q",port="1"}', values: 0+50x40}
      - {series: 'rdma_local_ack_timeout_err_total{job="j",instance="n",device="burst",port="1"}', values: 0x5 50000x34}
      - {series: 'rdma_local_ack_timeout_err_total{job="j",instance="n",device="vf",port="1"}', values: 0x5 3000+3000x35}
    alert_rule_test:
      - {alertname: RDMAAckTimeouts, eval_time: 10m, exp_alerts: []}
      - alertname: RDMAAckTimeouts
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: "j", instance: "n", device: "d", port: "1", severity: "warning"}
            exp_annotations:
              summary: "n d/1: the fabric or a peer leaves 50 requests a second unacknowledged"
              runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmaacktimeouts
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing",device!="d"}[40m])', eval_time: 40m, exp_samples: []}

  - name: RDMAICRCErrors
    interval: 1m
    input_series:
      - {series: 'rdma_port_role{job="j",instance="n",device="d",port="1",role="uplink"}', values: 1x40}
      - {series: 'rdma_port_role{job="j",instance="n",device="q",port="1",role="uplink"}', values: 1x40}
      - {series: 'rdma_port_role{job="j",instance="n",device="vf",port="1",role="vf"}', values: 1x40}
      - {series: 'rdma_rx_icrc_encapsulated_total{job="j",instance="n",device="d",port="1"}', values: 8x5 9x14}
      - {series: 'rdma_rx_icrc_encapsulated_total{job="j",instance="n",device="q",port="1"}', values: 8x20}
      - {series: 'rdma_rx_icrc_encapsulated_total{job="j",instance="n",device="vf",port="1"}', values: 8x5 9x14}
    alert_rule_test:
      - {alertname: RDMAICRCErrors, eval_time: 4m, exp_alerts: []}
      - alertname: RDMAICRCErrors
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: "j", instance: "n", device: "d", port: "1", severity: "warning"}
            exp_annotations:
              summary: "n d/1: the cable or a switch corrupts packets"
              runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmaicrcerrors

  - name: RDMAPortFarFromPeers
    interval: 1m
    input_series:
      - {series: 'rdma_port_role{job="j",instance="n",device="d",port="1",role="uplink"}', values: 1x40}
      - {series: 'rdma_port_role{job="j",instance="n",device="q",port="1",role="uplink"}', values: 1x40}
      - {series: 'rdma_port_role{job="j",instance="n",device="r",port="1",role="uplink"}', values: 1x40}
      - {series: 'rdma_port_role{job="j",instance="n",device="s",port="1",role="uplink"}', values: 1x40}
      - {series: 'rdma_port_role{job="j",instance="n",device="t",port="1",role="uplink"}', values: 1x40}
      - {series: 'rdma_port_role{job="j",instance="n",device="idle",port="1",role="uplink"}', values: 1x40}
      - {series: 'rdma_port_role{job="j",instance="n",device="vf",port="1",role="vf"}', values: 1x40}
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
      - {series: 'rdma_packet_seq_err_total{job="j",instance="n",device="vf",port="1"}', values: 0+6000x25}
      - {series: 'rdma_out_of_sequence_total{job="j",instance="n",device="vf",port="1"}', values: 0x25}
      - {series: 'rdma_port_xmit_bytes_total{job="j",instance="n",device="vf",port="1"}', values: 0+1000000000000x25}
    alert_rule_test:
      - {alertname: RDMAPortFarFromPeers, eval_time: 4m, exp_alerts: []}
      - alertname: RDMAPortFarFromPeers
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: "j", instance: "n", device: "d", port: "1", severity: "warning"}
            exp_annotations:
              summary: "n d/1: its path loses over ten times as many packets as the median busy port"
              runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmaportfarfrompeers

  - name: RDMAPauseTime
    interval: 1m
    input_series:
      - {series: 'rdma_port_role{job="j",instance="n",device="vf",port="1",role="vf"}', values: 1x40}
      - {series: 'rdma_netdev_global_pause_duration_total{job="j",instance="n",device="vf",port="1",direction="rx"}', values: 0+12000000x25}
      - {series: 'rdma_port_role{job="j",instance="n",device="d",port="1",role="uplink"}', values: 1x40}
      - {series: 'rdma_port_role{job="j",instance="n",device="q",port="1",role="uplink"}', values: 1x40}
      - {series: 'rdma_roce_pfc_pause_duration_total{job="j",instance="n",device="d",port="1",direction="rx",priority="3"}', values: 0+12000000x25}
      - {series: 'rdma_netdev_global_pause_duration_total{job="j",instance="n",device="q",port="1",direction="rx"}', values: 0+2400000x25}
      - {series: 'rdma_netdev_global_pause_duration_total{job="j",instance="n",device="d",port="1",direction="tx",netdev="e1"}', values: 0+6000000x25}
    alert_rule_test:
      - {alertname: RDMAPauseTime, eval_time: 4m, exp_alerts: []}
      - alertname: RDMAPauseTime
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: "j", instance: "n", device: "d", port: "1", severity: "warning", direction: "rx"}
            exp_annotations:
              summary: "n d/1: the fabric pauses the link 20% of the time"
              runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmapausetime
          - exp_labels: {job: "j", instance: "n", device: "d", port: "1", severity: "warning", direction: "tx", netdev: "e1"}
            exp_annotations:
              summary: "n d/1 (e1): the host pauses the link 10% of the time"
              runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmapausetime

  - name: RDMATransmitWait
    interval: 1m
    input_series:
      - {series: 'rdma_port_role{job="j",instance="n",device="d",port="1",role="uplink"}', values: 1x40}
      - {series: 'rdma_port_role{job="j",instance="n",device="q",port="1",role="uplink"}', values: 1x40}
      - {series: 'rdma_port_role{job="j",instance="n",device="old",port="1",role="uplink"}', values: 1x40}
      - {series: 'rdma_port_role{job="j",instance="n",device="vf",port="1",role="vf"}', values: 1x40}
      - {series: 'rdma_port_xmit_wait_total{job="j",instance="n",device="d",port="1"}', values: 0x5 3000000000 4294967295x33}
      - {series: 'rdma_port_xmit_wait_total{job="j",instance="n",device="q",port="1"}', values: 0+100000000x40}
      - {series: 'rdma_port_xmit_wait_total{job="j",instance="n",device="old",port="1"}', values: 4294967295x40}
      - {series: 'rdma_port_xmit_wait_total{job="j",instance="n",device="vf",port="1"}', values: 0x5 4294967295x34}
    alert_rule_test:
      - {alertname: RDMATransmitWait, eval_time: 4m, exp_alerts: []}
      - alertname: RDMATransmitWait
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: "j", instance: "n", device: "d", port: "1", severity: "info"}
            exp_annotations:
              summary: "n d/1: the fabric makes the port wait to send"
              runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmatransmitwait

  - name: RDMAExporterDown
    interval: 1m
    input_series:
      - {series: 'up{job="j",instance="n"}', values: 1x5 0x500}
      - {series: 'rdmastatd_build_info{job="j",instance="n"}', values: 1x5 stale}
      - {series: 'up{job="j",instance="q"}', values: 0x500}
    alert_rule_test:
      - {alertname: RDMAExporterDown, eval_time: 4m, exp_alerts: []}
      - alertname: RDMAExporterDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: "j", instance: "n", severity: "warning"}
            exp_annotations:
              summary: "n: rdmastatd does not answer"
              runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmaexporterdown
    promql_expr_test:
      - {expr: 'count(ALERTS{alertname="RDMAExporterDown",alertstate="firing"})', eval_time: 8h, exp_samples: [{value: 1}]}

  - name: RDMACollectorFailing
    interval: 1m
    input_series:
      # d is hung, so it has no role.
      - {series: 'rdma_collector_success{job="j",instance="n",device="d",collector="hw"}', values: 1 0 0 1 1 0x20}
      - {series: 'rdma_collector_success{job="j",instance="n",device="q",collector="port"}', values: 0x25}
      - {series: 'rdma_port_file_refused{job="j",instance="n",device="q",port="1",file="VL15_dropped"}', values: 1x25}
      - {series: 'rdma_port_role{job="j",instance="n",device="q",port="1",role="uplink"}', values: 1x40}
      - {series: 'rdma_finding{job="j",instance="n",device="d",rule="unreadable",severity="unknown"}', values: _x5 1x35}
      # The kernel cannot read the hardware counters safely, which excuses no other collector.
      - {series: 'rdma_port_role{job="j",instance="n",device="switchdev",port="1",role="uplink"}', values: 1x40}
      - {series: 'rdma_collector_success{job="j",instance="n",device="switchdev",collector="hw"}', values: 0x25}
      - {series: 'rdma_collector_success{job="j",instance="n",device="switchdev",collector="port"}', values: 1x5 0x20}
      - {series: 'rdma_port_file_refused{job="j",instance="n",device="switchdev",port="1",file="hw_counters"}', values: 1x25}
      - {series: 'rdma_finding{job="j",instance="n",device="switchdev",port="1",rule="unreadable",severity="unknown"}', values: _x5 1x35}
      - {series: 'rdma_port_role{job="j",instance="n",device="vf",port="1",role="vf"}', values: 1x40}
      - {series: 'rdma_collector_success{job="j",instance="n",device="vf",collector="hw"}', values: 0x25}
      # The devices cannot be listed.
      - {series: 'rdma_finding{job="j",instance="blind",rule="unreadable",severity="unknown"}', values: _x5 1x35}
    alert_rule_test:
      - {alertname: RDMACollectorFailing, eval_time: 4m, exp_alerts: []}
      - alertname: RDMACollectorFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: "j", instance: "n", device: "d", severity: "warning", collector: "hw"}
            exp_annotations:
              summary: "n d: the hw collector cannot read it"
              runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmacollectorfailing
          - exp_labels: {job: "j", instance: "n", device: "switchdev", severity: "warning", collector: "port"}
            exp_annotations:
              summary: "n switchdev: the port collector cannot read it"
              runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmacollectorfailing
          - exp_labels: {job: "j", instance: "blind", severity: "warning", rule: "unreadable"}
            exp_annotations:
              summary: "blind: rdmastatd cannot read it"
              runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmacollectorfailing

  - name: RDMALayoutMismatch
    interval: 1m
    input_series:
      - {series: 'rdma_layout_valid{job="j",instance="n",device="d",port="1"}', values: 1x5 0x5}
      - {series: 'rdma_layout_valid{job="j",instance="n",device="q",port="1"}', values: 1x10}
      - {series: 'rdma_finding{job="j",instance="n",device="d",port="1",rule="layout",severity="fault"}', values: _x6 1x5}
      - {series: 'rdma_port_role{job="j",instance="n",device="vf",port="1",role="vf"}', values: 1x40}
      - {series: 'rdma_finding{job="j",instance="n",device="vf",port="1",rule="layout",severity="fault"}', values: _x5 1x35}
    alert_rule_test:
      - {alertname: RDMALayoutMismatch, eval_time: 4m, exp_alerts: []}
      - alertname: RDMALayoutMismatch
        eval_time: 8m
        exp_alerts:
          - exp_labels: {job: "j", instance: "n", device: "d", port: "1", severity: "warning"}
            exp_annotations:
              summary: "n d/1: a dynamic counter makes the kernel read out of bounds"
              runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmalayoutmismatch
          - exp_labels: {job: "j", instance: "n", device: "vf", port: "1", severity: "warning"}
            exp_annotations:
              summary: "n vf/1: a dynamic counter makes the kernel read out of bounds"
              runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmalayoutmismatch

  - name: RDMATotalsHeld
    interval: 1m
    input_series:
      - {series: 'rdma_port_role{job="j",instance="n",device="d",port="1",role="uplink"}', values: 1x40}
      - {series: 'rdma_port_role{job="j",instance="n",device="q",port="1",role="uplink"}', values: 1x40}
      - {series: 'rdma_port_role{job="j",instance="n",device="vf",port="1",role="vf"}', values: 1x40}
      - {series: 'rdma_held_totals{job="j",instance="n",device="d",port="1"}', values: _x5 26x35}
      - {series: 'rdma_held_totals{job="j",instance="n",device="q",port="1"}', values: _x5 26 stale _x3 26x5 stale 26x9}
      - {series: 'rdma_held_totals{job="j",instance="n",device="vf",port="1"}', values: 26x40}
    alert_rule_test:
      - {alertname: RDMATotalsHeld, eval_time: 15m, exp_alerts: []}
      - alertname: RDMATotalsHeld
        eval_time: 25m
        exp_alerts:
          - exp_labels: {job: "j", instance: "n", device: "d", port: "1", severity: "warning"}
            exp_annotations:
              summary: "n d/1: totals lag, because the sums that the kernel gives cannot be used"
              runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmatotalsheld

  - name: RDMACounterSaturated
    interval: 1m
    input_series:
      - {series: 'rdma_port_role{job="j",instance="n",device="d",port="1",role="uplink"}', values: 1x40}
      - {series: 'rdma_port_role{job="j",instance="n",device="q",port="1",role="uplink"}', values: 1x40}
      - {series: 'rdma_port_role{job="j",instance="n",device="vf",port="1",role="vf"}', values: 1x40}
      - {series: 'rdma_counter_saturated{job="j",instance="n",device="d",port="1",counter="link_downed"}', values: 1x25}
      - {series: 'rdma_counter_saturated{job="j",instance="n",device="q",port="1",counter="port_xmit_wait"}', values: 1x25}
      - {series: 'rdma_counter_saturated{job="j",instance="n",device="vf",port="1",counter="link_downed"}', values: 1x25}
    alert_rule_test:
      - {alertname: RDMACounterSaturated, eval_time: 4m, exp_alerts: []}
      - alertname: RDMACounterSaturated
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: "j", instance: "n", device: "d", port: "1", severity: "info", counter: "link_downed"}
            exp_annotations:
              summary: "n d/1: link_downed can count no further"
              runbook_url: https://github.com/rdmastatd/rdmastatd/blob/main/docs/runbook.md#rdmacountersaturated

  - name: an unused port, a job that exits at 10m and a restart at 15m raise nothing
    interval: 1m
    input_series:
      - {series: 'rdma_port_role{job="j",instance="n",device="d",port="1",role="uplink"}', values: 1x14 stale _ 1x23}
      - {series: 'rdma_port_role{job="j",instance="n",device="d",port="2",role="uplink"}', values: 1x14 stale _ 1x23}
      - {series: 'rdma_held_totals{job="j",instance="n",device="d",port="1"}', values: _x10 26 stale}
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

  - name: a busy, healthy node raises nothing
    interval: 1m
    input_series:
      - {series: 'rdma_port_role{job="j",instance="n",device="roce",port="1",role="uplink"}', values: 1x40}
      - {series: 'rdma_port_role{job="j",instance="n",device="ib",port="1",role="uplink"}', values: 1x40}
      - {series: 'rdma_port_xmit_bytes_total{job="j",instance="n",device="roce",port="1"}', values: 0+2900000000000x40}
      - {series: 'rdma_packet_seq_err_total{job="j",instance="n",device="roce",port="1"}', values: 0+20x40}
      - {series: 'rdma_out_of_sequence_total{job="j",instance="n",device="roce",port="1"}', values: 0+20x40}
      - {series: 'rdma_local_ack_timeout_err_total{job="j",instance="n",device="roce",port="1"}', values: 0+2x40}
      - {series: 'rdma_rp_cnp_handled_total{job="j",instance="n",device="roce",port="1"}', values: 0+3000000x40}
      - {series: 'rdma_np_ecn_marked_roce_packets_total{job="j",instance="n",device="roce",port="1"}', values: 0+9000000x40}
      - {series: 'rdma_phy_rx_corrected_bits_total{job="j",instance="n",device="roce",port="1",netdev="e"}', values: 0+6000000000x40}
      - {series: 'rdma_phy_rx_crc_errors_total{job="j",instance="n",device="roce",port="1",netdev="e"}', values: 0+1x40}
      - {series: 'rdma_roce_pfc_pause_duration_total{job="j",instance="n",device="roce",port="1",netdev="e",direction="rx",priority="3"}', values: 0+600000x40}
      - {series: 'rdma_port_xmit_bytes_total{job="j",instance="n",device="ib",port="1"}', values: 0+2900000000000x40}
      - {series: 'rdma_symbol_error_total{job="j",instance="n",device="ib",port="1"}', values: 12x20 13x19}
      - {series: 'rdma_port_xmit_wait_total{job="j",instance="n",device="ib",port="1"}', values: 4200000000+10000000x9 4294967295x30}
      - {series: 'rdma_counter_saturated{job="j",instance="n",device="ib",port="1",counter="port_xmit_wait"}', values: _x10 1x30}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[40m])', eval_time: 40m, exp_samples: []}

  - name: a node without a device raises nothing
    interval: 1m
    input_series:
      - {series: 'up{job="j",instance="n"}', values: 1x40}
      - {series: 'rdmastatd_build_info{job="j",instance="n"}', values: 1x40}
      - {series: 'rdma_devices{job="j",instance="n"}', values: 0x40}
      - {series: 'rdma_finding{job="j",instance="n",rule="no-device",severity="unknown"}', values: 1x40}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[40m])', eval_time: 40m, exp_samples: []}
