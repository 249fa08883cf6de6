! Tunes a process grid and a backend, transposes a field from X to Y pencils, and sums it along y.
! Its arrays are in host memory, so hide any GPU (CUDA_VISIBLE_DEVICES=). On a GPU they would be
! `device` arrays, or OpenACC arrays passed inside `!$acc host_data use_device`.
program with_cudecomp
  use mpi_f08
  use cudecomp
  implicit none

  integer, parameter :: n = 64
  type(cudecompHandle) :: handle
  type(cudecompGridDesc) :: grid
  type(cudecompGridDescConfig) :: config
  type(cudecompGridDescAutotuneOptions) :: options
  type(cudecompPencilInfo) :: x, y
  real(real64), allocatable :: in_x(:, :, :), in_y(:, :, :)
  real(real64), pointer, contiguous :: work(:)
  integer(int64) :: work_size
  integer :: rank, j

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call check(cudecompInit(handle, MPI_COMM_WORLD))

  call check(cudecompGridDescConfigSetDefaults(config))
  call check(cudecompGridDescAutotuneOptionsSetDefaults(options))
  config%gdims = n
  options%autotune_transpose_backend = .true.
  call check(cudecompGridDescCreate(handle, grid, config, options))

  call check(cudecompGetPencilInfo(handle, grid, x, axis=1))
  call check(cudecompGetPencilInfo(handle, grid, y, axis=2))
  call check(cudecompGetTransposeWorkspaceSize(handle, grid, work_size))
  call check(cudecompMalloc(handle, grid, work, work_size))
  allocate (in_x(x%lo(1):x%hi(1), x%lo(2):x%hi(2), x%lo(3):x%hi(3)))
  allocate (in_y(y%lo(1):y%hi(1), y%lo(2):y%hi(2), y%lo(3):y%hi(3)))

  do j = x%lo(2), x%hi(2)
    in_x(:, j, :) = j
  end do
  call check(cudecompTransposeXToY(handle, grid, in_x, in_y, work, CUDECOMP_DOUBLE))

  ! Each rank now holds whole lines along y.
  if (rank == 0) print "(*(g0))", "sum ", nint(sum(in_y(1, :, 1))), " on ", config%pdims(1), &
      " x ", config%pdims(2), " with ", &
      cudecompTransposeCommBackendToString(config%transpose_comm_backend)

  call check(cudecompFree(handle, grid, work))
  call check(cudecompGridDescDestroy(handle, grid))
  call check(cudecompFinalize(handle))
  call MPI_Finalize()

contains

  subroutine check(status)
    integer, intent(in) :: status
    if (status /= CUDECOMP_RESULT_SUCCESS) call MPI_Abort(MPI_COMM_WORLD, 1)
  end subroutine

end program
