/* floor URL BODY HEADER... - one POST through libcurl, and nothing else. */
#include <curl/curl.h>

int main(int argc, char **argv)
{
    CURL *curl = curl_easy_init();
    struct curl_slist *headers = NULL;

    if (argc < 3)
        return 2;
    for (int i = 3; i < argc; i++)
        headers = curl_slist_append(headers, argv[i]);
    curl_easy_setopt(curl, CURLOPT_URL, argv[1]);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, argv[2]);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    return curl_easy_perform(curl) != CURLE_OK;
}
