#include "model/fault.h"

#include "base/text.h"

GQuark cloud_error_quark(void)
{
    return g_quark_from_static_string("slurmburst-cloud-error");
}

Fault fault_of(const GError *error)
{
    if (!error)
        return FAULT_NONE;
    return error->domain == CLOUD_ERROR ? (Fault)error->code : FAULT_INVALID;
}

gboolean fault_is_passing(Fault fault)
{
    return fault == FAULT_UNKNOWN || fault == FAULT_THROTTLED || fault == FAULT_UNREACHABLE;
}

typedef struct {
    const char *name, *advice;
} Wording;

static const Wording *wording_of(Fault fault)
{
    static const Wording wordings[] = {
        [FAULT_NONE] = { "no fault", "carry on" },
        [FAULT_UNKNOWN] = { "cloud error", "check the cloud's status" },
        [FAULT_CAPACITY] = { "no capacity", "add zones or machine types to the offers" },
        [FAULT_QUOTA] = { "over quota", "raise the quota, or lower max" },
        [FAULT_THROTTLED] = { "throttled", "raise the account's rate limits" },
        [FAULT_DENIED] = { "denied", "check the credentials and their permissions" },
        [FAULT_INVALID] = { "bad request", "correct cluster.yaml and generate again" },
        [FAULT_NOT_FOUND] = { "not found", "check the names in cluster.yaml" },
        [FAULT_EXISTS] = { "name taken", "look for a machine or disk of that name" },
        [FAULT_UNREACHABLE] = { "unreachable", "check the network, proxy and ca_file" },
        [FAULT_MACHINE] = { "machine failure", "check that machine" },
    };

    return &wordings[(guint)fault < G_N_ELEMENTS(wordings) ? fault : FAULT_UNKNOWN];
}

static const char *fault_name(Fault fault)
{
    return wording_of(fault)->name;
}

char *fault_describe(const GError *error, const char *place)
{
    g_autofree char *said = text_one_line(error->message, 260);
    gsize length = strlen(said);

    if (length && said[length - 1] == '.' && !g_str_has_suffix(said, "..."))
        said[length - 1] = '\0';
    return g_strdup_printf("%s at %s: %s; %s", fault_name(fault_of(error)), place, said,
                           wording_of(fault_of(error))->advice);
}

const char *fault_word(Fault fault)
{
    static const char *const words[] = { "none",      "unknown",     "capacity", "quota",
                                         "throttled", "denied",      "invalid",  "not_found",
                                         "exists",    "unreachable", "machine" };

    return (guint)fault < G_N_ELEMENTS(words) ? words[fault] : NULL;
}
