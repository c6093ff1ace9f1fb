#include "config/yaml.h"

#include <yaml.h>

static int take_output(void *data, unsigned char *buffer, size_t size)
{
    g_string_append_len(data, (const char *)buffer, (gssize)size);
    return 1;
}

static void emit(yaml_emitter_t *emitter, yaml_event_t *event)
{
    if (!yaml_emitter_emit(emitter, event))
        g_error("cannot write YAML: %s", emitter->problem);
}

static void emit_scalar(yaml_emitter_t *emitter, const char *text, gboolean quoted)
{
    yaml_event_t event;

    yaml_scalar_event_initialize(&event, NULL, NULL, (yaml_char_t *)text, (int)strlen(text), 1, 1,
                                 quoted ? YAML_DOUBLE_QUOTED_SCALAR_STYLE : YAML_ANY_SCALAR_STYLE);
    emit(emitter, &event);
}

static void emit_node(yaml_emitter_t *emitter, const Doc *doc)
{
    yaml_event_t event;

    if (!doc->items) {
        emit_scalar(emitter, doc->text ? doc->text : "null", doc->quoted);
        return;
    }
    if (doc->kind == DOC_MAP)
        yaml_mapping_start_event_initialize(&event, NULL, NULL, 1, YAML_BLOCK_MAPPING_STYLE);
    else
        yaml_sequence_start_event_initialize(&event, NULL, NULL, 1, YAML_BLOCK_SEQUENCE_STYLE);
    emit(emitter, &event);
    EACH (const Doc, item, doc->items) {
        if (item->key)
            emit_scalar(emitter, item->key,
                        same(item->key, "<<") || same(item->key, "~") || !*item->key ||
                            !g_ascii_strcasecmp(item->key, "null"));
        emit_node(emitter, item);
    }
    if (doc->kind == DOC_MAP)
        yaml_mapping_end_event_initialize(&event);
    else
        yaml_sequence_end_event_initialize(&event);
    emit(emitter, &event);
}

char *yaml_write(const Doc *doc)
{
    GString *text = g_string_new(NULL);
    yaml_emitter_t emitter;
    yaml_event_t event;

    yaml_emitter_initialize(&emitter);
    yaml_emitter_set_output(&emitter, take_output, text);
    yaml_emitter_set_unicode(&emitter, 1);
    yaml_emitter_set_width(&emitter, -1);

    yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING);
    emit(&emitter, &event);
    yaml_document_start_event_initialize(&event, NULL, NULL, NULL, 1);
    emit(&emitter, &event);
    emit_node(&emitter, doc);
    yaml_document_end_event_initialize(&event, 1);
    emit(&emitter, &event);
    yaml_stream_end_event_initialize(&event);
    emit(&emitter, &event);

    yaml_emitter_delete(&emitter);
    return g_string_free(text, FALSE);
}
