#include "driver/program.h"

static void report_new_notes(tl_program *program)
{
    const tl_module *module = program->module;
    tl_monitor *monitor = program->settings.monitor;
    for (int i = program->inputs.note_count; i < module->note_count; i++)
        tl_monitor_note(monitor, &program->settings.source, &module->notes[i]);
    tl_monitor_lock(monitor);
    program->inputs.notes = module->notes;
    program->inputs.note_count = module->note_count;
    tl_monitor_unlock(monitor);
}

tl_status tl_program_compile(tl_program *program, const tl_settings *settings, tl_diag *diag)
{
    *program = (tl_program){.settings = *settings, .has_inputs = settings->inputs != NULL};
    tl_module *module;
    TL_TRY(tl_module_compile(&settings->source, &module, diag));
    program->module = module;
    if (settings->inputs)
        program->inputs = *settings->inputs;
    else
        report_new_notes(program);
    return TL_OK;
}

tl_status tl_program_open(tl_program *program, const tl_settings *settings, tl_diag *diag)
{
    TL_TRY(tl_program_compile(program, settings, diag));
    return tl_settings_complete(&program->settings, &program->host, diag);
}

void tl_program_close(tl_program *program)
{
    if (!program->settings.inputs)
        tl_tensors_free(&program->inputs.tensors);
    tl_module_destroy(program->module);
    *program = (tl_program){0};
}

tl_status tl_program_load_inputs(tl_program *program, tl_diag *diag)
{
    if (program->has_inputs)
        return TL_OK;
    tl_monitor_activity(program->settings.monitor, "inputs", "");
    tl_tensors_free(&program->inputs.tensors);
    TL_TRY(tl_module_load_inputs(program->module, &program->inputs.tensors, diag));
    program->has_inputs = true;
    report_new_notes(program);
    return TL_OK;
}

tl_status tl_program_review_outputs(tl_program *program, const tl_tensors *outputs, tl_diag *diag)
{
    if (program->settings.inputs) /* the notes are then those of the inputs' owner */
        return TL_OK;
    TL_TRY(tl_module_review_outputs(program->module, &program->inputs.tensors, outputs, diag));
    report_new_notes(program);
    return TL_OK;
}
