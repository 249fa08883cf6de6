# Lists the headers that compiler.c takes into the binary for NVRTC: each by the name under which it
# is included, and the file that it is.
set(header_rows "")
function(embed_header name file)
  string(MAKE_C_IDENTIFIER "kernel_header_${name}" symbol)
  set(path ${PROJECT_SOURCE_DIR}/${file})
  set(header_rows "${header_rows}HEADER(${symbol}, \"${name}\", \"${path}\")\n" PARENT_SCOPE)
  set_property(SOURCE expression/compiler.c TARGET_DIRECTORY pencil_kernels
               APPEND PROPERTY OBJECT_DEPENDS ${path})
endfunction()

foreach(name stdbool.h stdint.h string.h math.h cuda_fp16.h)
  embed_header(${name} kernels/cuda/expression/system.cuh)
endforeach()
foreach(name cuda/expression/kernels.cuh cuda/expression/steps.cuh cuda/expression/task.h
        cuda/passes/phases.cuh cuda/passes/shells.cuh cuda/passes/tile.cuh
        cuda/passes/butterflies.cuh cuda/passes/task.h
        arithmetic/passes/phases.h arithmetic/inline.h arithmetic/lane.h arithmetic/reduction.h)
  embed_header(${name} kernels/${name})
endforeach()
embed_header(bins.h kernels/include/bins.h)
embed_header(pencil_types.h api/include/pencil_types.h)
embed_header(geometry/basis_kinds.h api/geometry/basis_kinds.h)
embed_header(elements/half.h api/elements/half.h)
embed_header(expression/program.h api/expression/program.h)
embed_header(operations.h api/expression/operations.h)

file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/kernel_headers.inc CONTENT "${header_rows}")
target_include_directories(pencil_kernels PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
