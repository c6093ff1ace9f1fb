# The smallest cluster: each node is a slurmd on the controller itself. For trying things out:
#   slurmburst generate local.yaml --standalone --out DIR
cluster: demo
controller:
  host: localhost
  address: 127.0.0.1
fast_start: true

clouds:
  here:
    type: local

nodesets:
  demo:
    max: 3
    idle: 30s
    shape: {cpus: 1, memory: 256MiB}

partitions:
  main:
    nodesets: [demo]
    default: true
