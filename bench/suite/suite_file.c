#include "bench/suite/suite.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bench/suite/fields.h"
#include "bench/suite/sweep.h"
#include "driver/source_file.h"
#include "results/json/values.h"
#include "support/embedded.h"
#include "support/map.h"
#include "support/spelling.h"

enum { MAX_INCLUDE_DEPTH = 8 };

typedef struct {
    const char *path;
    bool built_in;
} suite_file;

typedef struct {
    tl_arena *arena;
    tl_batch *batch;
    const tl_options *options;
    const tl_suite_field *benchmark_fields;
    tl_map entries; /* a job's title and type, to the benchmark that made it, as text */
} suite_loader;

static const tl_suite_field suite_fields[] = {
    {"name", TL_FIELD_TEXT},     {"description", TL_FIELD_TEXT},  {"benchmarks", TL_FIELD_LIST},
    {"include", TL_FIELD_TEXTS}, {"duration_s", TL_FIELD_NUMBER}, {0}};

/* A benchmark's own fields, and then the options of the table that a suite may set. */
static const tl_suite_field *benchmark_fields(tl_arena *arena)
{
    static const tl_suite_field own[] = {{"name", TL_FIELD_TEXT},   {"description", TL_FIELD_TEXT},
                                         {"file", TL_FIELD_TEXT},   {"program", TL_FIELD_TEXT},
                                         {"einsum", TL_FIELD_TEXT}, {"sizes", TL_FIELD_SIZES},
                                         {"sweep", TL_FIELD_TEXTS}, {"inputs", TL_FIELD_PATHS}};
    int count;
    const tl_option *table = tl_option_table(&count);
    tl_suite_field *fields = TL_NEW(arena, tl_suite_field, TL_COUNT(own) + count + 1),
                   *next = fields + TL_COUNT(own);
    memcpy(fields, own, sizeof own);
    for (const tl_option *option = table; option < table + count; option++)
        if (option->uses & TL_FOR_SUITE_FILE)
            *next++ = (tl_suite_field){option->name, TL_FIELD_SETTING};
    return fields;
}

/* A copy that outlasts the document, or NULL. */
static const char *text_of(tl_arena *arena, const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? tl_arena_strdup(arena, text) : NULL;
}

static tl_texts texts_of(tl_arena *arena, const json_t *object, const char *key)
{
    tl_texts texts = {0};
    const json_t *value = json_object_get(object, key);
    if (json_is_string(value))
        TL_PUSH(arena, texts, text_of(arena, object, key));
    for (size_t i = 0; i < json_array_size(value); i++)
        TL_PUSH(arena, texts, tl_arena_strdup(arena, json_string_value(json_array_get(value, i))));
    return texts;
}

static const char *either(const char *first, const char *second)
{
    return first ? first : second;
}

static const char *beside(tl_arena *arena, suite_file file, const char *path)
{
    if (file.built_in && strncmp(path, "../", 3) == 0)
        return tl_arena_strdup(arena, path + 3);
    int folder = *path == '/' ? 0 : (int)(basename(file.path) - file.path);
    return tl_arena_printf(arena, "%.*s%s", folder, file.path, path);
}

static tl_status read_program(tl_arena *arena, suite_file file, tl_source *source, tl_diag *diag)
{
    if (!file.built_in)
        return tl_source_read(arena, source, diag);
    source->text = tl_embedded_text(source->path);
    if (!source->text)
        return tl_fail(diag, TL_ERR_INPUT, "'%s' is not built in", source->path);
    source->length = strlen(source->text);
    return TL_OK;
}

static void read_parameters(tl_arena *arena, suite_file file, json_t *entry, tl_source *source)
{
    TL_LIST(tl_size) sizes = {0};
    TL_LIST(tl_input_file) files = {0};
    const char *name;
    json_t *value;
    json_object_foreach (json_object_get(entry, "sizes"), name, value) {
        TL_PUSH(arena, sizes, (tl_size){tl_arena_strdup(arena, name), json_integer_value(value)});
    }
    json_object_foreach (json_object_get(entry, "inputs"), name, value) {
        TL_PUSH(arena, files,
                (tl_input_file){tl_arena_strdup(arena, name),
                                beside(arena, file, json_string_value(value))});
    }
    source->sizes = sizes.items;
    source->size_count = sizes.count;
    source->files = files.items;
    source->file_count = files.count;
}

/* As it would be typed after its flag; NULL if the benchmark lacks it. */
static const char *setting_text(tl_arena *arena, const json_t *entry, const tl_option *option)
{
    const json_t *value =
        option->uses & TL_FOR_SUITE_FILE ? json_object_get(entry, option->name) : NULL;
    if (json_is_integer(value))
        return tl_arena_printf(arena, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    if (json_is_real(value))
        return tl_arena_printf(arena, "%.15g", json_real_value(value));
    if (json_is_boolean(value))
        return json_is_true(value) ? "true" : "false";
    return value ? text_of(arena, entry, option->name) : NULL;
}

/* Those that the command line has not set. */
static tl_status read_settings(const suite_loader *loader, const json_t *entry, tl_options *options,
                               tl_diag *diag)
{
    int count;
    const tl_option *table = tl_option_table(&count);
    for (const tl_option *option = table; option < table + count; option++) {
        const char *text = setting_text(loader->arena, entry, option);
        if (text && !tl_options_has(loader->options, option->name))
            TL_TRY(tl_options_set(loader->arena, options, option, text, diag));
    }
    return TL_OK;
}

static tl_status check_entry(const suite_loader *loader, json_t *entry, const char *place,
                             tl_diag *diag)
{
    TL_TRY(tl_check_fields(loader->arena, entry, loader->benchmark_fields, place, diag));
    bool has_file = json_object_get(entry, "file");
    if (has_file + !!json_object_get(entry, "program") + !!json_object_get(entry, "einsum") != 1)
        return tl_fail(diag, TL_ERR_INPUT, "%s needs exactly one of 'file', 'program' and 'einsum'",
                       place);
    if (json_object_get(entry, "name") ? !*tl_json_get_text(entry, "name") : !has_file)
        return tl_fail(diag, TL_ERR_INPUT, "%s needs a 'name'", place);
    if (json_object_get(entry, "level") && json_object_get(entry, "passes"))
        return tl_fail(diag, TL_ERR_INPUT, "%s has both 'level' and 'passes'", place);
    return TL_OK;
}

/* All but the text of a program that is in a file. */
static void read_source(tl_arena *arena, suite_file file, json_t *entry, tl_source *source)
{
    const char *path = text_of(arena, entry, "file"), *name = text_of(arena, entry, "name"),
               *einsum = text_of(arena, entry, "einsum");
    source->name = path && !name ? tl_path_stem(arena, path) : name;
    source->path = path ? beside(arena, file, path) : NULL;
    source->text = either(einsum, text_of(arena, entry, "program"));
    source->length = source->text ? strlen(source->text) : 0;
    source->is_einsum = einsum;
    read_parameters(arena, file, entry, source);
}

/* The program, its files, and the settings that shape its code. */
static char *work_of(tl_arena *arena, const tl_source *source, const json_t *entry)
{
    char *work = tl_arena_strdup(arena, either(source->text, ""));
    int count;
    const tl_option *table = tl_option_table(&count);
    for (const tl_option *option = table; option < table + count; option++) {
        const char *text = setting_text(arena, entry, option);
        if (text && option->uses & TL_FOR_EXPLAIN && strcmp(option->name, "seed") != 0)
            work = tl_arena_printf(arena, "%s\n%zu=%s", work, option->field, text);
    }
    for (int i = 0; i < source->file_count; i++)
        work = tl_arena_printf(arena, "%s\n%s", work, source->files[i].path);
    return work;
}

/* History and the gate know a benchmark by its name, sizes and type. So a job from `first` on that
 * shares those with an earlier one is dropped if it is the same work, and refused if not. */
static tl_status drop_repeats(suite_loader *loader, int first, const json_t *entry,
                              const char *place, tl_diag *diag)
{
    tl_arena *arena = loader->arena;
    int kept = first;
    for (int i = first; i < loader->batch->jobs.count; i++) {
        const tl_job *job = &loader->batch->jobs.items[i];
        const tl_source *source = &job->settings.source;
        const char *key =
            tl_arena_printf(arena, "%s\n%s\n%s", tl_job_title(arena, job),
                            either(source->shapes, ""), tl_json_get_text(entry, "dtype"));
        char *work = work_of(arena, source, entry);
        void **earlier = tl_map_slot(arena, &loader->entries, key, strlen(key));
        if (*earlier && strcmp(*earlier, work) != 0) {
            tl_diag_set(diag, (tl_span){0}, "%s has the name and sizes of an earlier one: %s",
                        place, tl_job_title(arena, job));
            tl_advise(diag, "give it a 'name' of its own");
            return TL_ERR_INPUT;
        }
        if (!*earlier)
            loader->batch->jobs.items[kept++] = *job;
        *earlier = work;
    }
    loader->batch->jobs.count = kept;
    return TL_OK;
}

static tl_status add_benchmark(suite_loader *loader, suite_file file, json_t *entry,
                               const char *place, tl_diag *diag)
{
    tl_arena *arena = loader->arena;
    TL_TRY(check_entry(loader, entry, place, diag));
    tl_options options = *loader->options;
    tl_source *source = &options.settings.source;
    tl_status status = read_settings(loader, entry, &options, diag);
    read_source(arena, file, entry, source);
    if (options.benchmark && !tl_text_contains(source->name, options.benchmark))
        return TL_OK;
    if (status == TL_OK && source->path)
        status = read_program(arena, file, source, diag);
    if (status != TL_OK) {
        TL_PUSH(arena, loader->batch->jobs,
                (tl_job){.settings = options.settings,
                         .status = TL_ERR_INPUT,
                         .diag = tl_arena_copy(arena, diag, 1, sizeof *diag)});
        return TL_OK;
    }
    int first = loader->batch->jobs.count;
    tl_texts sweeps = texts_of(arena, entry, "sweep");
    if (tl_sweep_add_jobs(loader->batch, &options.settings, sweeps.items, sweeps.count, diag) !=
        TL_OK)
        return tl_fail(diag, TL_ERR_INPUT, "%s: %s", place, diag->text);
    return drop_repeats(loader, first, entry, place, diag);
}

tl_texts tl_suite_list(tl_arena *arena)
{
    tl_texts names = {0};
    for (const tl_embedded_file *file = tl_embedded_files; file->path; file++)
        if (fnmatch("suites/*.json", file->path, FNM_PATHNAME) == 0)
            TL_PUSH(arena, names, tl_path_stem(arena, file->path));
    return names;
}

static tl_status fail_unknown_suite(tl_arena *arena, const char *name, tl_diag *diag)
{
    tl_suggestion suggestion = {.typed = name};
    tl_texts names = tl_suite_list(arena);
    for (int i = 0; i < names.count; i++)
        tl_suggestion_offer(&suggestion, names.items[i]);
    tl_diag_set(diag, (tl_span){0}, "there is no suite or file '%s'", name);
    if (suggestion.best)
        tl_advise(diag, "did you mean '%s'?", suggestion.best);
    else
        tl_advise(diag, "`tlbench suite` lists the built-in suites");
    return TL_ERR_INPUT;
}

static tl_status load(suite_loader *loader, suite_file from, const char *name, int depth,
                      tl_suite *suite, tl_diag *diag);

static tl_status read_suite(suite_loader *loader, suite_file file, json_t *document, int depth,
                            tl_suite *suite, tl_diag *diag)
{
    tl_arena *arena = loader->arena;
    const char *place = tl_arena_printf(arena, "the suite '%s'", file.path);
    TL_TRY(tl_check_fields(arena, document, suite_fields, place, diag));
    *suite =
        (tl_suite){.name = either(text_of(arena, document, "name"), tl_path_stem(arena, file.path)),
                   .description = either(text_of(arena, document, "description"), ""),
                   .duration = json_number_value(json_object_get(document, "duration_s"))};

    tl_texts includes = texts_of(arena, document, "include");
    if (includes.count > 0 && depth == MAX_INCLUDE_DEPTH)
        return tl_fail(diag, TL_ERR_INPUT, "%s includes itself, or is included %d deep", place,
                       MAX_INCLUDE_DEPTH);
    for (int i = 0; i < includes.count; i++)
        TL_TRY(load(loader, file, includes.items[i], depth + 1, &(tl_suite){0}, diag));

    const json_t *entries = json_object_get(document, "benchmarks");
    for (size_t i = 0; i < json_array_size(entries); i++)
        TL_TRY(add_benchmark(loader, file, json_array_get(entries, i),
                             tl_arena_printf(arena, "benchmark %zu of '%s'", i + 1, file.path),
                             diag));
    return TL_OK;
}

static tl_status load(suite_loader *loader, suite_file from, const char *name, int depth,
                      tl_suite *suite, tl_diag *diag)
{
    suite_file file = {tl_arena_printf(loader->arena, "suites/%s.json", name), true};
    const char *text = tl_embedded_text(file.path);
    json_t *document;
    if (text) {
        document = json_loads(text, 0, NULL);
        if (!document)
            return tl_fail_memory(diag);
    } else {
        file = (suite_file){beside(loader->arena, from, name), false};
        if (!strpbrk(name, "./") && access(file.path, F_OK) != 0)
            return fail_unknown_suite(loader->arena, name, diag);
        TL_TRY(tl_json_load(file.path, &document, diag));
    }
    tl_status status = read_suite(loader, file, document, depth, suite, diag);
    json_decref(document);
    return status;
}

tl_status tl_suite_load(const char *name_or_path, const tl_options *options, tl_suite *suite,
                        tl_batch *batch, tl_diag *diag)
{
    suite_loader loader = {.arena = batch->arena,
                           .batch = batch,
                           .options = options,
                           .benchmark_fields = benchmark_fields(batch->arena)};
    TL_TRY(load(&loader, (suite_file){.path = ""}, name_or_path, 0, suite, diag));
    if (batch->jobs.count > 0)
        return TL_OK;
    if (options->benchmark)
        return tl_fail(diag, TL_ERR_INPUT, "the suite '%s' has no benchmark with '%s' in its name",
                       suite->name, options->benchmark);
    return tl_fail(diag, TL_ERR_INPUT, "the suite '%s' has no benchmarks", suite->name);
}
