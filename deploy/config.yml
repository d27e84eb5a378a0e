# Settings for every rdmastatd command. Each key is the name of a flag, and
# flags override this file: see rdmastatd --help. To use a setting, remove the
# one # before it and before its section.

#device:
#  # Regular expressions for the whole name or PCI address. An excluded device
#  # gets no request at all.
#  include: []
#  exclude:
#    - mlx5_[89]
#    - "0000:a3:00.[0-3]"
#  vfs: true

#collector:
#  port: true
#  ethtool: true
#  resources: true
#  # Shows job ids and process names to whoever can scrape.
#  owners: false

#owners:
#  counters: [packet_seq_err, out_of_sequence, local_ack_timeout_err]
#  max: 64
#  interval: 1s

# What "rdmastatd check" wants of this node.
#expect:
#  - ports=8,rate=400,link=ib
#fail-on:
#  - symbol_error=100

#web:
#  listen-address: ":9879"
