/* Runs the built command as a user would: through bash, with tlbench on PATH, in a scratch folder
 * that has a link to examples/ and holds the cache and the history. The folder lasts as long as the
 * test program. */
#pragma once

#include <jansson.h>
#include <sys/types.h>

#include "tests/harness/check.h"

typedef struct {
    int status; /* 128 + the signal, if one ended it */
    const char *out, *err;
    json_t *json; /* standard output, if that is one JSON document */
} command_result;

/* What these return lasts until the program ends. */
command_result run_shell(const char *format, ...) TL_PRINTF(1, 2);

/* The same in two steps. Start the script with `exec` for the process to be the command's. */
pid_t start_shell(const char *script);
command_result finish_shell(pid_t process);

/* What the running script has written to standard error so far. */
const char *shell_errors_so_far(pid_t process);

const char *scratch_path(const char *name);
void write_scratch_file(const char *name, const char *text);

/* The member at a path such as "backends.0.name", or NULL. */
json_t *json_at(const json_t *document, const char *path);
double number_at(const json_t *document, const char *path);    /* NaN if it is no number */
const char *text_at(const json_t *document, const char *path); /* "" if it is no string */

/* A failure shows what the command printed. */
void check_status(command_result result, int status, const char *file, int line);
#define CHECK_STATUS(result, status) check_status(result, status, __FILE__, __LINE__)
