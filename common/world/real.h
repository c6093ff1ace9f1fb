/* real.h - the parts of the real World. Private to world/. */
#pragma once
#include <curl/curl.h>

#include "world/world.h"

typedef struct {
    World world;
    CURLM *multi; /* NULL until the first request, as starting TLS is slow */
    guint transfers;
    GPtrArray *waits;
} RealWorld;

/* Yields until one of `fds`, where -1 is none, can be read, or for `timeout_ms`. */
void real_wait(RealWorld *real, const int fds[2], gint64 timeout_ms);

/* The same for one socket, and poll()'s `events`. */
void real_wait_socket(RealWorld *real, int fd, short events, gint64 timeout_ms);

CommandResult *real_ssh(World *world, const Remote *remote, GError **error);
Verdict real_unmunge(const char *credential, const char *payload, gint64 *skew_s);

HttpReply *real_http(World *world, const HttpRequest *request, GError **error);

/* Moves the transfers along, and wakes the task of each that has ended. */
void real_http_pump(RealWorld *real);

CommandResult *real_run(World *world, const Command *command, GError **error);

gboolean real_service_start(World *world, const Service *service, GError **error);
gboolean real_service_find(World *world, const char *record, char **note, gboolean *alive,
                           GError **error);
gboolean real_service_end(World *world, const char *record, GError **error);
