! libpencil for Fortran. pencil.h documents each function, and docs/fortran.md what differs: axes and
! indices count from 1, and options are optional arguments, whose names must therefore stay.
!
! As CUDA Fortran, fields wrap device arrays. As standard Fortran they wrap any array, and only its
! address is used, so it may lie on a GPU.
#ifdef _CUDA
#define ANY_ARRAY device, target, dimension(*)
#define ADDRESS type(c_devptr)
#define START_OF c_devloc
#define BYTES_OF(array, element_bytes) ANY_BYTES
#define STREAM_KIND cuda_stream_kind
#else
! Not `contiguous`: the compiler would then pass a copy, and the field would wrap that.
#define ANY_ARRAY target, dimension(..)
#define ADDRESS type(c_ptr)
#define START_OF start_of
#define BYTES_OF bytes_of
#define STREAM_KIND c_intptr_t
#endif

module pencil
  use, intrinsic :: iso_c_binding
#ifdef _CUDA
  use cudafor
#endif
  implicit none
  private

  public :: pencil_last_message, pencil_context_create, pencil_context_device, &
      pencil_context_destroy, pencil_grid_create, pencil_grid_pencil, pencil_grid_destroy, &
      pencil_field_wrap, pencil_field_destroy, pencil_transpose, pencil_update_halos, &
      pencil_fft_result, pencil_fft, pencil_poisson, pencil_solve

  ! The enumerations of pencil_types.h.
  integer, parameter, public :: &
    PENCIL_OK = 0, PENCIL_INVALID = 1, PENCIL_UNAVAILABLE = 2, PENCIL_NO_MEMORY = 3, &
    PENCIL_F32 = 9, PENCIL_F64 = 10, PENCIL_C64 = 11, PENCIL_C128 = 12, &
    PENCIL_DEVICE_AUTO = 0, PENCIL_DEVICE_CUDA = 1, PENCIL_DEVICE_CPU = 2, &
    PENCIL_RANKS_BY_ROW = 0, PENCIL_RANKS_BY_COL = 1, &
    PENCIL_REMAINDER_FIRST = 0, PENCIL_REMAINDER_LAST = 1, PENCIL_REMAINDER_SPREAD = 2, &
    PENCIL_SIDES_BOTH = 0, PENCIL_SIDES_LOW = 1, PENCIL_SIDES_HIGH = 2, PENCIL_SIDES_NONE = 3, &
    PENCIL_NORM_BACKWARD = 0, PENCIL_NORM_ORTHO = 1, PENCIL_NORM_FORWARD = 2, &
    PENCIL_COMPLEX_INVERSE = -1, PENCIL_BASIS_FOURIER = 1, &
    PENCIL_BASIS_DCT1 = 3, PENCIL_BASIS_DCT2 = 4, PENCIL_BASIS_DCT3 = 5, PENCIL_BASIS_DCT4 = 6, &
    PENCIL_BASIS_DST1 = 7, PENCIL_BASIS_DST2 = 8, PENCIL_BASIS_DST3 = 9, PENCIL_BASIS_DST4 = 10, &
    PENCIL_LAPLACIAN_SPECTRAL = 0, PENCIL_LAPLACIAN_FD2 = 1, &
    PENCIL_WALL_NONE = 0, PENCIL_WALL_NEUMANN = 1, PENCIL_WALL_DIRICHLET = 2

  integer, parameter, public :: &
    PENCIL_TRANSPOSE_AUTO = 0, PENCIL_TRANSPOSE_MPI_P2P = 1, PENCIL_TRANSPOSE_MPI_P2P_PL = 2, &
    PENCIL_TRANSPOSE_MPI_A2A = 3, PENCIL_TRANSPOSE_NCCL = 4, PENCIL_TRANSPOSE_NCCL_PL = 5, &
    PENCIL_TRANSPOSE_NVSHMEM = 6, PENCIL_TRANSPOSE_NVSHMEM_PL = 7, &
    PENCIL_TRANSPOSE_NVSHMEM_SM = 8, PENCIL_TRANSPOSE_DIRECT = 9, &
    PENCIL_HALO_AUTO = 0, PENCIL_HALO_MPI = 1, PENCIL_HALO_MPI_BLOCKING = 2, PENCIL_HALO_NCCL = 3, &
    PENCIL_HALO_NVSHMEM = 4, PENCIL_HALO_NVSHMEM_BLOCKING = 5, PENCIL_HALO_DIRECT = 6

  ! As in pencil_fortran.h, which is the C side.
  integer(c_int64_t), parameter :: ANY_BYTES = -1, GAPS = -2

  type, public :: pencil_context
    type(c_ptr) :: handle = c_null_ptr
  end type

  type, public :: pencil_grid
    type(c_ptr) :: handle = c_null_ptr
  end type

  type, public :: pencil_field
    type(c_ptr) :: handle = c_null_ptr
  end type

  ! One rank's part of a field. All but `order` are for x, y and z, whatever the order in memory.
  type, public, bind(c) :: pencil_info
    integer(c_int) :: lo(3), hi(3) ! the points that it owns
    integer(c_int) :: shape(3)     ! with halos and padding
    integer(c_int) :: order(3)     ! the axes, fastest first
  end type

  ! By Fortran's rules this is the same type as mpi_f08's, so the module needs no MPI to compile.
  type, bind(c) :: MPI_Comm
    integer(c_int) :: MPI_VAL
  end type

  interface pencil_context_create
    module procedure create_integer, create_f08
  end interface

  interface pencil_field_wrap
    module procedure wrap_r32, wrap_r64, wrap_c32, wrap_c64
  end interface

contains

  function pencil_last_message() result(message)
    character(len=:), allocatable :: message
    character(kind=c_char), pointer :: letters(:)
    integer :: i
    interface
      type(c_ptr) function c_message() bind(c, name="pencil_fortran_message")
        import
      end function
      integer(c_size_t) function c_strlen(text) bind(c, name="strlen")
        import
        type(c_ptr), value :: text
      end function
    end interface
    call c_f_pointer(c_message(), letters, [c_strlen(c_message())])
    allocate (character(len=size(letters)) :: message)
    do i = 1, size(letters)
      message(i:i) = letters(i)
    end do
  end function

  integer function create_integer(comm, context, device, use_current_gpu, memory_limit) &
      result(status)
    integer, intent(in) :: comm
    type(pencil_context), intent(out) :: context
    integer, intent(in), optional :: device
    logical, intent(in), optional :: use_current_gpu
    integer(c_int64_t), intent(in), optional :: memory_limit
    integer(c_int64_t) :: limit
    interface
      integer(c_int) function c_create(comm, device, use_current_gpu, limit, context) &
          bind(c, name="pencil_fortran_context_create")
        import
        integer(c_int), value :: comm, device, use_current_gpu
        integer(c_int64_t), value :: limit
        type(c_ptr) :: context
      end function
    end interface
    limit = 0
    if (present(memory_limit)) limit = memory_limit
    status = c_create(comm, given(device, 0), flag(use_current_gpu), limit, context%handle)
  end function

  integer function create_f08(comm, context, device, use_current_gpu, memory_limit) result(status)
    type(MPI_Comm), intent(in) :: comm
    type(pencil_context), intent(out) :: context
    integer, intent(in), optional :: device
    logical, intent(in), optional :: use_current_gpu
    integer(c_int64_t), intent(in), optional :: memory_limit
    status = create_integer(comm%MPI_VAL, context, device, use_current_gpu, memory_limit)
  end function

  integer function pencil_context_device(context, device) result(status)
    type(pencil_context), intent(in) :: context
    integer, intent(out) :: device
    interface
      integer(c_int) function c_device(context, device) &
          bind(c, name="pencil_fortran_context_device")
        import
        type(c_ptr), value :: context
        integer(c_int) :: device
      end function
    end interface
    status = c_device(context%handle, device)
  end function

  subroutine pencil_context_destroy(context)
    type(pencil_context), intent(inout) :: context
    interface
      subroutine c_context_destroy(context) bind(c, name="pencil_context_destroy")
        import
        type(c_ptr), value :: context
      end subroutine
    end interface
    call c_context_destroy(context%handle)
    context%handle = c_null_ptr
  end subroutine

  integer function pencil_grid_create(context, gdims, grid, pdims, mem_order, gdims_dist, &
      rank_order, remainder, transpose_backend, halo_backend) result(status)
    type(pencil_context), intent(in) :: context
    integer, intent(in) :: gdims(3)
    type(pencil_grid), intent(out) :: grid
    integer, intent(in), optional :: pdims(2), mem_order(3, 3), gdims_dist(3), rank_order, &
        remainder, transpose_backend, halo_backend
    interface
      integer(c_int) function c_grid_create(context, gdims, gdims_dist, pdims, mem_order, choices, &
          grid) bind(c, name="pencil_fortran_grid_create")
        import
        type(c_ptr), value :: context
        integer(c_int), intent(in) :: gdims(3), gdims_dist(3), pdims(2), mem_order(9), choices(4)
        type(c_ptr) :: grid
      end function
    end interface
    status = c_grid_create(context%handle, gdims, or_zeros(3, gdims_dist), or_zeros(2, pdims), &
        or_zeros(9, mem_order), [given(rank_order, 0), given(remainder, 0), &
        given(transpose_backend, 0), given(halo_backend, 0)], grid%handle)
  end function

  integer function pencil_grid_pencil(grid, axis, info, halo, padding, rank) result(status)
    type(pencil_grid), intent(in) :: grid
    integer, intent(in) :: axis
    type(pencil_info), intent(out) :: info
    integer, intent(in), optional :: halo(3), padding(3), rank
    interface
      integer(c_int) function c_pencil(grid, axis, halo, padding, rank, info) &
          bind(c, name="pencil_fortran_grid_pencil")
        import
        type(c_ptr), value :: grid
        integer(c_int), value :: axis, rank
        integer(c_int), intent(in) :: halo(3), padding(3)
        type(pencil_info) :: info
      end function
    end interface
    status = c_pencil(grid%handle, axis, or_zeros(3, halo), or_zeros(3, padding), given(rank, -1), &
        info)
  end function

  subroutine pencil_grid_destroy(grid)
    type(pencil_grid), intent(inout) :: grid
    interface
      subroutine c_grid_destroy(grid) bind(c, name="pencil_grid_destroy")
        import
        type(c_ptr), value :: grid
      end subroutine
    end interface
    call c_grid_destroy(grid%handle)
    grid%handle = c_null_ptr
  end subroutine

  integer function wrap_r32(grid, array, axis, field, halo, padding, dtype) result(status)
    type(pencil_grid), intent(in) :: grid
    real(c_float), ANY_ARRAY :: array
    !dir$ ignore_tkr (r) array
    integer, intent(in) :: axis
    type(pencil_field), intent(out) :: field
    integer, intent(in), optional :: halo(3), padding(3), dtype
    status = wrap_any(grid, START_OF(array), BYTES_OF(array, 4), given(dtype, PENCIL_F32), axis, &
        halo, padding, field)
  end function

  integer function wrap_r64(grid, array, axis, field, halo, padding, dtype) result(status)
    type(pencil_grid), intent(in) :: grid
    real(c_double), ANY_ARRAY :: array
    !dir$ ignore_tkr (r) array
    integer, intent(in) :: axis
    type(pencil_field), intent(out) :: field
    integer, intent(in), optional :: halo(3), padding(3), dtype
    status = wrap_any(grid, START_OF(array), BYTES_OF(array, 8), given(dtype, PENCIL_F64), axis, &
        halo, padding, field)
  end function

  integer function wrap_c32(grid, array, axis, field, halo, padding, dtype) result(status)
    type(pencil_grid), intent(in) :: grid
    complex(c_float), ANY_ARRAY :: array
    !dir$ ignore_tkr (r) array
    integer, intent(in) :: axis
    type(pencil_field), intent(out) :: field
    integer, intent(in), optional :: halo(3), padding(3), dtype
    status = wrap_any(grid, START_OF(array), BYTES_OF(array, 8), given(dtype, PENCIL_C64), axis, &
        halo, padding, field)
  end function

  integer function wrap_c64(grid, array, axis, field, halo, padding, dtype) result(status)
    type(pencil_grid), intent(in) :: grid
    complex(c_double), ANY_ARRAY :: array
    !dir$ ignore_tkr (r) array
    integer, intent(in) :: axis
    type(pencil_field), intent(out) :: field
    integer, intent(in), optional :: halo(3), padding(3), dtype
    status = wrap_any(grid, START_OF(array), BYTES_OF(array, 16), given(dtype, PENCIL_C128), axis, &
        halo, padding, field)
  end function

  integer function wrap_any(grid, start, bytes, dtype, axis, halo, padding, field) result(status)
    type(pencil_grid), intent(in) :: grid
    ADDRESS, intent(in) :: start
    integer(c_int64_t), intent(in) :: bytes
    integer, intent(in) :: dtype, axis
    integer, intent(in), optional :: halo(3), padding(3)
    type(pencil_field), intent(out) :: field
    interface
      integer(c_int) function c_wrap(grid, start, bytes, dtype, axis, halo, padding, field) &
          bind(c, name="pencil_fortran_field_wrap")
        import
        type(c_ptr), value :: grid
        ADDRESS, value :: start
        integer(c_int64_t), value :: bytes
        integer(c_int), value :: dtype, axis
        integer(c_int), intent(in) :: halo(3), padding(3)
        type(c_ptr) :: field
      end function
    end interface
    status = c_wrap(grid%handle, start, bytes, dtype, axis, or_zeros(3, halo), &
        or_zeros(3, padding), field%handle)
  end function

  subroutine pencil_field_destroy(field)
    type(pencil_field), intent(inout) :: field
    interface
      subroutine c_field_destroy(field) bind(c, name="pencil_field_destroy")
        import
        type(c_ptr), value :: field
      end subroutine
    end interface
    call c_field_destroy(field%handle)
    field%handle = c_null_ptr
  end subroutine

  integer function pencil_transpose(from, to, stream) result(status)
    type(pencil_field), intent(in) :: from, to
    integer(STREAM_KIND), intent(in), optional :: stream
    interface
      integer(c_int) function c_transpose(from, to, backend, stream) &
          bind(c, name="pencil_transpose")
        import
        type(c_ptr), value :: from, to
        integer(c_int), value :: backend
        integer(c_intptr_t), value :: stream
      end function
    end interface
    status = c_transpose(from%handle, to%handle, PENCIL_TRANSPOSE_AUTO, or_blocking(stream))
  end function

  integer function pencil_update_halos(field, periodic, sides, stream) result(status)
    type(pencil_field), intent(in) :: field
    logical, intent(in), optional :: periodic(3)
    integer, intent(in), optional :: sides(3)
    integer(STREAM_KIND), intent(in), optional :: stream
    interface
      integer(c_int) function c_halos(field, periodic, sides, stream) &
          bind(c, name="pencil_fortran_update_halos")
        import
        type(c_ptr), value :: field
        integer(c_int), intent(in) :: periodic(3), sides(3)
        integer(c_intptr_t), value :: stream
      end function
    end interface
    status = c_halos(field%handle, flags(periodic, 0), or_zeros(3, sides), or_blocking(stream))
  end function

  integer function pencil_fft_result(from, grid, axis, inverse, axes, kinds, real_nx) result(status)
    type(pencil_field), intent(in) :: from
    type(pencil_grid), intent(out) :: grid
    integer, intent(out) :: axis
    logical, intent(in), optional :: inverse, axes(3)
    integer, intent(in), optional :: kinds(3), real_nx
    interface
      integer(c_int) function c_fft_result(from, options, grid, axis) &
          bind(c, name="pencil_fortran_fft_result")
        import
        type(c_ptr), value :: from
        integer(c_int), intent(in) :: options(9)
        type(c_ptr) :: grid
        integer(c_int) :: axis
      end function
    end interface
    status = c_fft_result(from%handle, fft_options(inverse, axes, kinds, real_nx), grid%handle, axis)
  end function

  integer function pencil_fft(from, to, inverse, axes, kinds, real_nx, norm, stream) result(status)
    type(pencil_field), intent(in) :: from, to
    logical, intent(in), optional :: inverse, axes(3)
    integer, intent(in), optional :: kinds(3), real_nx, norm
    integer(STREAM_KIND), intent(in), optional :: stream
    interface
      integer(c_int) function c_fft(from, to, options, stream) bind(c, name="pencil_fortran_fft")
        import
        type(c_ptr), value :: from, to
        integer(c_int), intent(in) :: options(9)
        integer(c_intptr_t), value :: stream
      end function
    end interface
    status = c_fft(from%handle, to%handle, fft_options(inverse, axes, kinds, real_nx, norm), &
        or_blocking(stream))
  end function

  integer function pencil_poisson(from, to, lengths, laplacian, walls, stretched, faces, shift, &
      mean, stream) result(status)
    type(pencil_field), intent(in) :: from, to
    real(c_double), intent(in), optional :: lengths(3), faces(:), shift
    integer, intent(in), optional :: laplacian, walls(2, 3), stretched
    real(c_double), intent(out), optional :: mean(2)
    integer(STREAM_KIND), intent(in), optional :: stream
    real(c_double), allocatable :: c_faces(:)
    real(c_double) :: c_lengths(3), c_shift, c_mean(2)
    interface
      integer(c_int) function c_poisson(from, to, lengths, laplacian, walls, stretched, faces, &
          face_count, shift, wants_mean, mean, stream) bind(c, name="pencil_fortran_poisson")
        import
        type(c_ptr), value :: from, to
        real(c_double), intent(in) :: lengths(3), faces(*)
        integer(c_int), value :: laplacian, stretched, face_count, wants_mean
        integer(c_int), intent(in) :: walls(6)
        real(c_double), value :: shift
        real(c_double) :: mean(2)
        integer(c_intptr_t), value :: stream
      end function
    end interface
    c_lengths = 0
    c_shift = 0
    c_mean = 0
    if (present(lengths)) c_lengths = lengths
    if (present(shift)) c_shift = shift
    if (present(faces)) then
      allocate (c_faces, source=faces)
    else
      allocate (c_faces(0))
    end if
    status = c_poisson(from%handle, to%handle, c_lengths, given(laplacian, 0), or_zeros(6, walls), &
        given(stretched, 0), c_faces, merge(size(c_faces), -1, present(faces)), c_shift, &
        merge(1, 0, present(mean)), c_mean, or_blocking(stream))
    if (present(mean)) mean = c_mean
  end function

  integer function pencil_solve(from, to, axis, bands, periodic, stream) result(status)
    type(pencil_field), intent(in) :: from, to
    integer, intent(in) :: axis
    real(c_double), intent(in) :: bands(:, :)
    logical, intent(in), optional :: periodic
    integer(STREAM_KIND), intent(in), optional :: stream
    interface
      integer(c_int) function c_solve(from, to, axis, bands, rows, band_count, periodic, stream) &
          bind(c, name="pencil_fortran_solve")
        import
        type(c_ptr), value :: from, to
        integer(c_int), value :: axis, rows, band_count, periodic
        real(c_double), intent(in) :: bands(*)
        integer(c_intptr_t), value :: stream
      end function
    end interface
    status = c_solve(from%handle, to%handle, axis, bands, size(bands, 1), size(bands, 2), &
        flag(periodic), or_blocking(stream))
  end function

  pure function fft_options(inverse, axes, kinds, real_nx, norm)
    logical, intent(in), optional :: inverse, axes(3)
    integer, intent(in), optional :: kinds(3), real_nx, norm
    integer :: fft_options(9)
    fft_options = [flags(axes, 1), or_zeros(3, kinds), flag(inverse), given(norm, 0), &
        given(real_nx, 0)]
  end function

  pure integer function given(number, otherwise)
    integer, intent(in), optional :: number
    integer, intent(in) :: otherwise
    given = otherwise
    if (present(number)) given = number
  end function

  pure function or_zeros(count, numbers)
    integer, intent(in) :: count
    integer, intent(in), optional :: numbers(count)
    integer :: or_zeros(count)
    or_zeros = 0
    if (present(numbers)) or_zeros = numbers
  end function

  ! C gets a logical's bits, since compilers disagree on which of them make it true.
  pure integer function flag(truth)
    logical, intent(in), optional :: truth
    flag = 0
    if (present(truth)) flag = transfer(truth, 0)
  end function

  pure function flags(truths, otherwise)
    logical, intent(in), optional :: truths(3)
    integer, intent(in) :: otherwise
    integer :: flags(3)
    flags = otherwise
    if (present(truths)) flags = transfer(truths, flags)
  end function

  pure integer(c_intptr_t) function or_blocking(stream)
    integer(STREAM_KIND), intent(in), optional :: stream
    or_blocking = -1
    if (present(stream)) or_blocking = stream
  end function

#ifndef _CUDA
  type(c_ptr) function start_of(array)
    type(*), target, intent(in) :: array(..)
    start_of = c_null_ptr
    if (size(array, kind=c_int64_t) /= 0) start_of = c_loc(array)
  end function

  ! One element is a start address. An array of assumed size has a negative size.
  integer(c_int64_t) function bytes_of(array, element_bytes)
    type(*), intent(in) :: array(..)
    integer, intent(in) :: element_bytes
    bytes_of = size(array, kind=c_int64_t) * element_bytes
    if (rank(array) == 0 .or. bytes_of < 0) then
      bytes_of = ANY_BYTES
    else if (bytes_of > 0 .and. .not. is_contiguous(array)) then
      bytes_of = GAPS
    end if
  end function
#endif

end module
