cmake_minimum_required(VERSION 3.22)
project(tlbench VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "A compiler and benchmark harness for tensor logic")

option(BUILD_TESTING "Build the tests" ON)
option(TL_PYTHON "Build the Python package into python/ of the build folder" ${BUILD_TESTING})
option(TL_MPI "Build --mpi if Open MPI is installed" ON)
option(TL_WERROR "Treat warnings as errors" OFF)
set(TL_SANITIZE "" CACHE STRING "Sanitizers to build with, as in -fsanitize=")
if(NOT CMAKE_BUILD_TYPE)
  add_compile_options(-O2)
endif()

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE TL_INSIDE TL_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes -Wmissing-prototypes
                    -Wformat=2 -Wno-format-truncation -Wundef -Wvla -Wwrite-strings
                    -Wfloat-conversion $<$<BOOL:${TL_WERROR}>:-Werror>)
# GCC 12 drops the rounding of `x = (float)x` when it does two neighbouring doubles at once.
add_compile_options($<$<C_COMPILER_ID:GNU>:-fno-tree-slp-vectorize>)
add_link_options(LINKER:--as-needed LINKER:--build-id=sha1) # results record the id
if(TL_SANITIZE)
  add_compile_options(-O1 -g1 -fsanitize=${TL_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${TL_SANITIZE})
endif()

include(cmake/dependencies.cmake)

include(cmake/layers.cmake)

# The reference works on rows of values, which the compiler vectorizes only when told to.
file(GLOB_RECURSE reference_sources CONFIGURE_DEPENDS backends/reference/*.c)
set_source_files_properties(${reference_sources} PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math")

include(cmake/embed.cmake)

add_subdirectory(api)
add_subdirectory(cli)

# For scripts/measure/core. Its loops need this CPU's multiply-add.
add_executable(measure_core EXCLUDE_FROM_ALL scripts/measure/core.c)
target_compile_options(measure_core PRIVATE -O2 -march=native -ffp-contract=fast)
target_link_libraries(measure_core PRIVATE tl_core)

if(TL_PYTHON)
  add_subdirectory(python)
endif()

if(SKBUILD)
  include(cmake/wheel.cmake)
else()
  include(cmake/install.cmake)
endif()

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
