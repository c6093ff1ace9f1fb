/* parts.h - what the files of this provider share. */
#pragma once
#include "cloud/keys.h"
#include "cloud/kubernetes/kubernetes.h"

#define LABEL_NODE "slurmburst-node"
#define NOTE_GIVE_UP "slurmburst-give-up-ms" /* when a pod that is held up has failed */

/* keys.c */
extern const Key kube_cloud_keys[], kube_offer_keys[];
gboolean kube_check_cloud(const Doc *cloud, GError **error);
gboolean kube_check_offer(const Doc *offer, GError **error);

/* kubeconfig.c: the `cluster` and `user` that the settings lead to, with their paths made absolute.
 */
Json *kube_access(const Doc *settings, GError **error);

/* auth.c */
void kube_open(Cloud *cloud);
void kube_close(Cloud *cloud);
/* `request->url` is a path, and the server's address is put before it. */
HttpReply *kube_send(Cloud *cloud, const Request *request, GError **error);

/* api.c */
GString *kube_path(const char *group, const char *space, const char *collection);
Json *kube_call(Cloud *cloud, const char *method, const GString *path, Json *body, GError **error);
/* One page of a listing of that `kind`. */
Json *kube_page(Cloud *cloud, const GString *path, const char *kind, const char *cursor,
                char **next, GError **error);
/* The items of every page, as an array. */
Json *kube_list(Cloud *cloud, const GString *path, const char *kind, GError **error);

/* pod.c */
Json *kube_template(const Offer *offer, GError **error);
Json *kube_container(Json *pod);
char *kube_request(const Cloud *cloud, const Order *order, Json *pod);
void kube_name_pod(Json *pod, const char *node, const char *batch);

/* replies.c: pure. */
void kube_read_refusal(const HttpReply *reply, GError **error);
Instance *kube_read_pod(Json *pod, gint64 now_ms, GError **error);
gboolean kube_is_overdue(Json *pod, gint64 now_ms);
void kube_read_limits(Json *container, Shape *shape);

/* slinky.c */
Scale *kube_read_pool(Cloud *cloud, const Pool *pool, GError **error);
gboolean kube_resize_pool(Cloud *cloud, const Pool *pool, const Scale *scale, gint64 replicas,
                          GError **error);
