#include <stdlib.h>
#include <string.h>

#include "tests/harness/programs.h"

tl_module *compile_program(const char *text)
{
    tl_source source = {.name = "test", .text = text, .length = strlen(text)};
    tl_module *module;
    tl_diag diag;
    if (tl_module_compile(&source, &module, &diag) != TL_OK) {
        FAIL("%s\n%s", diag.text, text);
        abandon_test();
    }
    return module;
}

char *read_program(const char *path)
{
    FILE *file = fopen(path, "r");
    REQUIRE(file != NULL);
    char *text = NULL;
    size_t capacity = 0;
    ssize_t length = getdelim(&text, &capacity, '\0', file);
    fclose(file);
    REQUIRE(length > 0);
    return text;
}
