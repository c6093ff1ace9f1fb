# Made up.
"project": "lab-project"
"slurm_cluster_name": "lab"
"slurm_control_host": "ctl"
"slurm_control_addr": null
"google_app_cred_path": "/etc/slurm/gce.json"
"cloud_parameters": {"resume_timeout": 420, "suspend_timeout": 60}
"network_storage":
- {"server_ip": "$controller", "remote_mount": "/apps", "local_mount": "/apps", "fs_type": "nfs"}
"partitions":
  "main":
    "partition_name": "main"
    "partition_conf": {"Default": "YES", "SuspendTime": "120"}
    "enable_job_exclusive": true
    "enable_placement_groups": true
    "zone_policy_allow": ["europe-west4-a"]
    "partition_nodes":
      "spot":
        "group_name": "spot"
        "instance_template": "https://www.googleapis.com/compute/v1/projects/lab-project/global/instanceTemplates/t"
        "node_count_static": 0
        "node_count_dynamic_max": 3
        "enable_spot_vm": true
        "node_conf": {"Weight": "2"}
