/* local.h - each machine is a real slurmd on this host, with a port of its own. For demos and
 * tests: it needs SlurmdUser to be SlurmUser. */
#pragma once
#include "cloud/cloud.h"

extern const Provider local_provider;
