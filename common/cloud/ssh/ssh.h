/* ssh.h - machines that exist already, and are started and stopped over SSH. */
#pragma once
#include "cloud/cloud.h"

extern const Provider ssh_provider;
