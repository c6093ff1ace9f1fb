/* kubernetes.h - a pod for each node, and the replicas of Slinky's NodeSets. */
#pragma once
#include "cloud/cloud.h"

extern const Provider kubernetes_provider;
