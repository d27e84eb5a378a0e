# Cases of the panels that are empty on a healthy host. TestPanels replaces each expr,
# which is a panel's title, with that panel's query for node a and owner 7, and then
# runs promtool test rules.
rule_files: [../prometheus/rdmastatd.rules.yml]
group_eval_order: [rdmastatd.records, rdmastatd.alerts]
evaluation_interval: 1m
tests:
  - name: Ports down
    interval: 1m
    input_series:
      - {series: 'rdma_port_role{job="j",instance="a",device="d",port="1",role="uplink"}', values: 1x20}
      - {series: 'rdma_port_state{job="j",instance="a",device="d",port="1"}', values: 1x20}
      - {series: 'rdma_port_role{job="j",instance="b",device="d",port="1",role="uplink"}', values: 1x20}
      - {series: 'rdma_port_state{job="j",instance="b",device="d",port="1"}', values: 4x20}
      - {series: 'rdma_port_role{job="j",instance="c",device="d",port="1",role="uplink"}', values: 1x20}
      - {series: 'rdma_port_state{job="j",instance="c",device="d",port="1"}', values: 4x20}
      # No node has a cable here.
      - {series: 'rdma_port_role{job="j",instance="a",device="spare",port="1",role="uplink"}', values: 1x20}
      - {series: 'rdma_port_state{job="j",instance="a",device="spare",port="1"}', values: 1x20}
      - {series: 'rdma_port_role{job="j",instance="b",device="spare",port="1",role="uplink"}', values: 1x20}
      - {series: 'rdma_port_state{job="j",instance="b",device="spare",port="1"}', values: 1x20}
      - {series: 'rdma_port_role{job="j",instance="c",device="spare",port="1",role="uplink"}', values: 1x20}
      - {series: 'rdma_port_state{job="j",instance="c",device="spare",port="1"}', values: 1x20}
      - {series: 'rdma_port_role{job="j",instance="a",device="vf",port="1",role="vf"}', values: 1x20}
      - {series: 'rdma_port_state{job="j",instance="a",device="vf",port="1"}', values: 1x20}
      - {series: 'rdma_port_state{job="j",instance="b",device="vf",port="1"}', values: 4x20}
      - {series: 'rdma_port_state{job="j",instance="c",device="vf",port="1"}', values: 4x20}
      - {series: 'rdma_finding{job="j",instance="b",device="bond",port="1",rule="bond-member-down",severity="fault"}', values: 1x20}
      # This port is down for two reasons.
      - {series: 'rdma_finding{job="j",instance="a",device="d",port="1",rule="port-down",severity="fault"}', values: 1x20}
      - {series: 'rdma_port_role{job="j",instance="dark",device="only",port="1",role="uplink"}', values: 1x20}
      - {series: 'rdma_port_state{job="j",instance="dark",device="only",port="1"}', values: 1x20}
      - {series: 'rdma_finding{job="j",instance="dark",rule="all-ports-down",severity="fault"}', values: 1x20}
      - {series: 'rdma_finding{job="j",instance="c",device="hung",rule="unreadable",severity="unknown"}', values: 1x20}
    promql_expr_test:
      - expr: 'Ports down'
        eval_time: 10m
        exp_samples:
          - {labels: '{}', value: 3}
      - expr: 'Which ports are down'
        eval_time: 10m
        exp_samples:
          - {labels: '{job="j",instance="a",device="d",port="1"}', value: 1}
          - {labels: '{job="j",instance="b",device="bond",port="1"}', value: 1}
          - {labels: '{job="j",instance="dark",device="only",port="1"}', value: 1}
      - expr: 'Unreadable devices'
        eval_time: 10m
        exp_samples:
          - {labels: '{}', value: 1}

  - name: Link errors
    interval: 1m
    input_series:
      - {series: 'rdma_port_role{job="j",instance="a",device="bond",port="1",role="uplink"}', values: 1x20}
      - {series: 'rdma_port_role{job="j",instance="a",device="ib",port="1",role="uplink"}', values: 1x20}
      - {series: 'rdma_port_role{job="j",instance="a",device="q",port="1",role="uplink"}', values: 1x20}
      - {series: 'rdma_port_role{job="j",instance="a",device="plane",port="1",role="plane"}', values: 1x20}
      - {series: 'rdma_phy_rx_crc_errors_total{job="j",instance="a",device="bond",port="1",netdev="e0"}', values: 0+60x20}
      - {series: 'rdma_phy_rx_crc_errors_total{job="j",instance="a",device="bond",port="1",netdev="e1"}', values: 0+60x20}
      - {series: 'rdma_phy_rx_pcs_symbol_err_total{job="j",instance="a",device="bond",port="1",netdev="e0"}', values: 0+60x20}
      - {series: 'rdma_counter_saturated{job="j",instance="a",device="ib",port="1",counter="symbol_error"}', values: 1x20}
      - {series: 'rdma_counter_saturated{job="j",instance="a",device="q",port="1",counter="port_xmit_wait"}', values: 1x20}
      - {series: 'rdma_symbol_error_total{job="j",instance="a",device="q",port="1"}', values: 0+1.5x20}
      - {series: 'rdma_symbol_error_total{job="j",instance="a",device="plane",port="1"}', values: 0+60x20}
    promql_expr_test:
      - expr: 'Ports with link errors'
        eval_time: 10m
        exp_samples:
          - {labels: '{}', value: 2}
      - expr: 'Which ports have link errors'
        eval_time: 10m
        exp_samples:
          - {labels: '{job="j",instance="a",device="bond",port="1",sign="rx_crc_errors_phy"}', value: 1}
          - {labels: '{job="j",instance="a",device="bond",port="1",sign="rx_pcs_symbol_err_phy"}', value: 1}
          - {labels: '{job="j",instance="a",device="ib",port="1",sign="symbol_error is saturated"}', value: 1}
      - expr: 'Ports by likely cause'
        eval_time: 10m
        exp_samples:
          - {labels: '{cause="cable"}', value: 1}

  - name: Nodes that differ
    interval: 1m
    input_series:
      - {series: 'rdma_port_role{job="j",instance="a",device="d",port="1",role="uplink"}', values: 1x20}
      - {series: 'rdma_device_info{job="j",instance="a",device="d",board_id="x",firmware="28.39"}', values: 1x20}
      - {series: 'rdma_pcie_link_width{job="j",instance="a",device="d"}', values: 8x20}
      - {series: 'rdma_pcie_link_transfers_per_second{job="j",instance="a",device="d"}', values: 32000000000x20}
      - {series: 'rdma_port_mtu_bytes{job="j",instance="a",device="d",port="1"}', values: 9000x20}
      - {series: 'rdma_port_role{job="j",instance="b",device="d",port="1",role="uplink"}', values: 1x20}
      - {series: 'rdma_device_info{job="j",instance="b",device="d",board_id="x",firmware="28.43"}', values: 1x20}
      - {series: 'rdma_pcie_link_width{job="j",instance="b",device="d"}', values: 16x20}
      - {series: 'rdma_pcie_link_transfers_per_second{job="j",instance="b",device="d"}', values: 16000000000x20}
      - {series: 'rdma_port_mtu_bytes{job="j",instance="b",device="d",port="1"}', values: 9000x20}
      - {series: 'rdma_port_role{job="j",instance="c",device="d",port="1",role="uplink"}', values: 1x20}
      - {series: 'rdma_device_info{job="j",instance="c",device="d",board_id="x",firmware="28.43"}', values: 1x20}
      - {series: 'rdma_pcie_link_width{job="j",instance="c",device="d"}', values: 16x20}
      - {series: 'rdma_pcie_link_transfers_per_second{job="j",instance="c",device="d"}', values: 32000000000x20}
      - {series: 'rdma_port_mtu_bytes{job="j",instance="c",device="d",port="1"}', values: 1500x20}
      - {series: 'rdma_port_role{job="j",instance="d",device="d",port="1",role="uplink"}', values: 1x20}
      - {series: 'rdma_device_info{job="j",instance="d",device="d",board_id="x",firmware="28.43"}', values: 1x20}
      - {series: 'rdma_pcie_link_width{job="j",instance="d",device="d"}', values: 16x20}
      - {series: 'rdma_pcie_link_transfers_per_second{job="j",instance="d",device="d"}', values: 32000000000x20}
      - {series: 'rdma_port_mtu_bytes{job="j",instance="d",device="d",port="1"}', values: 9000x20}
      # Another model, and a port with another purpose.
      - {series: 'rdma_port_role{job="j",instance="e",device="d",port="1",role="uplink"}', values: 1x20}
      - {series: 'rdma_device_info{job="j",instance="e",device="d",board_id="y",firmware="22.1"}', values: 1x20}
      - {series: 'rdma_port_role{job="j",instance="d",device="storage",port="1",role="uplink"}', values: 1x20}
      - {series: 'rdma_device_info{job="j",instance="d",device="storage",board_id="x",firmware="28.43"}', values: 1x20}
      - {series: 'rdma_port_mtu_bytes{job="j",instance="d",device="storage",port="1"}', values: 1500x20}
    promql_expr_test:
      - expr: 'Nodes that differ'
        eval_time: 10m
        exp_samples:
          - {labels: '{}', value: 3}
      - expr: 'What differs'
        eval_time: 10m
        exp_samples:
          - {labels: '{job="j",instance="a",device="d",setting="firmware",value="28.39"}', value: 1}
          - {labels: '{job="j",instance="a",device="d",setting="PCIe lanes",value="8"}', value: 1}
          - {labels: '{job="j",instance="b",device="d",setting="PCIe GT/s",value="16"}', value: 1}
          - {labels: '{job="j",instance="c",device="d",setting="MTU",value="1500"}', value: 1}

  - name: A job
    interval: 1m
    input_series:
      - {series: 'rdma_port_role{job="j",instance="a",device="bad",port="1",role="uplink"}', values: 1x20}
      - {series: 'rdma_owner_info{job="j",instance="a",device="bad",owner_kind="slurm",owner="7"}', values: _x5 1x15}
      - {series: 'rdma_port_role{job="j",instance="a",device="good",port="1",role="uplink"}', values: 1x20}
      - {series: 'rdma_owner_info{job="j",instance="a",device="good",owner_kind="slurm",owner="7"}', values: _x5 1x15}
      - {series: 'rdma_port_role{job="j",instance="a",device="shared",port="1",role="uplink"}', values: 1x20}
      - {series: 'rdma_owner_info{job="j",instance="a",device="shared",owner_kind="slurm",owner="7"}', values: _x5 1x15}
      - {series: 'rdma_port_role{job="j",instance="a",device="bad",port="2",role="representor"}', values: 1x20}
      - {series: 'rdma_owner_info{job="j",instance="a",device="shared",owner_kind="slurm",owner="8"}', values: 1x20}
      - {series: 'rdma_port_role{job="j",instance="a",device="theirs",port="1",role="uplink"}', values: 1x20}
      - {series: 'rdma_owner_info{job="j",instance="a",device="theirs",owner_kind="slurm",owner="8"}', values: 1x20}
      - {series: 'rdma_roce_pfc_pause_duration_total{job="j",instance="a",device="bad",port="1",direction="rx",priority="3"}', values: 0+30000000x20}
      - {series: 'rdma_link_downed_total{job="j",instance="a",device="bad",port="1"}', values: 0x16 1x3}
      - {series: 'rdma_symbol_error_total{job="j",instance="a",device="shared",port="1"}', values: 0+60x20}
      - {series: 'rdma_symbol_error_total{job="j",instance="a",device="theirs",port="1"}', values: 0+60x20}
      - {series: 'rdma_port_xmit_bytes_total{job="j",instance="a",device="good",port="1"}', values: 0+6000x20}
      - {series: 'rdma_port_rcv_bytes_total{job="j",instance="a",device="good",port="1"}', values: 0+6000x20}
      - {series: 'rdma_port_xmit_bytes_total{job="j",instance="a",device="shared",port="1"}', values: 0+6000x20}
      - {series: 'rdma_collector_success{job="j",instance="a",device="shared",collector="owners"}', values: 1x20}
      - {series: 'rdma_owner_packet_seq_err_total{job="j",instance="a",device="shared",port="1",owner_kind="slurm",owner="8"}', values: _x18 600x2}
      - {series: 'rdma_owner_rx_write_requests_total{job="j",instance="a",device="shared",port="1",owner_kind="slurm",owner="8"}', values: _x18 900x2}
    promql_expr_test:
      - expr: 'The job''s ports, by likely cause'
        eval_time: 20m
        exp_samples:
          - {labels: '{job="j",instance="a",device="bad",port="1",cause="fabric"}', value: 1}
          - {labels: '{job="j",instance="a",device="bad",port="1",cause="cable"}', value: 0.25}
          - {labels: '{job="j",instance="a",device="good",port="1",cause="none"}', value: 0}
          - {labels: '{job="j",instance="a",device="shared",port="1",cause="unknown: shared"}', value: 0}
      - expr: 'The job''s evidence'
        eval_time: 20m
        exp_samples:
          - {labels: '{job="j",instance="a",device="bad",port="1",cause="fabric",sign="rx_pause"}', value: 1}
          - {labels: '{job="j",instance="a",device="bad",port="1",cause="cable",sign="link_downed"}', value: 1}
      - expr: 'The job''s traffic'
        eval_time: 20m
        exp_samples:
          - {labels: '{}', value: 800}
      - expr: 'The job''s most paused ports'
        eval_time: 20m
        exp_samples:
          - {labels: '{job="j",instance="a",device="bad",port="1",direction="rx",owner_kind="slurm",owner="7"}', value: 0.5}
      - expr: 'The job''s errors and congestion'
        eval_time: 20m
        exp_samples:
          - {labels: '{sign="link_downed"}', value: 0.0033}
      - expr: 'Likely causes on this node'
        eval_time: 20m
        exp_samples:
          - {labels: '{device="bad",port="1",cause="fabric",sign="rx_pause"}', value: 1}
          - {labels: '{device="bad",port="1",cause="cable",sign="link_downed"}', value: 1}
          - {labels: '{device="shared",port="1",cause="cable",sign="symbol_error"}', value: 1}
          - {labels: '{device="theirs",port="1",cause="cable",sign="symbol_error"}', value: 1}
      - expr: 'Lost packets by owner'
        eval_time: 20m
        exp_samples:
          - {labels: '{device="shared",port="1",owner_kind="slurm",owner="8"}', value: 2}
      - expr: 'Incoming writes by owner'
        eval_time: 20m
        exp_samples:
          - {labels: '{device="shared",port="1",owner_kind="slurm",owner="8"}', value: 3}
