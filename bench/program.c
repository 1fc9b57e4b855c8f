#include "bench/program.h"

#include <inttypes.h>
#include <stdlib.h>

#include "bench/json.h"

enum { SHORT_SOURCE = 4096, SHORT_EQUATIONS = 1200 };

static const char *name_of(const tl_program *program)
{
    return program->settings.source.name ? program->settings.source.name : "program";
}

static json_t *id_json(const tl_program *program)
{
    tl_json_writer id;
    if (!tl_json_writer_open(&id))
        return NULL;
    fputs(name_of(program), id.out);
    for (int i = 0; i < program->module->size_count; i++)
        fprintf(id.out, "%s%s=%" PRId64, i == 0 ? "/input_id:" : ",",
                program->module->sizes[i].name, program->module->sizes[i].size);
    return tl_json_writer_close(&id);
}

static json_t *sizes_json(const tl_module *module)
{
    json_t *sizes = json_object();
    for (int i = 0; i < module->size_count; i++)
        sizes = tl_json_merge(
            sizes, json_pack("{sI}", module->sizes[i].name, (json_int_t)module->sizes[i].size));
    return sizes;
}

/* Of a short program only. */
static json_t *equations_json(const tl_program *program)
{
    tl_json_writer writer;
    tl_diag diag;
    if (program->settings.source.length > SHORT_SOURCE)
        return json_null();
    if (!tl_json_writer_open(&writer))
        return NULL;
    tl_status status = tl_module_print_equations(program->module, writer.out, &diag);
    json_t *equations = tl_json_writer_close(&writer);
    if (status == TL_OK && json_string_length(equations) <= SHORT_EQUATIONS)
        return equations;
    json_decref(equations);
    return json_null();
}

static json_t *heading_json(const tl_program *program)
{
    const tl_module *module = program->module;
    const tl_source *source = &program->settings.source;
    json_t *notes = json_array();
    for (int i = 0; i < module->note_count; i++)
        notes = tl_json_append(notes, tl_json_text(module->notes[i].text));
    return json_pack("{si so so so ss ss sI so so so}", "schema", 1, "id", id_json(program), "name",
                     tl_json_text(name_of(program)), "sizes", sizes_json(module), "dtype",
                     tl_dtype_describe(module->graph->dtype)->name, "strategy", module->strategy,
                     "seed", (json_int_t)source->seed, "equations", equations_json(program),
                     "notes", notes, "environment",
                     tl_environment_json(&program->settings, &program->host));
}

tl_status tl_program_open(tl_program *program, const tl_settings *settings, tl_diag *diag)
{
    *program = (tl_program){.settings = *settings};
    TL_TRY(tl_settings_complete(&program->settings, &program->host, diag));
    if (settings->inputs) {
        program->inputs = *settings->inputs;
        program->has_inputs = true;
    }
    tl_module *module;
    TL_TRY(tl_module_compile(&settings->source, &module, diag));
    program->module = module;
    for (int i = 0; i < module->note_count; i++)
        tl_monitor_note(settings->monitor, &settings->source, &module->notes[i]);
    program->heading = heading_json(program);
    return program->heading ? TL_OK : tl_fail_memory(diag);
}

void tl_program_close(tl_program *program)
{
    tl_verifier_destroy(program->verifier);
    if (!program->settings.inputs)
        tl_tensors_free(&program->inputs);
    json_decref(program->heading);
    tl_module_destroy(program->module);
    *program = (tl_program){0};
}

tl_status tl_program_load_inputs(tl_program *program, tl_diag *diag)
{
    if (program->has_inputs)
        return TL_OK;
    tl_monitor_activity(program->settings.monitor, "inputs", "");
    tl_tensors_free(&program->inputs);
    TL_TRY(tl_module_load_inputs(program->module, &program->inputs, diag));
    program->has_inputs = true;
    return TL_OK;
}
