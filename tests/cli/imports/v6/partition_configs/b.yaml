partition_name: b
partition_nodeset: [cpu]
