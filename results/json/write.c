#include <string.h>

#include "results/json/json.h"
#include "results/json/schema.h"

static json_t *parse_original(const char *original)
{
    return json_loads(original, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
}

static json_t *amend_text(json_t *stored, const char *key, const char *text)
{
    if (strcmp(tl_json_get_text(stored, key), text) == 0)
        return stored;
    return tl_json_merge(stored, json_pack("{so}", key, tl_json_text(text)));
}

static json_t *amend_backends(json_t *stored, const tl_result *result)
{
    if (json_array_size(json_object_get(stored, "backends")) == (size_t)result->backends.count)
        return stored;
    json_t *kept = json_array();
    for (int i = 0; i < result->backends.count; i++)
        kept = tl_json_append(kept, parse_original(result->backends.items[i].original));
    json_t *first = json_object_get(json_array_get(kept, 0), "execution");
    return tl_json_merge(stored, json_pack("{sO* so}", "execution", first, "backends", kept));
}

static json_t *result_json(const tl_result *result)
{
    if (!result->original)
        return tl_record_write(&tl_result_type, result);
    json_t *stored = amend_backends(parse_original(result->original), result);
    stored = amend_text(stored, "uid", result->saved.uid);
    stored = amend_text(stored, "label", result->saved.label);
    return amend_text(stored, "saved_at", result->saved.saved_at);
}

static json_t *batch_json(const tl_batch_result *batch)
{
    json_t *results = json_array();
    for (int i = 0; i < batch->results.count; i++)
        results = tl_json_append(results, result_json(batch->results.items[i]));
    return tl_json_merge(json_pack("{si so}", "schema", TL_SCHEMA, "results", results),
                         tl_record_write(&tl_batch_type, batch));
}

static json_t *main_part_json(const tl_document *document)
{
    const struct {
        const tl_record_type *type;
        const void *record;
    } parts[] = {{&tl_comparison_type, document->comparison},
                 {&tl_precision_type, document->precision},
                 {&tl_explanation_type, document->explanation},
                 {&tl_stage_type, document->stage},
                 {&tl_passes_type, document->passes},
                 {&tl_devices_type, document->devices},
                 {&tl_suites_type, document->suites}};
    if (document->result)
        return result_json(document->result);
    if (document->batch)
        return batch_json(document->batch);
    if (document->report)
        return json_pack("{si so}", "schema", TL_SCHEMA, "report", tl_json_text(document->report));
    for (int i = 0; i < TL_COUNT(parts); i++)
        if (parts[i].record)
            return tl_record_write(parts[i].type, parts[i].record);
    return json_object();
}

tl_status tl_document_write_json(FILE *out, const tl_document *document, int digits, tl_diag *diag)
{
    return tl_json_print(
        out, tl_json_merge(main_part_json(document), tl_record_write(&tl_document_type, document)),
        digits, diag);
}

char *tl_result_to_text(const tl_result *result)
{
    json_t *value = result_json(result);
    char *text = json_dumps(value, JSON_COMPACT);
    json_decref(value);
    return text;
}

uint64_t tl_result_hash(const tl_result *result)
{
    json_t *value = result_json(result);
    uint64_t hash = tl_json_hash(value);
    json_decref(value);
    return hash;
}
