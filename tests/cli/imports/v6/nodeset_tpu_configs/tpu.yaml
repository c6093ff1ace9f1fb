nodeset_name: tpu
node_type: v3-8
