/* azure.h - Azure virtual machines, over the Resource Manager API. */
#pragma once
#include "cloud/cloud.h"

extern const Provider azure_provider;
