/* providers.c - every provider in this build. */
#include "cloud/gce/gce.h"
#include "cloud/local/local.h"

const CloudType *const cloud_types[] = {
    &gce_provider.type,
    &local_provider.type,
    NULL,
};
