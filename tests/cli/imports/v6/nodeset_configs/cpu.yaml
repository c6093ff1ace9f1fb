nodeset_name: cpu
instance_template: t
node_count_static: 2
node_count_dynamic_max: 2
reservation_name: kept
