! Usage: operations_in_fortran cpu|cuda NX NY NZ
! Prints the median ms of those operations of operation_tables.py that module pencil has.
program operations_in_fortran
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: error_unit, real64
  use mpi_f08
  use pencil
  implicit none

  ! gfortran has no device arrays, so the memory and its values come from the C interface.
  interface
    integer(c_int) function pencil_malloc(context, bytes, data) bind(c)
      import
      type(c_ptr), value :: context
      integer(c_int64_t), value :: bytes
      type(c_ptr) :: data
    end function
    integer(c_int) function pencil_fill(field, pattern) bind(c)
      import
      type(c_ptr), value :: field
      integer(c_int) :: pattern(36)
    end function
  end interface

  integer, parameter :: WARMUP = 3, TRIALS = 9
  character(*), parameter :: NAMES(*) = &
      [character(9) :: "transpose", "halo", "fft", "poisson", "channel", "solve"]
  type(pencil_context) :: context
  type(pencil_grid) :: grid, modes_grid
  type(pencil_field) :: u, v, turned, edged, modes
  character(16) :: word
  integer :: n(3), rank, axis, walls(2, 3), i
  real(real64), allocatable :: bands(:, :)

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  do i = 1, 3
    call get_command_argument(1 + i, word)
    read (word, *) n(i)
  end do
  call get_command_argument(1, word)
  call check(pencil_context_create(MPI_COMM_WORLD, context, &
      device=merge(PENCIL_DEVICE_CUDA, PENCIL_DEVICE_CPU, word == "cuda")))
  call check(pencil_grid_create(context, n, grid))
  u = filled(grid, 1, 0, PENCIL_F64)
  v = filled(grid, 1, 0, PENCIL_F64)
  turned = filled(grid, 2, 0, PENCIL_F64)
  edged = filled(grid, 1, 1, PENCIL_F64)
  call check(pencil_fft_result(u, modes_grid, axis))
  modes = filled(modes_grid, axis, 0, PENCIL_C128)
  walls = PENCIL_WALL_NONE
  walls(:, 3) = PENCIL_WALL_NEUMANN
  allocate (bands(n(3), 3), source=1.0_real64)
  bands(:, 2) = 4

  do i = 1, size(NAMES)
    call print_median(trim(NAMES(i)))
  end do
  call pencil_context_destroy(context)
  call MPI_Finalize()

contains

  subroutine check(status)
    integer, intent(in) :: status
    if (status == PENCIL_OK) return
    write (error_unit, "(a)") pencil_last_message()
    call MPI_Abort(MPI_COMM_WORLD, 1)
  end subroutine

  type(pencil_field) function filled(on, whole, width, dtype) result(field)
    type(pencil_grid), intent(in) :: on
    integer, intent(in) :: whole, width, dtype
    type(pencil_info) :: info
    type(c_ptr) :: memory
    real(real64), pointer, contiguous :: array(:)
    integer(c_int64_t) :: reals
    integer(c_int) :: random(36)
    call check(pencil_grid_pencil(on, whole, info, halo=[width, width, width]))
    reals = product(int(info%shape, c_int64_t)) * merge(2, 1, dtype == PENCIL_C128)
    call check(pencil_malloc(context%handle, 8 * reals, memory))
    call c_f_pointer(memory, array, [reals])
    call check(pencil_field_wrap(on, array, whole, field, [width, width, width], dtype=dtype))
    random = 0
    random(1) = 1
    call check(pencil_fill(field%handle, random))
  end function

  integer function run(name) result(status)
    character(*), intent(in) :: name
    select case (name)
    case ("transpose")
      status = pencil_transpose(u, turned)
    case ("halo")
      status = pencil_update_halos(edged, [.true., .true., .true.])
    case ("fft")
      status = pencil_fft(u, modes)
    case ("poisson")
      status = pencil_poisson(u, v)
    case ("channel")
      status = pencil_poisson(u, v, laplacian=PENCIL_LAPLACIAN_FD2, walls=walls)
    case default
      status = pencil_solve(u, v, 3, bands)
    end select
  end function

  subroutine print_median(name)
    character(*), intent(in) :: name
    real(real64) :: seconds(1 - WARMUP:TRIALS), start
    integer :: trial
    do trial = 1 - WARMUP, TRIALS
      call MPI_Barrier(MPI_COMM_WORLD)
      start = MPI_Wtime()
      call check(run(name))
      call MPI_Barrier(MPI_COMM_WORLD)
      seconds(trial) = MPI_Wtime() - start
    end do
    do trial = 1, (TRIALS - 1) / 2
      seconds(minloc(seconds(1:), 1)) = huge(start)
    end do
    if (rank == 0) print "(a, 1x, es10.3)", name, 1000 * minval(seconds(1:))
  end subroutine
end program
