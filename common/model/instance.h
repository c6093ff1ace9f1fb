/* instance.h - what a cloud says of a machine. */
#pragma once
#include "base/base.h"

/* Set by the create call itself. The first two, never a name, make a machine ours. */
#define TAG_CLUSTER "slurmburst-cluster"
#define TAG_OWNER "slurmburst-owner"
#define TAG_BATCH "slurmburst-batch"

typedef enum {
    INSTANCE_UNKNOWN, /* a state that we do not know, which is no ground for anything */
    INSTANCE_STARTING,
    INSTANCE_RUNNING,
    INSTANCE_STOPPING, /* or being deleted */
    INSTANCE_STOPPED,
    INSTANCE_GONE,
} InstanceState;

typedef struct {
    char *ref; /* what get and destroy take; never reused */
    char *node;
    char *cluster, *owner, *batch; /* its tags, each NULL if missing */
    char *address;                 /* of its primary interface, or NULL */
    InstanceState state;
    const char *cloud, *location; /* filled in by the engine */
} Instance;

void instance_free(Instance *instance);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Instance, instance_free)
GPtrArray *instances_new(void);

/* Whether the cloud itself says that no job can be running there. */
gboolean instance_is_dead(const Instance *instance);
const char *instance_state_name(InstanceState state);

/* "NODE-BATCH", for clouds that let us name each machine, and the way back. A name of another
 * form is taken whole. */
char *instance_name(const char *node, const char *batch);
char *instance_node(const char *name, const char *batch);
