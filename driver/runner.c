#include "driver/runner.h"

#include "driver/agreement.h"
#include "driver/division.h"
#include "driver/limits.h"
#include "driver/tensors.h"

tl_status tl_runner_open(tl_runner *runner, const tl_settings *settings, tl_diag *diag)
{
    *runner = (tl_runner){0};
    TL_TRY(tl_program_compile(&runner->program, settings, diag));
    return tl_settings_use_one_context(&runner->program.settings, diag);
}

static void discard_code(tl_runner *runner)
{
    tl_executable_destroy(&runner->executable);
    tl_engine_close(&runner->engine);
    tl_optimized_free(&runner->optimized);
}

void tl_runner_close(tl_runner *runner)
{
    discard_code(runner);
    tl_tensors_free(&runner->outputs);
    tl_rounds_free(&runner->rounds);
    tl_program_close(&runner->program);
}

tl_status tl_runner_configure(tl_runner *runner, tl_diag *diag)
{
    tl_settings *settings = &runner->program.settings;
    TL_TRY(tl_settings_complete(settings, &runner->program.host, diag));
    runner->engine = tl_engine_for(settings, settings->backends.items[0]);
    runner->engine.options.caches_code = true;
    tl_optimized_init(&runner->optimized, &runner->program, settings, &runner->engine);
    return TL_OK;
}

static tl_status find_device(tl_runner *runner, tl_diag *diag)
{
    tl_engine *engine = &runner->engine;
    TL_TRY(tl_runner_configure(runner, diag));
    TL_TRY(tl_fail_unavailable(diag, tl_engine_probe(engine, diag),
                               tl_target_show(&engine->target).text));
    return tl_check_precision(runner->program.module->graph->dtype, engine, diag);
}

/* Optimizes, and refuses what the device cannot hold. */
static tl_status admit(tl_runner *runner, tl_diag *diag)
{
    TL_TRY(find_device(runner, diag));
    TL_TRY(tl_optimized_ensure(&runner->optimized, diag));
    return tl_check_memory(&runner->optimized, &runner->engine, 1, diag);
}

static tl_status generate_code(tl_runner *runner, tl_diag *diag)
{
    tl_monitor_activity(runner->program.settings.monitor, "codegen",
                        tl_target_show(&runner->engine.target).text);
    return tl_executable_create(&runner->executable, &runner->engine, runner->optimized.graph,
                                diag);
}

tl_status tl_runner_build(tl_runner *runner, tl_diag *diag)
{
    if (runner->executable.exec)
        return TL_OK;
    tl_status status = admit(runner, diag);
    if (status == TL_OK)
        status = generate_code(runner, diag);
    if (status != TL_OK)
        discard_code(runner);
    return status;
}

static tl_status execute(tl_runner *runner, const tl_tensors *inputs, tl_diag *diag)
{
    tl_program *program = &runner->program;
    TL_TRY(generate_code(runner, diag));
    TL_TRY(tl_tensors_alloc(&runner->outputs, &runner->optimized.graph->outputs, diag));
    tl_monitor_activity(program->settings.monitor, "execution",
                        tl_target_show(&runner->engine.target).text);
    TL_TRY(tl_executable_call(&runner->executable, inputs, &runner->outputs, NULL, diag));
    TL_TRY(tl_monitor_poll(program->settings.monitor, diag));
    TL_TRY(tl_rounds_record(&runner->rounds, &runner->executable, program->module,
                            program->settings.monitor, diag));
    return tl_program_review_outputs(program, &runner->outputs, diag);
}

static tl_status compute(tl_runner *runner, tl_diag *diag)
{
    TL_TRY(admit(runner, diag));
    TL_TRY(tl_check_time(&runner->optimized, &runner->engine, diag));
    TL_TRY(tl_program_load_inputs(&runner->program, diag));
    return execute(runner, &runner->program.inputs.tensors, diag);
}

static tl_status compute_on_ranks(tl_runner *runner, tl_division *division, tl_diag *diag)
{
    tl_program *program = &runner->program;
    TL_TRY(find_device(runner, diag));
    TL_TRY(tl_check_same_program(program, diag));
    TL_TRY(tl_division_plan(division, &runner->optimized, &runner->engine, diag));
    TL_TRY(tl_program_load_inputs(program, diag));
    TL_TRY(tl_check_same_inputs(program, diag));
    TL_TRY(tl_division_gather(division, &runner->engine, diag));
    return runner->optimized.graph ? execute(runner, &division->inputs, diag) : TL_OK;
}

tl_status tl_runner_compute(tl_runner *runner, const tl_settings *settings, tl_diag *diag)
{
    TL_TRY(tl_runner_open(runner, settings, diag));
    tl_division division = {0};
    tl_status status =
        settings->ranks ? compute_on_ranks(runner, &division, diag) : compute(runner, diag);
    discard_code(runner);
    tl_division_free(&division);
    tl_monitor_progress(settings->monitor, NULL);
    return status;
}
