/* parts.h - what the files of this provider share. */
#pragma once
#include "cloud/ssh/ssh.h"
#include "net/json.h"

/* A host has no tags, so each node that we have started has a record here, in JSON: its `cluster`,
 * `owner` and `batch`, a `phase`, and any `address` or `fault`; and the offer's settings, so that
 * it can be stopped whatever becomes of cluster.yaml. A new start replaces the record. */
#define PHASE_NEW "new"
#define PHASE_WAKING "waking"   /* powered on, and not yet reached */
#define PHASE_STARTED "started" /* or perhaps so: a second start would end the first one's jobs */
#define PHASE_FAILED "failed"

/* records.c. Holding a node's lock keeps a late stop from following a new start. */
Lock *ssh_lock(Cloud *cloud, const char *node, GError **error);
char *ssh_record_path(const Cloud *cloud, const char *node);
/* An empty object if there is none. */
Json *ssh_record_read(const Cloud *cloud, const char *node, GError **error);
gboolean ssh_record_write(const Cloud *cloud, const char *node, Json *record, GError **error);
/* NULL for an empty record. */
Instance *ssh_record_instance(const char *node, Json *record);

/* hosts.c */
char *ssh_fill(const char *text, const char *node);
GPtrArray *ssh_host_keys(const Cloud *cloud, const char *host, GError **error);
gboolean ssh_power_on(Cloud *cloud, const char *node, Json *record, GError **error);
/* Notes the host's address in the record. */
gboolean ssh_command(Cloud *cloud, const char *node, Json *record, const char *command,
                     GError **error);
