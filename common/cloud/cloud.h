/* cloud.h - the provider table. A provider only translates: each function makes one attempt and
 * names the class of its failure. Retries, paging, pacing, batching and fallback are the engine's.
 * Every function that takes a Cloud may yield. */
#pragma once
#include "config/config.h"
#include "model/instance.h"
#include "model/launch.h"
#include "net/client.h"
#include "store/pace.h"

typedef struct Provider Provider;

/* One account, as one program uses it. */
typedef struct {
    const Provider *provider;
    const Config *config;
    const char *name;
    const Doc *settings;
    Client client;
    void *state; /* the provider's */
} Cloud;

/* Machines to make. */
typedef struct {
    const char *batch_id;
    const GPtrArray *nodes;
    const NodeSet *nodeset;
    const Offer *offer;
    const char *startup; /* the text of startup.sh */
} Order;

/* How a create request stands. */
typedef struct {
    char *operation; /* what to poll, unless done */
    gboolean done;
    int made;      /* when done: how many machines exist, or -1 if the cloud does not say */
    GError *fault; /* when done: why some were not made, if the cloud says */
} Progress;

void progress_clear(Progress *progress);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Progress, progress_clear)

typedef struct {
    const char *location;
    const char *batch_id; /* NULL for all of the cluster's machines */
    const char *cursor;   /* NULL for the first page */
} Query;

typedef enum {
    CALL_CREATE,
    CALL_DESTROY,
    CALL_LIST, /* on its own budget, so that it cannot starve launches */
    CALL_READ,
    CALL_CLASSES,
} CallClass;

struct Provider {
    CloudType type;                /* first, so that a CloudType leads back to its Provider */
    guint max_create, max_destroy; /* machines in one call */
    Rate rates[CALL_CLASSES];

    /* Optional. Neither does any I/O. */
    void (*open)(Cloud *cloud);
    void (*close)(Cloud *cloud);

    /* The create request, which the ledger keeps. It must tag each machine, and creates nothing. */
    char *(*prepare)(Cloud *cloud, const Order *order, GError **error);

    /* Sends batch->request under batch->token. Sending it again must make nothing new. */
    gboolean (*submit)(Cloud *cloud, const Batch *batch, Progress *progress, GError **error);

    /* Needed if submit can leave an operation. FAULT_NOT_FOUND if the cloud has forgotten it. */
    gboolean (*poll)(Cloud *cloud, const Batch *batch, Progress *progress, GError **error);

    /* Adds machines with our cluster's tag. Sets `next` unless this was the last page. */
    gboolean (*list_page)(Cloud *cloud, const Query *query, GPtrArray *instances, char **next,
                          GError **error);

    /* A launch's machine, asked for directly. FAULT_NOT_FOUND only if it is certainly not there. */
    Instance *(*get)(Cloud *cloud, const Launch *launch, GError **error);

    /* Asks for these to go, with their disks and interfaces. One that is not there counts as done.
     */
    gboolean (*destroy)(Cloud *cloud, const char *location, const GPtrArray *refs, GError **error);

    /* The machine's nominal size. `gpu_type` is interned. */
    gboolean (*shape)(Cloud *cloud, const Offer *offer, Shape *shape, GError **error);
};

/* Every provider in this build, up to a NULL. */
extern const CloudType *const cloud_types[];

/* `state_dir` may be NULL, and then credentials are not cached. */
Cloud *cloud_open(const Config *config, const CloudConfig *account, World *world,
                  const char *state_dir);
void cloud_close(Cloud *cloud);

/* A row of a provider's table of error codes, which ends with a row that has none. */
typedef struct {
    const char *code;
    Fault fault;
} FaultRule;

/* `code` may be NULL. FAULT_NONE if no row has it. */
Fault fault_lookup(const FaultRule *rules, const char *code);

/* startup.sh with this batch's own lines at its top. `prelude` is shell text that defines
 * node_name(), a function that prints which node this machine is. `site_script`, unless NULL, is
 * start-up data of the site's own, to be run before slurmd starts. */
char *cloud_startup_script(const Order *order, const char *prelude, const char *site_script);

/* Rows that the key tables of most providers share. */
#define KEYS_CONNECTION                                                                         \
    { "endpoint", KEY_URL, .help = "the API's address, in place of the public one" },           \
        { "ca_file", KEY_PATH, .help = "the certificates to trust, in place of the system's" }, \
    {                                                                                           \
        "proxy", KEY_TEXT, .help = "the proxy for https requests",                              \
                           .pattern = "(https?|socks5h?)://[A-Za-z0-9._-]+(:[0-9]{1,5})?/?",    \
                           .rule = "a URL such as http://proxy:3128, with no password"          \
    }
#define KEY_ROW_MARKET                                                                    \
    {                                                                                     \
        "market", KEY_CHOICE, KEY_LIST, "on-demand, spot, or both in order", "on-demand", \
            .choices = CHOICES("on-demand", "spot")                                       \
    }
#define KEY_ROW_REQUEST                                                     \
    {                                                                       \
        "request", KEY_MAP, .help = "members to merge into the create call" \
    }
