/* For each line of input, prints its names, a tab, and those compressed again; or "invalid". */
#include <stdio.h>
#include <stdlib.h>

#include "base/hostlist.h"
#include "base/text.h"

int main(void)
{
    char *line = NULL;

    for (size_t size = 0; getline(&line, &size, stdin) > 0;) {
        g_autoptr(GPtrArray) names = hostlist_expand(line, NULL);
        g_autofree char *joined = names ? text_join(names, " ") : NULL;
        g_autofree char *compressed = names ? hostlist_compress(names) : NULL;

        printf("%s\t%s\n", names ? joined : "invalid", names ? compressed : "");
    }
    free(line);
    return 0;
}
