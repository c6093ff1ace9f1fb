/* keys.c - what cluster.yaml may say of a GCE project and its offers. */
#include "cloud/gce/parts.h"

#define NAME "[a-z]([-a-z0-9]{0,61}[a-z0-9])?"
#define RESOURCE                                                           \
    "(https://www\\.googleapis\\.com/compute/v1/)?[a-z0-9][-a-z0-9.:_]*(/" \
    "[A-Za-z0-9][-A-Za-z0-9.:_]*)*"

static const Key credential_keys[] = {
    { "file", KEY_PATH, KEY_REQUIRED, .help = "a service account's JSON key" },
    { 0 },
};

const Key gce_cloud_keys[] = {
    { "project", KEY_TEXT, KEY_REQUIRED | KEY_LOWER, "the project's id",
      .pattern = "[a-z0-9][-a-z0-9.:]{0,127}" },
    { "credentials", KEY_SECTION, KEY_REQUIRED, "how to sign in", .keys = credential_keys },
    KEYS_CONNECTION,
    { 0 },
};

static const Key disk_keys[] = {
    { "size", KEY_SIZE, .help = "the boot disk's size" },
    { "type", KEY_TEXT, KEY_LOWER, "a disk type such as pd-balanced", .pattern = NAME },
    { 0 },
};

const Key gce_offer_keys[] = {
    KEY_ROW_MARKET,
    { "machine", KEY_TEXT, KEY_LIST | KEY_LOWER, "a machine type such as c2-standard-60",
      .pattern = NAME },
    { "zone", KEY_TEXT, KEY_REQUIRED | KEY_LIST | KEY_LOWER, "a zone such as europe-west4-a",
      .pattern = "[a-z]+(-[a-z0-9]+){2,3}" },
    { "template", KEY_TEXT, .help = "an instance template's name or path", .pattern = RESOURCE },
    { "image", KEY_TEXT, .help = "an image's path, such as projects/P/global/images/family/F",
      .pattern = RESOURCE },
    { "subnet", KEY_TEXT,
      .help = "a subnet's name, or a path such as projects/P/regions/R/subnetworks/S",
      .pattern = RESOURCE },
    { "disk", KEY_SECTION, .help = "the boot disk", .keys = disk_keys },
    KEY_ROW_REQUEST,
    { 0 },
};

gboolean gce_check_offer(const Doc *offer, GError **error)
{
    if (doc_get(offer, "template") || (doc_get(offer, "machine") && doc_get(offer, "image")))
        return TRUE;
    return doc_fail_key(offer, error,
                        "\"%s\" is missing; give \"machine\" and \"image\", or a \"template\"",
                        doc_get(offer, "machine") ? "image" : "machine");
}
