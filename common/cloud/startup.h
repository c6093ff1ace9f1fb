/* startup.h - what a new machine is given to run. */
#pragma once
#include "cloud/cloud.h"

/* startup.sh with this batch's own lines at its top. `prelude` is shell text that defines
 * node_name(), a function that prints which node this machine is, and may define instance_id()
 * anew if the machine's ref is not NODE-BATCH. `site_script`, unless NULL, is
 * start-up data of the site's own, to be run before slurmd starts. */
char *startup_script(const Order *order, const char *prelude, const char *site_script);

/* The same as user data for cloud-init, in base64. `site_data`, in base64 or NULL, may be anything
 * that cloud-init takes. Fails if the whole passes `max_bytes` before encoding. */
char *startup_user_data(const Order *order, const char *prelude, const char *site_data,
                        gsize max_bytes, GError **error);
