# Made up.
project: lab-project
slurm_cluster_name: my-lab
cluster_id: 6f1c
