#include "results/json/schema.h"

#include "results/document.h"

/* Each table is about the struct that T stands for, and a member's key is its name there. */
#define AT(member, its_kind) .key = #member, .kind = (its_kind), .offset = offsetof(T, member)
#define PLAIN(member) AT(member, TL_MEMBER_KIND(T, member))
#define CHOICE(member, names) AT(member, TL_MEMBER_CHOICE), .choices = (names)
#define INLINE(member, of) AT(member, TL_MEMBER_INLINE), .type = &(of)
#define OBJECT(member, of) AT(member, TL_MEMBER_OBJECT), .type = &(of)
#define POINTER(member, of) AT(member, TL_MEMBER_POINTER), .type = &(of)
#define LIST(member, of) AT(member, TL_MEMBER_LIST), .type = &(of)
#define SCHEMA .key = "schema", .kind = TL_MEMBER_SCHEMA
#define OR_NULL .empty = TL_EMPTY_AS_NULL
#define IF_SET .empty = TL_EMPTY_LEFT_OUT
#define MEMBERS(...)                                                                               \
    {                                                                                              \
        sizeof(T), (const tl_record_member[])                                                      \
        {                                                                                          \
            __VA_ARGS__, {0}                                                                       \
        }                                                                                          \
    }

static bool is_saved(const void *result)
{
    return *((const tl_result *)result)->saved.uid;
}

static bool was_measured(const void *row)
{
    return ((const tl_precision_row *)row)->verification;
}

static bool was_surveyed(const void *table)
{
    return ((const tl_precision_table *)table)->environment;
}

static bool has_run(const void *batch)
{
    return ((const tl_batch_result *)batch)->has_run;
}

static bool is_suite(const void *batch)
{
    return ((const tl_batch_result *)batch)->suite;
}

/* clang-format off */

/* The parts */

#define T tl_summary
static const tl_record_type summary = MEMBERS(
    {PLAIN(iterations)}, {PLAIN(mean_ms)}, {PLAIN(std_dev_ms)}, {PLAIN(min_ms)}, {PLAIN(max_ms)},
    {PLAIN(times_ms)}, {PLAIN(median_ms)}, {PLAIN(ci95_ms)}, {PLAIN(outliers)});
#undef T

#define T tl_pass_effect
static const tl_record_type pass_effect = MEMBERS(
    {PLAIN(name)}, {PLAIN(median_ms)}, {PLAIN(changed)}, {PLAIN(nodes_before)},
    {PLAIN(nodes_after)}, {PLAIN(flops_before)}, {PLAIN(flops_after)});
#undef T

#define T tl_optimization
static const tl_record_type optimization = MEMBERS(
    {INLINE(times, summary)}, {LIST(passes, pass_effect)});
#undef T

#define T tl_context_times
static const tl_record_type context_times = MEMBERS(
    {INLINE(times, summary)}, {PLAIN(name)}, {PLAIN(host), IF_SET}, {PLAIN(device), IF_SET},
    {PLAIN(threads), IF_SET});
#undef T

#define T tl_machine_load
static const tl_record_type load = MEMBERS(
    {PLAIN(busy)}, {PLAIN(involuntary_switches)}, {PLAIN(switches_per_s)},
    {PLAIN(stolen_fraction)});
#undef T

#define T tl_counters
static const tl_record_type counters = MEMBERS(
    {PLAIN(cycles)}, {PLAIN(instructions)}, {PLAIN(cache_misses)});
#undef T

#define T tl_execution
static const tl_record_type execution = MEMBERS(
    {INLINE(times, summary)}, {PLAIN(batch)}, {PLAIN(gflops)}, {PLAIN(gbytes_per_s)},
    {PLAIN(elements_per_s)}, {PLAIN(roofline_fraction)}, {LIST(contexts, context_times)},
    {PLAIN(setups)}, {POINTER(load, load)}, {POINTER(counters, counters)});
static const tl_record_type variant_execution = MEMBERS(
    {INLINE(times, summary)}, {PLAIN(batch)}, {PLAIN(gflops)}, {PLAIN(gbytes_per_s)});
#undef T

#define T tl_fixpoint_rounds
const tl_record_type tl_fixpoint_type = MEMBERS({PLAIN(name)}, {PLAIN(rounds)});
#undef T

#define T tl_check_result
static const tl_record_type check = MEMBERS(
    {PLAIN(ok)}, {PLAIN(method)}, {PLAIN(cells), IF_SET}, {PLAIN(second_run_cells), IF_SET},
    {PLAIN(step_cells), IF_SET}, {PLAIN(max_error)}, {PLAIN(tolerance)}, {PLAIN(mismatch), OR_NULL},
    {PLAIN(reason), OR_NULL});
#undef T

#define T tl_environment
static const tl_record_type environment = MEMBERS(
    {PLAIN(tlbench)}, {PLAIN(build), OR_NULL}, {PLAIN(llvm)}, {PLAIN(blas)}, {PLAIN(blas_kernel)},
    {PLAIN(cpu)}, {PLAIN(threads)}, {PLAIN(cpus)}, {PLAIN(cpu_target), OR_NULL}, {PLAIN(host)}, {PLAIN(os)});
#undef T

#define T tl_heading
const tl_record_type tl_heading_type = MEMBERS(
    {SCHEMA}, {PLAIN(id)}, {PLAIN(name)}, {PLAIN(sizes)}, {PLAIN(dtype), OR_NULL},
    {PLAIN(strategy), OR_NULL}, {PLAIN(seed)}, {PLAIN(equations), OR_NULL}, {PLAIN(notes)},
    {POINTER(environment, environment)});
#undef T

#define T tl_cost_summary
static const tl_record_type cost = MEMBERS(
    {PLAIN(flops)}, {PLAIN(bytes)}, {PLAIN(peak_bytes)}, {PLAIN(estimated), IF_SET});
static const tl_record_type full_cost = MEMBERS(
    {PLAIN(flops)}, {PLAIN(bytes)}, {PLAIN(peak_bytes)}, {PLAIN(log2_multiply_adds)},
    {PLAIN(log2_largest_tensor)}, {PLAIN(estimated), IF_SET});
#undef T

#define T tl_plan_summary
static const tl_record_type plan = MEMBERS(
    {PLAIN(level), OR_NULL}, {PLAIN(passes)}, {POINTER(cost, cost)});
static const tl_record_type full_plan = MEMBERS(
    {PLAIN(level), OR_NULL}, {PLAIN(passes)}, {POINTER(cost, full_cost)});
#undef T

#define T tl_skip
static const tl_record_type skip = MEMBERS({PLAIN(name)}, {PLAIN(reason)});
#undef T

/* One benchmark */

#define T tl_transfers
static const tl_record_type transfers = MEMBERS({PLAIN(upload_ms)}, {PLAIN(download_ms)});
#undef T

#define T tl_roof
static const tl_record_type roof = MEMBERS(
    {PLAIN(bound)}, {PLAIN(peak_gflops)}, {PLAIN(peak_gbytes_per_s)}, {PLAIN(flops_per_byte)});
#undef T

#define T tl_profile_step
static const tl_record_type profile_step = MEMBERS(
    {PLAIN(name)}, {PLAIN(equation)}, {PLAIN(line)}, {PLAIN(kernel)}, {PLAIN(detail)}, {PLAIN(median_ms)}, {PLAIN(share)},
    {PLAIN(gflops)});
#undef T

#define T tl_backend_result
static const tl_record_type backend = MEMBERS(
    {PLAIN(name)}, {PLAIN(device)}, {PLAIN(threads)}, {POINTER(codegen, summary)},
    {POINTER(execution, execution)}, {OBJECT(verification, check)}, {POINTER(transfers, transfers)},
    {POINTER(roofline, roof)}, {LIST(profile, profile_step), OR_NULL},
    {LIST(fixpoints, tl_fixpoint_type), IF_SET});
#undef T

#define T tl_timing_summary
static const tl_record_type timing = MEMBERS({PLAIN(cold)}, {PLAIN(contexts)});
#undef T

#define T tl_recorded_settings
static const tl_record_type recorded_settings = MEMBERS(
    {PLAIN(path), OR_NULL}, {PLAIN(einsum)}, {PLAIN(shapes), OR_NULL}, {PLAIN(domains)},
    {PLAIN(passes)}, {PLAIN(objective)}, {PLAIN(search_time)}, {PLAIN(memory_limit)},
    {PLAIN(threads)}, {PLAIN(batch)}, {PLAIN(warmup)}, {PLAIN(inputs_digest), OR_NULL},
    {PLAIN(max_rounds), IF_SET}, {PLAIN(grad), IF_SET});
#undef T

#define T tl_swept
static const tl_record_type swept = MEMBERS({PLAIN(axes)}, {PLAIN(fixed)});
#undef T

#define T tl_saved
static const tl_record_type saved = MEMBERS(
    {PLAIN(label)}, {PLAIN(saved_at)}, {PLAIN(git_commit), OR_NULL}, {PLAIN(flags), OR_NULL},
    {PLAIN(uid)});
#undef T

#define T tl_result
const tl_record_type tl_result_type = MEMBERS(
    {INLINE(heading, tl_heading_type)}, {INLINE(plan, plan)}, {PLAIN(program), IF_SET},
    {POINTER(settings, recorded_settings), IF_SET},
    {POINTER(compilation, summary)}, {POINTER(optimization, optimization)},
    {OBJECT(timing, timing)}, {POINTER(execution, execution)}, {LIST(backends, backend)},
    {LIST(skipped, skip)}, {PLAIN(partial), IF_SET}, {POINTER(swept, swept), IF_SET},
    {INLINE(saved, saved), .when = is_saved});
#undef T

/* A sweep, a suite or the history */

#define T tl_failure
static const tl_record_type failure = MEMBERS({PLAIN(name)}, {PLAIN(status)}, {PLAIN(message)});
#undef T

#define T tl_trend
static const tl_record_type trend = MEMBERS(
    {PLAIN(rounds)}, {PLAIN(first)}, {PLAIN(last)}, {PLAIN(change)});
#undef T

#define T tl_benchmark_trend
static const tl_record_type benchmark_trend = MEMBERS(
    {PLAIN(id)}, {PLAIN(dtype)}, {PLAIN(backend)}, {OBJECT(median_ms, trend)});
#undef T

#define T tl_drift
static const tl_record_type drift = MEMBERS(
    {PLAIN(duration_s)}, {PLAIN(rounds)}, {LIST(benchmarks, benchmark_trend)},
    {OBJECT(resident_bytes, trend)});
#undef T

#define T tl_curve
static const tl_record_type fit = MEMBERS({PLAIN(backend)}, {PLAIN(exponent)}, {PLAIN(r_squared)});
#undef T

#define T tl_crossover
static const tl_record_type crossover = MEMBERS(
    {PLAIN(faster)}, {PLAIN(slower)}, {PLAIN(size)}, {PLAIN(between)});
#undef T

#define T tl_growth
static const tl_record_type growth = MEMBERS(
    {PLAIN(name)}, {PLAIN(dtype)}, {PLAIN(axis)}, {PLAIN(fixed)}, {LIST(fits, fit)},
    {LIST(crossovers, crossover)});
#undef T

#define T tl_standing
static const tl_record_type standing = MEMBERS(
    {PLAIN(rank)}, {PLAIN(backend)}, {PLAIN(device)}, {PLAIN(slowdown)}, {PLAIN(wins)},
    {PLAIN(benchmarks)});
#undef T

#define T tl_suite_entry
static const tl_record_type suite = MEMBERS(
    {PLAIN(name)}, {PLAIN(description)}, {PLAIN(benchmarks), IF_SET});
#undef T

#define T tl_batch_result
const tl_record_type tl_batch_type = MEMBERS(
    {LIST(failed, failure), .when = has_run}, {PLAIN(partial), IF_SET},
    {POINTER(drift, drift), IF_SET}, {LIST(growth, growth), .when = has_run},
    {POINTER(suite, suite), IF_SET}, {LIST(ranking, standing), .when = is_suite});
#undef T

/* compare */

#define T tl_speed_ratio
static const tl_record_type speed_ratio = MEMBERS(
    {PLAIN(ratio)}, {PLAIN(ratio_ci95)}, {CHOICE(verdict, tl_speed_verdict_names), OR_NULL},
    {PLAIN(conclusive)});
#undef T

#define T tl_cumulative_step
static const tl_record_type cumulative_step = MEMBERS(
    {PLAIN(pass)}, {PLAIN(changed)}, {CHOICE(status, tl_variant_status_names)}, {PLAIN(median_ms)},
    {INLINE(speed, speed_ratio)});
#undef T

#define T tl_variant_result
static const tl_record_type variant = MEMBERS(
    {PLAIN(name)}, {PLAIN(rank)}, {CHOICE(status, tl_variant_status_names)},
    {POINTER(execution, variant_execution)}, {POINTER(optimization, optimization)},
    {INLINE(speed, speed_ratio)}, {PLAIN(estimated_ms)}, {PLAIN(same_plan)},
    {PLAIN(same_plan_as), OR_NULL}, {PLAIN(break_even_runs)}, {PLAIN(agrees)}, {PLAIN(difference)},
    {OBJECT(verification, check)}, {PLAIN(id)}, {PLAIN(dtype)}, {PLAIN(backend)}, {PLAIN(device)},
    {PLAIN(threads)}, {PLAIN(left_out), OR_NULL}, {INLINE(plan, plan)},
    {PLAIN(stopped), IF_SET}, {LIST(fixpoints, tl_fixpoint_type), IF_SET});
#undef T

#define T tl_comparison
const tl_record_type tl_comparison_type = MEMBERS(
    {INLINE(heading, tl_heading_type)}, {PLAIN(baseline), OR_NULL}, {PLAIN(rounds)},
    {PLAIN(confidence)}, {LIST(variants, variant)}, {LIST(cumulative, cumulative_step), IF_SET},
    {POINTER(load, load)}, {LIST(skipped, skip)}, {PLAIN(partial), IF_SET});
#undef T

/* precision */

#define T tl_precision_problem
static const tl_record_type problem = MEMBERS(
    {.key = "problem", .kind = TL_MEMBER_TEXT, .offset = offsetof(T, name)},
    {PLAIN(m)}, {PLAIN(n)}, {PLAIN(k)});
#undef T

#define T tl_precision_row
static const tl_record_type precision_row = MEMBERS(
    {INLINE(problem, problem)}, {PLAIN(backend)}, {PLAIN(device)}, {PLAIN(dtype)},
    {PLAIN(converted)}, {PLAIN(median_ms)}, {PLAIN(tflops)}, {PLAIN(gbytes_per_s)},
    {PLAIN(peak_fraction)}, {PLAIN(error)}, {PLAIN(rank)},
    {POINTER(execution, execution), .when = was_measured}, {POINTER(verification, check), IF_SET});
#undef T

#define T tl_precision_choice
static const tl_record_type precision_choice = MEMBERS(
    {INLINE(problem, problem)}, {PLAIN(dtype), OR_NULL}, {PLAIN(backend), OR_NULL});
#undef T

#define T tl_precision_table
const tl_record_type tl_precision_type = MEMBERS(
    {SCHEMA}, {PLAIN(max_error)}, {LIST(precisions, precision_row)}, {LIST(best, precision_choice)},
    {POINTER(environment, environment), IF_SET}, {LIST(skipped, skip), .when = was_surveyed},
    {PLAIN(partial), IF_SET});
#undef T

/* explain */

#define T tl_tensor_summary
static const tl_record_type tensor = MEMBERS({PLAIN(name)}, {PLAIN(shape)});
#undef T

#define T tl_explained_step
static const tl_record_type step = MEMBERS(
    {PLAIN(name)}, {PLAIN(equation)}, {PLAIN(line)}, {PLAIN(operands)}, {PLAIN(indices)}, {PLAIN(kernel)}, {PLAIN(detail)},
    {PLAIN(shape)}, {PLAIN(extents)}, {PLAIN(formula)}, {PLAIN(flops)}, {PLAIN(bytes)},
    {PLAIN(blocked)});
#undef T

#define T tl_explanation
const tl_record_type tl_explanation_type = MEMBERS(
    {INLINE(heading, tl_heading_type)}, {INLINE(plan, full_plan)}, {PLAIN(backend)},
    {POINTER(cost_before, full_cost)}, {LIST(inputs, tensor)}, {LIST(outputs, tensor)},
    {LIST(steps, step)}, {LIST(fixpoints, tl_fixpoint_type), IF_SET});
#undef T

#define T tl_stage_text
const tl_record_type tl_stage_type = MEMBERS({SCHEMA}, {PLAIN(stage)}, {PLAIN(text)});
#undef T

/* passes, devices, and the list of suites */

#define T tl_pass_entry
static const tl_record_type pass = MEMBERS({PLAIN(name)}, {PLAIN(summary)}, {PLAIN(levels)});
#undef T

#define T tl_backend_pass_entry
static const tl_record_type backend_pass = MEMBERS({PLAIN(backend)}, {PLAIN(name)}, {PLAIN(summary)});
#undef T

#define T tl_pass_inventory
const tl_record_type tl_passes_type = MEMBERS({SCHEMA}, {LIST(passes, pass)}, {LIST(backend_passes, backend_pass)});
#undef T

#define T tl_device_entry
static const tl_record_type device = MEMBERS(
    {PLAIN(name)}, {PLAIN(device)}, {PLAIN(details)}, {PLAIN(threads)}, {PLAIN(memory_bytes)},
    {PLAIN(precisions)}, {PLAIN(converted)});
#undef T

#define T tl_device_inventory
const tl_record_type tl_devices_type = MEMBERS(
    {SCHEMA}, {LIST(devices, device)}, {LIST(skipped, skip)});
#undef T

#define T tl_suite_inventory
const tl_record_type tl_suites_type = MEMBERS({SCHEMA}, {LIST(suites, suite)});
#undef T

/* What may stand beside any of those */

#define T tl_gate_case
static const tl_record_type gate_case = MEMBERS({PLAIN(id)}, {PLAIN(dtype)}, {PLAIN(backend)});
#undef T

#define T tl_gate_comparison
static const tl_record_type gate_comparison = MEMBERS(
    {INLINE(of, gate_case)}, {PLAIN(baseline_ms)}, {PLAIN(medians_ms)}, {PLAIN(ratio)},
    {PLAIN(ratio_interval)}, {PLAIN(tripped)}, {CHOICE(outcome, tl_gate_outcome_names)},
    {CHOICE(method, tl_gate_method_names)}, {PLAIN(reason), OR_NULL}, {PLAIN(rounds)});
#undef T

#define T tl_gate_verdict
static const tl_record_type gate = MEMBERS(
    {PLAIN(baseline)}, {PLAIN(max_regression)}, {PLAIN(tripped)},
    {CHOICE(outcome, tl_gate_outcome_names)},
    {LIST(comparisons, gate_comparison)}, {LIST(missing, gate_case)}, {PLAIN(notes)});
#undef T

#define T tl_error_report
static const tl_record_type error = MEMBERS(
    {PLAIN(message)}, {PLAIN(file), OR_NULL}, {PLAIN(line)}, {PLAIN(column)},
    {PLAIN(advice), OR_NULL});
#undef T

#define T tl_document
const tl_record_type tl_document_type = MEMBERS(
    {POINTER(gate, gate), IF_SET}, {POINTER(error, error), IF_SET});
#undef T

/* clang-format on */
