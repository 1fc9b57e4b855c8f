#include "results/json/json.h"
#include "results/json/schema.h"

typedef struct {
    tl_arena *arena;
    json_t *value;
    tl_document document;
    tl_results *results; /* gets the document's; may be NULL */
} json_reading;

static const char *keep_original(tl_arena *arena, const json_t *value)
{
    size_t flags = JSON_COMPACT | JSON_ENCODE_ANY, size = json_dumpb(value, NULL, 0, flags);
    char *text = TL_NEW(arena, char, size + 1);
    return size > 0 && json_dumpb(value, text, size, flags) == size ? text : NULL;
}

static void *read_record(tl_arena *arena, const tl_record_type *type, const json_t *object)
{
    void *record = tl_arena_alloc(arena, 1, type->size);
    tl_record_read(arena, type, object, record);
    return record;
}

static tl_status read_result(tl_arena *arena, const json_t *object, tl_result **read, tl_diag *diag)
{
    tl_result *result = *read = read_record(arena, &tl_result_type, object);
    const json_t *backends = json_object_get(object, "backends");
    bool is_kept = (result->original = keep_original(arena, object)) != NULL;
    for (int i = 0; i < result->backends.count && is_kept; i++) {
        const char *original = keep_original(arena, json_array_get(backends, (size_t)i));
        is_kept = (result->backends.items[i].original = original) != NULL;
    }
    return is_kept ? TL_OK : tl_fail_memory(diag);
}

static bool has_list(const json_t *object, const char *key)
{
    return json_is_array(json_object_get(object, key));
}

static bool is_result(const json_t *value)
{
    return *tl_json_get_text(value, "id") && has_list(value, "backends");
}

static tl_status read_batch(tl_arena *arena, const json_t *object, tl_batch_result **batch,
                            tl_diag *diag)
{
    const json_t *list = json_object_get(object, "results");
    *batch = read_record(arena, &tl_batch_type, object);
    (*batch)->has_run = has_list(object, "failed");
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (!is_result(json_array_get(list, i)))
            return tl_fail(diag, TL_ERR_INPUT, "one of the results lacks its 'id' or 'backends'");
        tl_result *result;
        TL_TRY(read_result(arena, json_array_get(list, i), &result, diag));
        TL_PUSH(arena, (*batch)->results, result);
    }
    return TL_OK;
}

static tl_status read_document(void *context, tl_diag *diag)
{
    json_reading *r = context;
    tl_document *document = &r->document;
    double schema = json_number_value(json_object_get(r->value, "schema"));
    if (schema > TL_SCHEMA)
        return tl_fail(diag, TL_ERR_INPUT, "it has schema %g, which needs a newer tlbench", schema);
    tl_record_read(r->arena, &tl_document_type, r->value, document);
    if (is_result(r->value))
        TL_TRY(read_result(r->arena, r->value, &document->result, diag));
    else if (has_list(r->value, "results"))
        TL_TRY(read_batch(r->arena, r->value, &document->batch, diag));
    else if (has_list(r->value, "variants"))
        document->comparison = read_record(r->arena, &tl_comparison_type, r->value);
    else if (has_list(r->value, "precisions"))
        document->precision = read_record(r->arena, &tl_precision_type, r->value);
    if (r->results)
        tl_document_add_results(r->arena, document, r->results);
    return TL_OK;
}

static tl_status read_and_release(json_reading *r, tl_guarded_fn *read, tl_diag *diag)
{
    tl_status status = tl_arena_guard(r->arena, read, r, diag);
    json_decref(r->value);
    return status;
}

tl_status tl_document_load(tl_arena *arena, const char *path, tl_document *document, tl_diag *diag)
{
    json_reading r = {.arena = arena};
    TL_TRY(tl_json_load(path, &r.value, diag));
    tl_status status = read_and_release(&r, read_document, diag);
    *document = r.document;
    if (status == TL_OK && tl_document_has_measurements(document))
        return TL_OK;
    tl_diag_set(diag, (tl_span){0}, "cannot use '%s': %s", path,
                status == TL_OK ? "it holds no results" : diag->text);
    tl_advise(diag,
              "give what a benchmark, suite, history, compare or precision prints with --json");
    return TL_ERR_INPUT;
}

tl_status tl_results_load(tl_arena *arena, const char *path, tl_results *results, tl_diag *diag)
{
    json_reading r = {.arena = arena, .results = results};
    TL_TRY(tl_json_load(path, &r.value, diag));
    tl_status status = read_and_release(&r, read_document, diag);
    if (status != TL_OK)
        return tl_fail(diag, status, "cannot use '%s': %s", path, diag->text);
    if (r.document.result || r.document.batch)
        return TL_OK;
    tl_diag_set(diag, (tl_span){0}, "'%s' holds no benchmark results", path);
    tl_advise(diag, "give what a benchmark, a sweep, a suite or history prints with --json");
    return TL_ERR_INPUT;
}

static tl_status read_one_result(void *context, tl_diag *diag)
{
    json_reading *r = context;
    return read_result(r->arena, r->value, &r->document.result, diag);
}

tl_status tl_result_from_text(tl_arena *arena, const char *text, tl_result **result, tl_diag *diag)
{
    json_error_t error;
    json_reading r = {.arena = arena, .value = json_loads(text, JSON_ALLOW_NUL, &error)};
    if (!r.value)
        return json_error_code(&error) == json_error_out_of_memory
                   ? tl_fail_memory(diag)
                   : tl_fail(diag, TL_ERR_INPUT, "a result is not valid JSON");
    tl_status status = read_and_release(&r, read_one_result, diag);
    *result = r.document.result;
    return status;
}
