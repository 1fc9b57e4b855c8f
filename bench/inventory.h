/* What there is, as the documents that docs/command.md describes. NULL if memory ran out. */
#pragma once

#include <jansson.h>

json_t *tl_passes_json(void);
json_t *tl_devices_json(const char *cpu_name); /* NULL for the host's */
