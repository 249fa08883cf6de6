! The Fortran interface of NVIDIA's cuDecomp, implemented independently over cudecomp.h, which
! documents each function. Axes, dimensions, memory orders and pencil bounds count from 1 here, and
! cudecompMalloc takes elements. Callers use keywords, so the names of arguments must stay.
!
! As CUDA Fortran, buffers are device arrays. As standard Fortran they are any arrays, and only
! their address is used, so they may lie on a GPU. Either way any type, kind and rank passes.
#ifdef _CUDA
#define ANY_ARRAY real(c_float), device, target, dimension(*)
#define ARRAY_POINTER device, pointer, contiguous
#define ADDRESS type(c_devptr)
#define ADDRESS_OF c_devloc
#define START_OF c_devloc
#define STREAM_KIND cuda_stream_kind
#else
! Not `contiguous`: gfortran would then pass a copy of a pointer array, reading a GPU's memory.
#define ANY_ARRAY type(*), target, dimension(..)
#define ARRAY_POINTER pointer, contiguous
#define ADDRESS type(c_ptr)
#define ADDRESS_OF c_loc
#define START_OF contiguous_start
#define STREAM_KIND c_intptr_t
#endif

module cudecomp
  ! Programs rely on getting these modules' names too, so there is no default `private`.
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: int64, real32, real64
#ifdef _CUDA
  use cudafor
#endif
  implicit none

  private :: MPI_Comm, init_integer, init_f08, malloc_r32, malloc_r64, malloc_c32, malloc_c64, &
      malloc_any, free_r32, free_r64, free_c32, free_c64, free_any, or_zeros, or_default_stream, &
      null_if_auto, copy_string, is_axis, is_memory_order, explain_numbering, complain
#ifndef _CUDA
  private :: contiguous_start
#endif

  integer(c_int), parameter :: &
    CUDECOMP_RESULT_SUCCESS = 0, &
    CUDECOMP_RESULT_INVALID_USAGE = 1, &
    CUDECOMP_RESULT_NOT_SUPPORTED = 2, &
    CUDECOMP_RESULT_INTERNAL_ERROR = 3, &
    CUDECOMP_RESULT_CUDA_ERROR = 4, &
    CUDECOMP_RESULT_CUTENSOR_ERROR = 5, &
    CUDECOMP_RESULT_MPI_ERROR = 6, &
    CUDECOMP_RESULT_NCCL_ERROR = 7, &
    CUDECOMP_RESULT_NVSHMEM_ERROR = 8, &
    CUDECOMP_RESULT_NVML_ERROR = 9

  integer(c_int), parameter :: &
    CUDECOMP_FLOAT = -1, &
    CUDECOMP_DOUBLE = -2, &
    CUDECOMP_FLOAT_COMPLEX = -3, &
    CUDECOMP_DOUBLE_COMPLEX = -4

  integer(c_int), parameter :: &
    CUDECOMP_TRANSPOSE_COMM_MPI_P2P = 1, &
    CUDECOMP_TRANSPOSE_COMM_MPI_P2P_PL = 2, &
    CUDECOMP_TRANSPOSE_COMM_MPI_A2A = 3, &
    CUDECOMP_TRANSPOSE_COMM_NCCL = 4, &
    CUDECOMP_TRANSPOSE_COMM_NCCL_PL = 5, &
    CUDECOMP_TRANSPOSE_COMM_NVSHMEM = 6, &
    CUDECOMP_TRANSPOSE_COMM_NVSHMEM_PL = 7, &
    CUDECOMP_TRANSPOSE_COMM_NVSHMEM_SM = 8, &
    CUDECOMP_TRANSPOSE_COMM_DIRECT = 9

  integer(c_int), parameter :: &
    CUDECOMP_HALO_COMM_MPI = 1, &
    CUDECOMP_HALO_COMM_MPI_BLOCKING = 2, &
    CUDECOMP_HALO_COMM_NCCL = 3, &
    CUDECOMP_HALO_COMM_NVSHMEM = 4, &
    CUDECOMP_HALO_COMM_NVSHMEM_BLOCKING = 5, &
    CUDECOMP_HALO_COMM_DIRECT = 6

  integer(c_int), parameter :: &
    CUDECOMP_AUTOTUNE_GRID_TRANSPOSE = 0, &
    CUDECOMP_AUTOTUNE_GRID_HALO = 1

  integer(c_int), parameter :: &
    CUDECOMP_RANK_ORDER_DEFAULT = 0, &
    CUDECOMP_RANK_ORDER_ROW_MAJOR = 1, &
    CUDECOMP_RANK_ORDER_COL_MAJOR = 2

  type, bind(c) :: cudecompHandle
    type(c_ptr) :: member
  end type

  type, bind(c) :: cudecompGridDesc
    type(c_ptr) :: member
  end type

  ! The next three types go straight to C, so they mirror its structs.
  type, bind(c) :: cudecompGridDescConfig
    integer(c_int32_t) :: gdims(3), gdims_dist(3), pdims(2)
    integer(c_int) :: rank_order, transpose_comm_backend
    logical(c_bool) :: transpose_axis_contiguous(3)
    integer(c_int32_t) :: transpose_mem_order(3, 3) ! (position, pencil); all below 1: unset
    integer(c_int) :: halo_comm_backend
  end type

  ! An extent of 4 runs over XY, YZ, ZY, YX.
  type, bind(c) :: cudecompGridDescAutotuneOptions
    integer(c_int32_t) :: n_warmup_trials, n_trials
    integer(c_int) :: grid_mode, dtype
    logical(c_bool) :: allow_uneven_decompositions
    logical(c_bool) :: disable_mpi_backends, disable_nccl_backends, disable_nvshmem_backends
    real(c_double) :: skip_threshold

    logical(c_bool) :: autotune_transpose_backend, transpose_use_inplace_buffers(4)
    real(c_double) :: transpose_op_weights(4)
    integer(c_int32_t) :: transpose_input_halo_extents(3, 4), transpose_output_halo_extents(3, 4)
    integer(c_int32_t) :: transpose_input_padding(3, 4), transpose_output_padding(3, 4)

    logical(c_bool) :: autotune_halo_backend
    integer(c_int32_t) :: halo_extents(3)
    logical(c_bool) :: halo_periods(3)
    integer(c_int32_t) :: halo_axis, halo_padding(3)
  end type

  type, bind(c) :: cudecompPencilInfo
    integer(c_int32_t) :: shape(3), lo(3), hi(3), order(3) ! in memory order; hi is inclusive
    integer(c_int32_t) :: halo_extents(3), padding(3)      ! in x, y, z order
    integer(c_int64_t) :: size
  end type

  ! By Fortran's rules this is the same type as mpi_f08's, so the module needs no MPI to compile.
  type, bind(c) :: MPI_Comm
    integer(c_int) :: MPI_VAL
  end type

  interface cudecompInit
    module procedure init_integer, init_f08
  end interface

  interface cudecompMalloc
    module procedure malloc_r32, malloc_r64, malloc_c32, malloc_c64
  end interface

  interface cudecompFree
    module procedure free_r32, free_r64, free_c32, free_c64
  end interface

  ! As `work`, has the library allocate what workspace it needs. Only its address matters.
  real(c_float), target :: CUDECOMP_WORKSPACE_AUTO(1) = 0

contains

  ! Each function spells out the interface of its C side, even where several are alike: classic
  ! flang, nvfortran's open relative, refuses `procedure(...), bind(c)`.
  integer(c_int) function init_integer(handle, comm) result(status)
    type(cudecompHandle), intent(out) :: handle
    integer(c_int), intent(in) :: comm
    interface
      integer(c_int) function c_init(handle, comm) bind(c, name="cudecompInit_F")
        import
        type(c_ptr) :: handle
        integer(c_int), value :: comm
      end function
    end interface
    status = c_init(handle%member, comm)
  end function

  integer(c_int) function init_f08(handle, comm) result(status)
    type(cudecompHandle), intent(out) :: handle
    type(MPI_Comm), intent(in) :: comm
    status = init_integer(handle, comm%MPI_VAL)
  end function

  integer(c_int) function cudecompFinalize(handle) result(status)
    type(cudecompHandle), intent(in) :: handle
    interface
      integer(c_int) function c_finalize(handle) bind(c, name="cudecompFinalize")
        import
        type(c_ptr), value :: handle
      end function
    end interface
    status = c_finalize(handle%member)
  end function

  integer(c_int) function cudecompGridDescConfigSetDefaults(config) result(status)
    type(cudecompGridDescConfig), intent(out) :: config
    interface
      integer(c_int) function c_config_defaults(config) &
          bind(c, name="cudecompGridDescConfigSetDefaults")
        import
        type(cudecompGridDescConfig) :: config
      end function
    end interface
    status = c_config_defaults(config)
  end function

  integer(c_int) function cudecompGridDescAutotuneOptionsSetDefaults(options) result(status)
    type(cudecompGridDescAutotuneOptions), intent(out) :: options
    interface
      integer(c_int) function c_options_defaults(options) &
          bind(c, name="cudecompGridDescAutotuneOptionsSetDefaults")
        import
        type(cudecompGridDescAutotuneOptions) :: options
      end function
    end interface
    status = c_options_defaults(options)
    options%halo_axis = options%halo_axis + 1
  end function

  integer(c_int) function cudecompGridDescCreate(handle, grid_desc, config, options) result(status)
    type(cudecompHandle), intent(in) :: handle
    type(cudecompGridDesc), intent(out) :: grid_desc
    type(cudecompGridDescConfig), intent(inout) :: config
    type(cudecompGridDescAutotuneOptions), intent(in), optional :: options
    type(cudecompGridDescConfig) :: c_config
    type(cudecompGridDescAutotuneOptions), target :: c_options
    interface
      integer(c_int) function c_create(handle, grid_desc, config, options) &
          bind(c, name="cudecompGridDescCreate")
        import
        type(c_ptr), value :: handle, options
        type(c_ptr) :: grid_desc
        type(cudecompGridDescConfig) :: config
      end function
    end interface

    c_config = config
    ! An unset order is -1 among the defaults, and 0 in a config that was returned.
    c_config%transpose_mem_order = max(config%transpose_mem_order, 0) - 1
    if (present(options)) then
      c_options = options
      c_options%halo_axis = options%halo_axis - 1
      status = c_create(handle%member, grid_desc%member, c_config, c_loc(c_options))
    else
      status = c_create(handle%member, grid_desc%member, c_config, c_null_ptr)
    end if

    if (status == CUDECOMP_RESULT_SUCCESS) then
      config = c_config
      config%transpose_mem_order = c_config%transpose_mem_order + 1
    else if (.not. is_memory_order(config%transpose_mem_order)) then
      call explain_numbering("transpose_mem_order")
    else if (present(options)) then
      if (.not. is_axis(options%halo_axis)) call explain_numbering("halo_axis")
    end if
  end function

  integer(c_int) function cudecompGridDescDestroy(handle, grid_desc) result(status)
    type(cudecompHandle), intent(in) :: handle
    type(cudecompGridDesc), intent(in) :: grid_desc
    interface
      integer(c_int) function c_destroy(handle, grid_desc) bind(c, name="cudecompGridDescDestroy")
        import
        type(c_ptr), value :: handle, grid_desc
      end function
    end interface
    status = c_destroy(handle%member, grid_desc%member)
  end function

  integer(c_int) function cudecompGetGridDescConfig(handle, grid_desc, config) result(status)
    type(cudecompHandle), intent(in) :: handle
    type(cudecompGridDesc), intent(in) :: grid_desc
    type(cudecompGridDescConfig), intent(inout) :: config
    interface
      integer(c_int) function c_get_config(handle, grid_desc, config) &
          bind(c, name="cudecompGetGridDescConfig")
        import
        type(c_ptr), value :: handle, grid_desc
        type(cudecompGridDescConfig) :: config
      end function
    end interface
    status = c_get_config(handle%member, grid_desc%member, config)
    if (status /= CUDECOMP_RESULT_SUCCESS) return
    config%transpose_mem_order = config%transpose_mem_order + 1
  end function

  integer(c_int) function cudecompGetPencilInfo(handle, grid_desc, pencil_info, axis, &
      halo_extents, padding) result(status)
    type(cudecompHandle), intent(in) :: handle
    type(cudecompGridDesc), intent(in) :: grid_desc
    type(cudecompPencilInfo), intent(out) :: pencil_info
    integer(c_int), intent(in) :: axis
    integer(c_int), intent(in), optional :: halo_extents(3), padding(3)
    interface
      integer(c_int) function c_pencil_info(handle, grid_desc, info, axis, halo_extents, &
          padding) bind(c, name="cudecompGetPencilInfo")
        import
        type(c_ptr), value :: handle, grid_desc
        type(cudecompPencilInfo) :: info
        integer(c_int32_t), value :: axis
        integer(c_int32_t), intent(in) :: halo_extents(3), padding(3)
      end function
    end interface
    status = c_pencil_info(handle%member, grid_desc%member, pencil_info, axis - 1, &
        or_zeros(halo_extents), or_zeros(padding))
    if (.not. is_axis(axis)) call explain_numbering("axis")
    if (status /= CUDECOMP_RESULT_SUCCESS) return
    pencil_info%order = pencil_info%order + 1
    pencil_info%lo = pencil_info%lo + 1
    pencil_info%hi = pencil_info%hi + 1
  end function

  integer(c_int) function cudecompGetShiftedRank(handle, grid_desc, axis, dim, displacement, &
      periodic, shifted_rank) result(status)
    type(cudecompHandle), intent(in) :: handle
    type(cudecompGridDesc), intent(in) :: grid_desc
    integer(c_int), intent(in) :: axis, dim, displacement
    logical, intent(in) :: periodic
    integer(c_int), intent(out) :: shifted_rank
    interface
      integer(c_int) function c_shifted_rank(handle, grid_desc, axis, dim, displacement, &
          periodic, shifted_rank) bind(c, name="cudecompGetShiftedRank")
        import
        type(c_ptr), value :: handle, grid_desc
        integer(c_int32_t), value :: axis, dim, displacement
        logical(c_bool), value :: periodic
        integer(c_int32_t) :: shifted_rank
      end function
    end interface
    status = c_shifted_rank(handle%member, grid_desc%member, axis - 1, dim - 1, displacement, &
        logical(periodic, c_bool), shifted_rank)
    if (.not. is_axis(axis)) call explain_numbering("axis")
    if (.not. is_axis(dim)) call explain_numbering("dim")
  end function

  integer(c_int) function cudecompGetTransposeWorkspaceSize(handle, grid_desc, &
      workspace_size) result(status)
    type(cudecompHandle), intent(in) :: handle
    type(cudecompGridDesc), intent(in) :: grid_desc
    integer(int64), intent(out) :: workspace_size
    interface
      integer(c_int) function c_transpose_workspace(handle, grid_desc, elements) &
          bind(c, name="cudecompGetTransposeWorkspaceSize")
        import
        type(c_ptr), value :: handle, grid_desc
        integer(c_int64_t) :: elements
      end function
    end interface
    status = c_transpose_workspace(handle%member, grid_desc%member, workspace_size)
  end function

  integer(c_int) function cudecompGetHaloWorkspaceSize(handle, grid_desc, axis, halo_extents, &
      workspace_size) result(status)
    type(cudecompHandle), intent(in) :: handle
    type(cudecompGridDesc), intent(in) :: grid_desc
    integer(c_int), intent(in) :: axis, halo_extents(3)
    integer(int64), intent(out) :: workspace_size
    interface
      integer(c_int) function c_halo_workspace(handle, grid_desc, axis, halo_extents, &
          elements) bind(c, name="cudecompGetHaloWorkspaceSize")
        import
        type(c_ptr), value :: handle, grid_desc
        integer(c_int32_t), value :: axis
        integer(c_int32_t), intent(in) :: halo_extents(3)
        integer(c_int64_t) :: elements
      end function
    end interface
    status = c_halo_workspace(handle%member, grid_desc%member, axis - 1, halo_extents, &
        workspace_size)
    if (.not. is_axis(axis)) call explain_numbering("axis")
  end function

  integer(c_int) function cudecompGetDataTypeSize(dtype, dtype_size) result(status)
    integer(c_int), intent(in) :: dtype
    integer(int64), intent(out) :: dtype_size
    interface
      integer(c_int) function c_type_size(dtype, bytes) bind(c, name="cudecompGetDataTypeSize")
        import
        integer(c_int), value :: dtype
        integer(c_int64_t) :: bytes
      end function
    end interface
    status = c_type_size(dtype, dtype_size)
  end function

  function cudecompTransposeCommBackendToString(comm_backend) result(name)
    integer(c_int), intent(in) :: comm_backend
    character(len=:), allocatable :: name
    interface
      type(c_ptr) function c_transpose_name(backend) &
          bind(c, name="cudecompTransposeCommBackendToString")
        import
        integer(c_int), value :: backend
      end function
    end interface
    call copy_string(c_transpose_name(comm_backend), name)
  end function

  function cudecompHaloCommBackendToString(comm_backend) result(name)
    integer(c_int), intent(in) :: comm_backend
    character(len=:), allocatable :: name
    interface
      type(c_ptr) function c_halo_name(backend) bind(c, name="cudecompHaloCommBackendToString")
        import
        integer(c_int), value :: backend
      end function
    end interface
    call copy_string(c_halo_name(comm_backend), name)
  end function

  integer(c_int) function malloc_r32(handle, grid_desc, buffer, buffer_size) result(status)
    type(cudecompHandle), intent(in) :: handle
    type(cudecompGridDesc), intent(in) :: grid_desc
    real(real32), ARRAY_POINTER, intent(inout) :: buffer(:)
    integer(int64), intent(in) :: buffer_size
    ADDRESS :: memory
    status = malloc_any(handle, grid_desc, memory, buffer_size, 4)
    if (status == CUDECOMP_RESULT_SUCCESS) call c_f_pointer(memory, buffer, [buffer_size])
  end function

  integer(c_int) function malloc_r64(handle, grid_desc, buffer, buffer_size) result(status)
    type(cudecompHandle), intent(in) :: handle
    type(cudecompGridDesc), intent(in) :: grid_desc
    real(real64), ARRAY_POINTER, intent(inout) :: buffer(:)
    integer(int64), intent(in) :: buffer_size
    ADDRESS :: memory
    status = malloc_any(handle, grid_desc, memory, buffer_size, 8)
    if (status == CUDECOMP_RESULT_SUCCESS) call c_f_pointer(memory, buffer, [buffer_size])
  end function

  integer(c_int) function malloc_c32(handle, grid_desc, buffer, buffer_size) result(status)
    type(cudecompHandle), intent(in) :: handle
    type(cudecompGridDesc), intent(in) :: grid_desc
    complex(real32), ARRAY_POINTER, intent(inout) :: buffer(:)
    integer(int64), intent(in) :: buffer_size
    ADDRESS :: memory
    status = malloc_any(handle, grid_desc, memory, buffer_size, 8)
    if (status == CUDECOMP_RESULT_SUCCESS) call c_f_pointer(memory, buffer, [buffer_size])
  end function

  integer(c_int) function malloc_c64(handle, grid_desc, buffer, buffer_size) result(status)
    type(cudecompHandle), intent(in) :: handle
    type(cudecompGridDesc), intent(in) :: grid_desc
    complex(real64), ARRAY_POINTER, intent(inout) :: buffer(:)
    integer(int64), intent(in) :: buffer_size
    ADDRESS :: memory
    status = malloc_any(handle, grid_desc, memory, buffer_size, 16)
    if (status == CUDECOMP_RESULT_SUCCESS) call c_f_pointer(memory, buffer, [buffer_size])
  end function

  integer(c_int) function malloc_any(handle, grid_desc, memory, elements, element_bytes) &
      result(status)
    type(cudecompHandle), intent(in) :: handle
    type(cudecompGridDesc), intent(in) :: grid_desc
    ADDRESS, intent(out) :: memory
    integer(int64), intent(in) :: elements
    integer, intent(in) :: element_bytes
    integer(c_size_t) :: bytes
    interface
      integer(c_int) function c_malloc(handle, grid_desc, buffer, bytes) &
          bind(c, name="cudecompMalloc")
        import
        type(c_ptr), value :: handle, grid_desc
        ADDRESS :: buffer
        integer(c_size_t), value :: bytes
      end function
    end interface
    bytes = -1 ! C refuses this on all ranks
    if (elements >= 0 .and. elements <= huge(elements) / element_bytes) then
      bytes = elements * element_bytes
    end if
    status = c_malloc(handle%member, grid_desc%member, memory, bytes)
  end function

  integer(c_int) function free_r32(handle, grid_desc, buffer) result(status)
    type(cudecompHandle), intent(in) :: handle
    type(cudecompGridDesc), intent(in) :: grid_desc
    real(real32), ARRAY_POINTER, intent(in) :: buffer(:)
    status = free_any(handle, grid_desc, ADDRESS_OF(buffer))
  end function

  integer(c_int) function free_r64(handle, grid_desc, buffer) result(status)
    type(cudecompHandle), intent(in) :: handle
    type(cudecompGridDesc), intent(in) :: grid_desc
    real(real64), ARRAY_POINTER, intent(in) :: buffer(:)
    status = free_any(handle, grid_desc, ADDRESS_OF(buffer))
  end function

  integer(c_int) function free_c32(handle, grid_desc, buffer) result(status)
    type(cudecompHandle), intent(in) :: handle
    type(cudecompGridDesc), intent(in) :: grid_desc
    complex(real32), ARRAY_POINTER, intent(in) :: buffer(:)
    status = free_any(handle, grid_desc, ADDRESS_OF(buffer))
  end function

  integer(c_int) function free_c64(handle, grid_desc, buffer) result(status)
    type(cudecompHandle), intent(in) :: handle
    type(cudecompGridDesc), intent(in) :: grid_desc
    complex(real64), ARRAY_POINTER, intent(in) :: buffer(:)
    status = free_any(handle, grid_desc, ADDRESS_OF(buffer))
  end function

  integer(c_int) function free_any(handle, grid_desc, memory) result(status)
    type(cudecompHandle), intent(in) :: handle
    type(cudecompGridDesc), intent(in) :: grid_desc
    ADDRESS, intent(in) :: memory
    interface
      integer(c_int) function c_free(handle, grid_desc, buffer) bind(c, name="cudecompFree")
        import
        type(c_ptr), value :: handle, grid_desc
        ADDRESS, value :: buffer
      end function
    end interface
    status = c_free(handle%member, grid_desc%member, memory)
  end function

  ! Buffers have no intent, since a transpose in place gives one array as input and output.
  integer(c_int) function cudecompTransposeXToY(handle, grid_desc, input, output, work, dtype, &
      input_halo_extents, output_halo_extents, input_padding, output_padding, stream) result(status)
    type(cudecompHandle), intent(in) :: handle
    type(cudecompGridDesc), intent(in) :: grid_desc
    ANY_ARRAY :: input, output, work
#ifdef _CUDA
    !dir$ ignore_tkr input, output, work
#endif
    integer(c_int), intent(in) :: dtype
    integer(c_int), intent(in), optional :: input_halo_extents(3), output_halo_extents(3)
    integer(c_int), intent(in), optional :: input_padding(3), output_padding(3)
    integer(STREAM_KIND), intent(in), optional :: stream
    interface
      integer(c_int) function c_x_to_y(handle, grid_desc, input, output, work, dtype, input_halo, &
          output_halo, input_padding, output_padding, stream) bind(c, name="cudecompTransposeXToY")
        import
        type(c_ptr), value :: handle, grid_desc
        ADDRESS, value :: input, output, work
        integer(c_int), value :: dtype
        integer(c_int32_t), intent(in), dimension(3) :: input_halo, output_halo
        integer(c_int32_t), intent(in), dimension(3) :: input_padding, output_padding
        integer(STREAM_KIND), value :: stream
      end function
    end interface
    status = c_x_to_y(handle%member, grid_desc%member, START_OF(input), START_OF(output), &
        null_if_auto(START_OF(work)), dtype, or_zeros(input_halo_extents), &
        or_zeros(output_halo_extents), or_zeros(input_padding), or_zeros(output_padding), &
        or_default_stream(stream))
  end function

  integer(c_int) function cudecompTransposeYToZ(handle, grid_desc, input, output, work, dtype, &
      input_halo_extents, output_halo_extents, input_padding, output_padding, stream) result(status)
    type(cudecompHandle), intent(in) :: handle
    type(cudecompGridDesc), intent(in) :: grid_desc
    ANY_ARRAY :: input, output, work
#ifdef _CUDA
    !dir$ ignore_tkr input, output, work
#endif
    integer(c_int), intent(in) :: dtype
    integer(c_int), intent(in), optional :: input_halo_extents(3), output_halo_extents(3)
    integer(c_int), intent(in), optional :: input_padding(3), output_padding(3)
    integer(STREAM_KIND), intent(in), optional :: stream
    interface
      integer(c_int) function c_y_to_z(handle, grid_desc, input, output, work, dtype, input_halo, &
          output_halo, input_padding, output_padding, stream) bind(c, name="cudecompTransposeYToZ")
        import
        type(c_ptr), value :: handle, grid_desc
        ADDRESS, value :: input, output, work
        integer(c_int), value :: dtype
        integer(c_int32_t), intent(in), dimension(3) :: input_halo, output_halo
        integer(c_int32_t), intent(in), dimension(3) :: input_padding, output_padding
        integer(STREAM_KIND), value :: stream
      end function
    end interface
    status = c_y_to_z(handle%member, grid_desc%member, START_OF(input), START_OF(output), &
        null_if_auto(START_OF(work)), dtype, or_zeros(input_halo_extents), &
        or_zeros(output_halo_extents), or_zeros(input_padding), or_zeros(output_padding), &
        or_default_stream(stream))
  end function

  integer(c_int) function cudecompTransposeZToY(handle, grid_desc, input, output, work, dtype, &
      input_halo_extents, output_halo_extents, input_padding, output_padding, stream) result(status)
    type(cudecompHandle), intent(in) :: handle
    type(cudecompGridDesc), intent(in) :: grid_desc
    ANY_ARRAY :: input, output, work
#ifdef _CUDA
    !dir$ ignore_tkr input, output, work
#endif
    integer(c_int), intent(in) :: dtype
    integer(c_int), intent(in), optional :: input_halo_extents(3), output_halo_extents(3)
    integer(c_int), intent(in), optional :: input_padding(3), output_padding(3)
    integer(STREAM_KIND), intent(in), optional :: stream
    interface
      integer(c_int) function c_z_to_y(handle, grid_desc, input, output, work, dtype, input_halo, &
          output_halo, input_padding, output_padding, stream) bind(c, name="cudecompTransposeZToY")
        import
        type(c_ptr), value :: handle, grid_desc
        ADDRESS, value :: input, output, work
        integer(c_int), value :: dtype
        integer(c_int32_t), intent(in), dimension(3) :: input_halo, output_halo
        integer(c_int32_t), intent(in), dimension(3) :: input_padding, output_padding
        integer(STREAM_KIND), value :: stream
      end function
    end interface
    status = c_z_to_y(handle%member, grid_desc%member, START_OF(input), START_OF(output), &
        null_if_auto(START_OF(work)), dtype, or_zeros(input_halo_extents), &
        or_zeros(output_halo_extents), or_zeros(input_padding), or_zeros(output_padding), &
        or_default_stream(stream))
  end function

  integer(c_int) function cudecompTransposeYToX(handle, grid_desc, input, output, work, dtype, &
      input_halo_extents, output_halo_extents, input_padding, output_padding, stream) result(status)
    type(cudecompHandle), intent(in) :: handle
    type(cudecompGridDesc), intent(in) :: grid_desc
    ANY_ARRAY :: input, output, work
#ifdef _CUDA
    !dir$ ignore_tkr input, output, work
#endif
    integer(c_int), intent(in) :: dtype
    integer(c_int), intent(in), optional :: input_halo_extents(3), output_halo_extents(3)
    integer(c_int), intent(in), optional :: input_padding(3), output_padding(3)
    integer(STREAM_KIND), intent(in), optional :: stream
    interface
      integer(c_int) function c_y_to_x(handle, grid_desc, input, output, work, dtype, input_halo, &
          output_halo, input_padding, output_padding, stream) bind(c, name="cudecompTransposeYToX")
        import
        type(c_ptr), value :: handle, grid_desc
        ADDRESS, value :: input, output, work
        integer(c_int), value :: dtype
        integer(c_int32_t), intent(in), dimension(3) :: input_halo, output_halo
        integer(c_int32_t), intent(in), dimension(3) :: input_padding, output_padding
        integer(STREAM_KIND), value :: stream
      end function
    end interface
    status = c_y_to_x(handle%member, grid_desc%member, START_OF(input), START_OF(output), &
        null_if_auto(START_OF(work)), dtype, or_zeros(input_halo_extents), &
        or_zeros(output_halo_extents), or_zeros(input_padding), or_zeros(output_padding), &
        or_default_stream(stream))
  end function

  integer(c_int) function cudecompUpdateHalosX(handle, grid_desc, input, work, dtype, &
      halo_extents, halo_periods, dim, padding, stream) result(status)
    type(cudecompHandle), intent(in) :: handle
    type(cudecompGridDesc), intent(in) :: grid_desc
    ANY_ARRAY :: input, work
#ifdef _CUDA
    !dir$ ignore_tkr input, work
#endif
    integer(c_int), intent(in) :: dtype, halo_extents(3), dim
    logical, intent(in) :: halo_periods(3)
    integer(c_int), intent(in), optional :: padding(3)
    integer(STREAM_KIND), intent(in), optional :: stream
    interface
      integer(c_int) function c_halos_x(handle, grid_desc, input, work, dtype, halo_extents, &
          halo_periods, dim, padding, stream) bind(c, name="cudecompUpdateHalosX")
        import
        type(c_ptr), value :: handle, grid_desc
        ADDRESS, value :: input, work
        integer(c_int), value :: dtype, dim
        integer(c_int32_t), intent(in) :: halo_extents(3), padding(3)
        logical(c_bool), intent(in) :: halo_periods(3)
        integer(STREAM_KIND), value :: stream
      end function
    end interface
    status = c_halos_x(handle%member, grid_desc%member, START_OF(input), &
        null_if_auto(START_OF(work)), dtype, halo_extents, logical(halo_periods, c_bool), dim - 1, &
        or_zeros(padding), or_default_stream(stream))
    if (.not. is_axis(dim)) call explain_numbering("dim")
  end function

  integer(c_int) function cudecompUpdateHalosY(handle, grid_desc, input, work, dtype, &
      halo_extents, halo_periods, dim, padding, stream) result(status)
    type(cudecompHandle), intent(in) :: handle
    type(cudecompGridDesc), intent(in) :: grid_desc
    ANY_ARRAY :: input, work
#ifdef _CUDA
    !dir$ ignore_tkr input, work
#endif
    integer(c_int), intent(in) :: dtype, halo_extents(3), dim
    logical, intent(in) :: halo_periods(3)
    integer(c_int), intent(in), optional :: padding(3)
    integer(STREAM_KIND), intent(in), optional :: stream
    interface
      integer(c_int) function c_halos_y(handle, grid_desc, input, work, dtype, halo_extents, &
          halo_periods, dim, padding, stream) bind(c, name="cudecompUpdateHalosY")
        import
        type(c_ptr), value :: handle, grid_desc
        ADDRESS, value :: input, work
        integer(c_int), value :: dtype, dim
        integer(c_int32_t), intent(in) :: halo_extents(3), padding(3)
        logical(c_bool), intent(in) :: halo_periods(3)
        integer(STREAM_KIND), value :: stream
      end function
    end interface
    status = c_halos_y(handle%member, grid_desc%member, START_OF(input), &
        null_if_auto(START_OF(work)), dtype, halo_extents, logical(halo_periods, c_bool), dim - 1, &
        or_zeros(padding), or_default_stream(stream))
    if (.not. is_axis(dim)) call explain_numbering("dim")
  end function

  integer(c_int) function cudecompUpdateHalosZ(handle, grid_desc, input, work, dtype, &
      halo_extents, halo_periods, dim, padding, stream) result(status)
    type(cudecompHandle), intent(in) :: handle
    type(cudecompGridDesc), intent(in) :: grid_desc
    ANY_ARRAY :: input, work
#ifdef _CUDA
    !dir$ ignore_tkr input, work
#endif
    integer(c_int), intent(in) :: dtype, halo_extents(3), dim
    logical, intent(in) :: halo_periods(3)
    integer(c_int), intent(in), optional :: padding(3)
    integer(STREAM_KIND), intent(in), optional :: stream
    interface
      integer(c_int) function c_halos_z(handle, grid_desc, input, work, dtype, halo_extents, &
          halo_periods, dim, padding, stream) bind(c, name="cudecompUpdateHalosZ")
        import
        type(c_ptr), value :: handle, grid_desc
        ADDRESS, value :: input, work
        integer(c_int), value :: dtype, dim
        integer(c_int32_t), intent(in) :: halo_extents(3), padding(3)
        logical(c_bool), intent(in) :: halo_periods(3)
        integer(STREAM_KIND), value :: stream
      end function
    end interface
    status = c_halos_z(handle%member, grid_desc%member, START_OF(input), &
        null_if_auto(START_OF(work)), dtype, halo_extents, logical(halo_periods, c_bool), dim - 1, &
        or_zeros(padding), or_default_stream(stream))
    if (.not. is_axis(dim)) call explain_numbering("dim")
  end function

#ifndef _CUDA
  ! NULL for a section with gaps, which C refuses as a pencil on all ranks.
  type(c_ptr) function contiguous_start(array)
    ANY_ARRAY :: array
    contiguous_start = c_loc(array)
    if (is_contiguous(array) .or. size(array, kind=int64) == 0) return
    call complain("a Fortran array is not contiguous, and so counts as NULL")
    contiguous_start = c_null_ptr
  end function
#endif

  function null_if_auto(work)
    ADDRESS, intent(in) :: work
    ADDRESS :: null_if_auto
    null_if_auto = work
    if (transfer(work, 0_c_intptr_t) == transfer(c_loc(CUDECOMP_WORKSPACE_AUTO), 0_c_intptr_t)) then
      null_if_auto = transfer(0_c_intptr_t, work)
    end if
  end function

  pure function or_zeros(triple)
    integer(c_int), intent(in), optional :: triple(3)
    integer(c_int32_t) :: or_zeros(3)
    or_zeros = 0
    if (present(triple)) or_zeros = triple
  end function

  pure integer(STREAM_KIND) function or_default_stream(stream)
    integer(STREAM_KIND), intent(in), optional :: stream
    or_default_stream = 0
    if (present(stream)) or_default_stream = stream
  end function

  subroutine copy_string(c_string, string)
    type(c_ptr), intent(in) :: c_string
    character(len=:), allocatable, intent(out) :: string
    character(kind=c_char), pointer :: letters(:)
    integer :: i
    interface
      integer(c_size_t) function c_strlen(text) bind(c, name="strlen")
        import
        type(c_ptr), value :: text
      end function
    end interface
    call c_f_pointer(c_string, letters, [c_strlen(c_string)])
    allocate (character(len=size(letters)) :: string)
    do i = 1, size(letters)
      string(i:i) = letters(i)
    end do
  end subroutine

  pure logical function is_axis(number)
    integer(c_int), intent(in) :: number
    is_axis = number >= 1 .and. number <= 3
  end function

  pure logical function is_memory_order(order)
    integer(c_int32_t), intent(in) :: order(3, 3)
    is_memory_order = all(order < 1) .or. &
        all(any(order == 1, dim=1) .and. any(order == 2, dim=1) .and. any(order == 3, dim=1))
  end function

  ! C does the refusing, so that all ranks fail together, but its message counts from 0.
  subroutine explain_numbering(argument)
    character(len=*), intent(in) :: argument
    call complain("in Fortran, " // argument // " counts x, y, z as 1, 2, 3, not as C's 0, 1, 2")
  end subroutine

  ! Not through Fortran's I/O, which would hang if the caller is itself writing to the error unit.
  subroutine complain(message)
    character(len=*), intent(in) :: message
    integer(c_int), parameter :: standard_error = 2
    character(len=:), allocatable :: line
    integer(c_size_t) :: written
    interface
      integer(c_size_t) function c_write(file, text, bytes) bind(c, name="write")
        import
        integer(c_int), value :: file
        character(kind=c_char), intent(in) :: text(*)
        integer(c_size_t), value :: bytes
      end function
    end interface
    line = "cudecomp (libpencil): " // message // c_new_line
    written = c_write(standard_error, line, len(line, c_size_t))
  end subroutine

end module
