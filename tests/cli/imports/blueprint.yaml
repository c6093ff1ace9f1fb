# Made up.
blueprint_name: lab
vars:
  project_id: lab-project
  deployment_name: 1-Big_Science-Lab
  zone: europe-west4-a
  machine_type: c2-standard-8
  sizes: {most: 6}
  family: hpc-$(vars.sizes.most)
  labels: {team: physics}
deployment_groups:
- group: primary
  modules:
  - {id: net, source: modules/network/pre-existing-vpc, settings: {subnetwork_name: hpc}}
  - id: home
    source: modules/file-system/pre-existing-network-storage
    settings: {server_ip: 10.0.0.9, remote_mount: /export, local_mount: /home, fs_type: nfs}
  - id: A_very-long_nodeset_name
    source: github.com/example/toolkit//community/modules/compute/schedmd-slurm-gcp-v6-nodeset?ref=v1/2
    use: [net]
    settings:
      node_count_static: 1
      node_count_dynamic_max: $(vars.sizes.most)
      enable_spot_vm: true
      zones: [europe-west4-b]
      instance_image: {project: images, family: $(vars.family)}
      guest_accelerator: [{type: nvidia-tesla-t4, count: 2}]
      node_conf: {Weight: 5, Features: fast}
      labels: {kind: spot}
      startup_script: echo hush
  - id: part
    source: community/modules/compute/schedmd-slurm-gcp-v6-partition
    use: [A_very-long_nodeset_name]
    settings: {partition_name: main, is_default: true, suspend_time: 90, resume_timeout: 900}
  - id: ctl
    source: community/modules/scheduler/schedmd-slurm-gcp-v6-controller
    use: [net, part, home]
