/* gce.h - Google Compute Engine, over its v1 REST API. */
#pragma once
#include "cloud/cloud.h"

extern const Provider gce_provider;
