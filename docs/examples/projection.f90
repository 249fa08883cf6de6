! Makes the velocity of a staggered channel free of divergence, as a solver does at each time step.
! The channel is periodic in x and y, and stretched between walls in z. u, v and w lie on a cell's
! upper faces, and the pressure p at its centre. The arrays are in host memory. On a GPU they would be
! `device` arrays, or OpenACC arrays that are wrapped inside `!$acc host_data use_device`.
program projection
  use, intrinsic :: iso_fortran_env, only: error_unit, real64
  use mpi_f08
  use pencil
  implicit none

  integer, parameter :: n(3) = [48, 30, 41], halo(3) = 1
  logical, parameter :: periodic(3) = [.true., .true., .false.]
  real(real64), parameter :: lengths(3) = [6, 3, 2], dx = lengths(1) / n(1), dy = lengths(2) / n(2)
  type(pencil_context) :: context
  type(pencil_grid) :: grid
  type(pencil_info) :: x
  type(pencil_field) :: velocity(3), pressure
  real(real64), allocatable, target, dimension(:, :, :) :: u, v, w, p
  real(real64) :: faces(0:n(3)), centres(n(3)), before, after
  integer :: walls(2, 3), rank, i, j, k

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call check(pencil_context_create(MPI_COMM_WORLD, context, device=PENCIL_DEVICE_CPU))
  call check(pencil_grid_create(context, n, grid))
  call check(pencil_grid_pencil(grid, 1, x))
  allocate (u(x%lo(1) - 1:x%hi(1) + 1, x%lo(2) - 1:x%hi(2) + 1, x%lo(3) - 1:x%hi(3) + 1), &
      source=0.0_real64)
  allocate (v, w, p, source=u)
  call check(pencil_field_wrap(grid, u, 1, velocity(1), halo))
  call check(pencil_field_wrap(grid, v, 1, velocity(2), halo))
  call check(pencil_field_wrap(grid, w, 1, velocity(3), halo))
  call check(pencil_field_wrap(grid, p, 1, pressure, halo))

  faces = tanh(2 * [(2.0_real64 * k / n(3) - 1, k=0, n(3))]) / tanh(2.0_real64)
  centres = (faces(1:) + faces(:n(3) - 1)) / 2
  walls = PENCIL_WALL_NONE
  walls(:, 3) = PENCIL_WALL_NEUMANN

  ! Any velocity will do that does not pass through the walls, where w stays 0.
  do concurrent(i=x%lo(1):x%hi(1), j=x%lo(2):x%hi(2), k=x%lo(3):x%hi(3))
    u(i, j, k) = 1 - centres(k)**2 + sin(1.0_real64 * i * j + k)
    v(i, j, k) = cos(1.0_real64 * j * k + i)
    if (k < n(3)) w(i, j, k) = sin(1.0_real64 * k * i + j)
  end do

  call put_divergence_in_p(before)
  call check(pencil_poisson(pressure, pressure, lengths, walls=walls, stretched=3, faces=faces))
  call check(pencil_update_halos(pressure, periodic))
  do concurrent(i=x%lo(1):x%hi(1), j=x%lo(2):x%hi(2), k=x%lo(3):x%hi(3))
    u(i, j, k) = u(i, j, k) - (p(i + 1, j, k) - p(i, j, k)) / dx
    v(i, j, k) = v(i, j, k) - (p(i, j + 1, k) - p(i, j, k)) / dy
    if (k < n(3)) &
        w(i, j, k) = w(i, j, k) - (p(i, j, k + 1) - p(i, j, k)) / (centres(k + 1) - centres(k))
  end do
  call put_divergence_in_p(after)
  if (rank == 0) print "(a, es8.2, a, es8.2)", "largest divergence ", before, ", then ", after

  do i = 1, 3
    call pencil_field_destroy(velocity(i))
  end do
  call pencil_field_destroy(pressure)
  call pencil_grid_destroy(grid)
  call pencil_context_destroy(context)
  deallocate (u, v, w, p)
  call MPI_Finalize()
  if (.not. after < 1e-12_real64 * before) error stop "more than round-off is left"

contains

  subroutine put_divergence_in_p(largest)
    real(real64), intent(out) :: largest
    do i = 1, 3
      call check(pencil_update_halos(velocity(i), periodic))
    end do
    p = 0
    do concurrent(i=x%lo(1):x%hi(1), j=x%lo(2):x%hi(2), k=x%lo(3):x%hi(3))
      p(i, j, k) = (u(i, j, k) - u(i - 1, j, k)) / dx + (v(i, j, k) - v(i, j - 1, k)) / dy &
          + (w(i, j, k) - w(i, j, k - 1)) / (faces(k) - faces(k - 1))
    end do
    call MPI_Allreduce(maxval(abs(p)), largest, 1, MPI_DOUBLE_PRECISION, MPI_MAX, MPI_COMM_WORLD)
  end subroutine

  subroutine check(status)
    integer, intent(in) :: status
    if (status == PENCIL_OK) return
    write (error_unit, "(a)") pencil_last_message()
    call MPI_Abort(MPI_COMM_WORLD, 1)
  end subroutine

end program
