# Google Compute Engine, with a node that is always on and a set of GPU nodes.
cluster: hpc                    # Slurm's ClusterName
controller:
  host: ctl
  address: 10.0.0.5             # as the nodes reach it
timeouts: {resume: 10m, idle: 5m}
fast_start: true

clouds:
  google:
    type: gce
    project: my-project
    credentials: {file: /etc/slurm/gce.json}
    # An offer's keys, set here, are defaults for this cloud's offers.
    image: projects/my-project/global/images/family/hpc
    subnet: hpc

nodesets:
  cpu:                          # nodes cpu-[1-64]
    min: 1                      # always on
    max: 64
    offers:                     # tried in order: spot in both zones, then on-demand in both
      - market: [spot, on-demand]
        machine: c2-standard-60
        zone: [europe-west4-a, europe-west4-b]
        disk: {size: 100GiB, type: pd-balanced}
  gpu:
    nodes: gpu[01-04]
    idle: 2m
    slurm: {Features: a100, Weight: 10}
    offers:
      - machine: a2-highgpu-2g
        zone: europe-west4-a
        request:                # merged into the bulkInsert call
          instanceProperties:
            scheduling: {automaticRestart: false}

partitions:
  burst:
    nodesets: [cpu, gpu]
    slurm: {MaxTime: "24:00:00"}
