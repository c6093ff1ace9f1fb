/* A CycleCloud template, from its grammar to the finished draft. */
#include "config/yaml.h"
#include "fuzz.h"
#include "import/parts.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count)
{
    g_autofree char *text = g_strndup((const char *)bytes, count);
    g_autoptr(GError) error = NULL;
    g_auto(Import) import = { 0 };

    import_init(&import, "template");
    if (!g_utf8_validate(text, -1, NULL))
        return 0;

    Doc *root = template_read(text, &error);

    assert_one_of(root, error);
    if (!root)
        return 0;
    root->key = g_strdup(import.path);
    g_ptr_array_add(import.files, root);
    import_cyclecloud(&import, root);
    import_list_the_rest(&import);
    g_free(import.error ? NULL : yaml_write(import.draft));
    return 0;
}
