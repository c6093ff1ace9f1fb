partition_name: a
partition_nodeset: [cpu]
partition_nodeset_tpu: [tpu]
