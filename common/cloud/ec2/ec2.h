/* ec2.h - Amazon EC2, over its Query API. */
#pragma once
#include "cloud/cloud.h"

extern const Provider ec2_provider;
