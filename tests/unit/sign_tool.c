/* sign_tool - for each line of JSON that describes a request, prints its Authorization header. */
#include <stdio.h>
#include <stdlib.h>

#include "cloud/ec2/parts.h"

int main(void)
{
    char *line = NULL;
    size_t room = 0;

    while (getline(&line, &room, stdin) > 0) {
        g_autoptr(Json) json = json_parse(line, strlen(line), NULL);
        g_autoptr(Secret) key =
            aws_key_new(json_text(json, "id"), json_text(json, "secret"), json_text(json, "token"));
        const Request request = { "POST", json_text(json, "url"), TYPE_FORM,
                                  .body = json_text(json, "body") };
        g_auto(GStrv) headers = aws_sign(key, json_text(json, "region"), json_text(json, "service"),
                                         &request, json_number(json, "time", 0) * SECOND_MS);

        puts(headers[1]);
    }
    free(line);
    return 0;
}
