# Renders a cluster.yaml. It needs no provider, and makes nothing in any cloud.

terraform {
  required_version = ">= 1.3"
}

locals {
  own_partitions = { for name in keys(var.nodesets) : name => { nodesets = [name] } }

  cluster = merge(var.settings, {
    version    = 1
    cluster    = var.cluster
    controller = { for key, value in var.controller : key => value if value != null }
    clouds     = var.clouds
    nodesets   = var.nodesets
    # A conditional would need both of its results to have one type.
    partitions = [var.partitions, local.own_partitions][var.partitions == null ? 1 : 0]
  })
}

output "cluster_yaml" {
  description = "The text of cluster.yaml."
  value       = yamlencode(local.cluster)
}
