#include "cli/commands.h"

static const cli_command commands[] = {
    {"benchmark", TL_FOR_BENCHMARK, cli_benchmark, "FILE.tl",
     "time compilation, optimization, codegen and execution (the default)",
     "  tlbench examples/attention.tl --iterations 20\n"
     "  tlbench -e 'C[i,k] = A[i,j] B[j,k]' -d i:512,j:512,k:512 -b cpu,blas\n"
     "  tlbench --einsum 'bij,bjk->bik' --shapes 64x32x32,64x32x32 --json\n"},
    {"run", TL_FOR_RUN, cli_run, "FILE.tl", "compute once, and print or write the results",
     "  tlbench run rules.tl --input knows=knows.csv --format csv\n"
     "  tlbench run examples/mlp.tl --output-dir results\n"},
    {"explain", TL_FOR_EXPLAIN, cli_explain, "FILE.tl",
     "show what was understood and what would run, without running it",
     "  tlbench explain examples/matvec_chain.tl\n"
     "  tlbench explain examples/attention.tl --emit asm\n"},
    {"compare", TL_FOR_COMPARE, cli_compare, "FILE.tl...",
     "rank passes, back ends, thread counts, types or files on the same work",
     "  tlbench compare examples/matvec_chain.tl\n"
     "  tlbench compare examples/matmul.tl -b cpu,blas --threads 1,2\n"
     "  tlbench compare old.tl new.tl --max-regression 5%\n"
     "  tlbench compare old.json new.json\n"},
    {"precision", TL_FOR_PRECISION, cli_precision, "[FILE.tl]",
     "give the speed and the error of each number type",
     "  tlbench precision --sizes 256x256x256,1024x1024x1024 --max-error 0.01\n"},
    {"suite", TL_FOR_SUITE, cli_suite, "[NAME|FILE.json]",
     "run a standard suite or your own; alone, list them",
     "  tlbench suite basic --save main\n"
     "  tlbench suite basic --baseline main --max-regression 5%\n"},
    {"history", TL_FOR_HISTORY, cli_history, "", "list, filter and plot saved results",
     "  tlbench history --benchmark matmul --last 20\n"},
    {"report", TL_FOR_REPORT, cli_report, "[RESULT.json...]",
     "make one HTML page from saved results or result files", "  tlbench report -o report.html\n"},
    {"passes", TL_FOR_PASSES, cli_passes, "", "list the optimizer's passes", "  tlbench passes\n"},
    {"devices", TL_FOR_DEVICES, cli_devices, "", "list the CPU and the GPUs",
     "  tlbench devices\n"},
};

const cli_command *cli_commands(int *count)
{
    *count = TL_COUNT(commands);
    return commands;
}
