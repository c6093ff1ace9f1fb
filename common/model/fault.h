/* fault.h - every cloud's errors, reduced to what the engine does about them. */
#pragma once
#include "base/error.h"

#define CLOUD_ERROR (cloud_error_quark())
GQuark cloud_error_quark(void);

/* The codes of CLOUD_ERROR. The ledger stores these numbers. */
typedef enum {
    FAULT_NONE = 0,
    FAULT_UNKNOWN = 1, /* alone among these, the request may have taken effect */
    FAULT_CAPACITY = 2,
    FAULT_QUOTA = 3,
    FAULT_THROTTLED = 4,
    FAULT_DENIED = 5,
    FAULT_INVALID = 6,
    FAULT_NOT_FOUND = 7,
    FAULT_EXISTS = 8,
    FAULT_UNREACHABLE = 9, /* nothing was sent */
    FAULT_MACHINE = 10,    /* of one machine, which says nothing of the others */
} Fault;

/* Sets a CLOUD_ERROR and returns FALSE. */
#define fail_cloud(error, fault, ...) fail_with((error), CLOUD_ERROR, (fault), __VA_ARGS__)

/* An error of another domain arose on our side, before anything was sent: FAULT_INVALID. */
Fault fault_of(const GError *error);

/* Whether the same call may succeed a moment later. */
gboolean fault_is_passing(Fault fault);

/* "capacity", for a metric's label. NULL past the last. */
const char *fault_word(Fault fault);

/* "over quota at PLACE: the cloud's own words; the next step", short enough for a node's reason. */
char *fault_describe(const GError *error, const char *place);
