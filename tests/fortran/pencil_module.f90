! The tests of `module pencil`. Fields lie in the device's memory, and are filled through a copy.
module pencil_module
  use, intrinsic :: iso_c_binding
  use mpi_f08, only: MPI_COMM_WORLD
  use pencil
  use support, only: GDIMS, delay_stream, device_alloc, device_free, download, expect, &
      finish_all_streams, on_gpu, own_stream, several_gpus, upload, world_rank, world_size
  implicit none
  private
  public :: pencil_fields_move, pencil_fields_transform, pencil_fields_are_solved, &
      pencil_mistakes_are_refused

  real(c_double), parameter :: PI = acos(-1.0_c_double)
  integer, parameter :: ORDERS(3, 3) = reshape([1, 2, 3, 2, 3, 1, 3, 1, 2], [3, 3])
  type(pencil_context) :: context
  type(pencil_grid) :: grid

  ! A wrapped pencil of complex numbers.
  type :: piece
    type(pencil_field) :: field
    type(pencil_info) :: info
    integer :: halo
    type(c_ptr) :: memory
  end type

  abstract interface
    complex(c_double) function values(at)
      import
      integer, intent(in) :: at(3)
    end function
  end interface

contains

  subroutine ok(status)
    integer, intent(in) :: status
    call expect(status == PENCIL_OK, pencil_last_message())
  end subroutine

  subroutine refused(status, words)
    integer, intent(in) :: status
    character(len=*), intent(in) :: words
    call expect(status == PENCIL_INVALID, "a refusal with " // words)
    call expect(index(pencil_last_message(), words) > 0, pencil_last_message())
  end subroutine

  subroutine start()
    integer :: device
    call ok(pencil_context_create(MPI_COMM_WORLD, context, use_current_gpu=.true.))
    call ok(pencil_context_device(context, device))
    call expect(device == merge(PENCIL_DEVICE_CUDA, PENCIL_DEVICE_CPU, on_gpu .or. several_gpus), &
        "the device")
    call ok(pencil_grid_create(context, GDIMS, grid, mem_order=ORDERS, &
        remainder=PENCIL_REMAINDER_LAST))
  end subroutine

  subroutine finish(pieces)
    type(piece), intent(in) :: pieces(:)
    type(pencil_field) :: field
    integer :: i
    call finish_all_streams()
    do i = 1, size(pieces)
      field = pieces(i)%field
      call pencil_field_destroy(field)
    end do
    call pencil_grid_destroy(grid)
    call pencil_context_destroy(context)
    do i = 1, size(pieces)
      call device_free(pieces(i)%memory)
    end do
  end subroutine

  type(piece) function wrapped(on, axis, halo) result(made)
    type(pencil_grid), intent(in) :: on
    integer, intent(in) :: axis, halo
    complex(c_double), pointer :: array(:)
    made%halo = halo
    call ok(pencil_grid_pencil(on, axis, made%info, [halo, halo, halo]))
    made%memory = device_alloc(16_c_size_t * product(made%info%shape), .false._c_bool)
    call c_f_pointer(made%memory, array, [product(made%info%shape)])
    call ok(pencil_field_wrap(on, array, axis, made%field, [halo, halo, halo]))
  end function

  ! The values at the owned points, and at their periodic images if `wraps`; otherwise -7.
  subroutine lay_out(it, value_at, wraps, cells)
    type(piece), intent(in) :: it
    procedure(values) :: value_at
    logical, intent(in) :: wraps
    complex(c_double), allocatable, intent(out) :: cells(:)
    integer :: at(3), cell, rest, i
    allocate (cells(product(it%info%shape)), source=(-7.0_c_double, 0.0_c_double))
    do cell = 1, size(cells)
      rest = cell - 1
      do i = 1, 3
        associate (dim => it%info%order(i))
          at(dim) = it%info%lo(dim) - it%halo + mod(rest, it%info%shape(dim))
          rest = rest / it%info%shape(dim)
        end associate
      end do
      if (wraps .or. all(at >= it%info%lo .and. at <= it%info%hi)) &
          cells(cell) = value_at(modulo(at - 1, GDIMS) + 1)
    end do
  end subroutine

  subroutine fill(it, value_at)
    type(piece), intent(in) :: it
    procedure(values) :: value_at
    complex(c_double), allocatable, target :: cells(:)
    call lay_out(it, value_at, .false., cells)
    call upload(it%memory, c_loc(cells), 16_c_size_t * size(cells))
    call finish_all_streams()
  end subroutine

  subroutine holds(it, value_at, wraps, what)
    type(piece), intent(in) :: it
    procedure(values) :: value_at
    logical, intent(in) :: wraps
    character(len=*), intent(in) :: what
    complex(c_double), allocatable, target :: expected(:), found(:)
    call lay_out(it, value_at, wraps, expected)
    allocate (found, mold=expected)
    call download(c_loc(found), it%memory, 16_c_size_t * size(found))
    call expect(all(abs(found - expected) < 1e-11_c_double), what)
  end subroutine

  complex(c_double) function numbered(at)
    integer, intent(in) :: at(3)
    numbered = cmplx(at(1) + 100 * at(2), at(3), c_double)
  end function

  ! Two periods along x, three along y, and three halves of a cosine between the walls in z.
  complex(c_double) function wave(at)
    integer, intent(in) :: at(3)
    real(c_double) :: phase
    phase = 2 * PI * sum([2, 3] * real(at(:2) - 1, c_double) / GDIMS(:2))
    wave = cmplx(cos(phase), sin(phase), c_double) * cos(3 * PI * (at(3) - 0.5_c_double) / GDIMS(3))
  end function

  complex(c_double) function its_mode(at)
    integer, intent(in) :: at(3)
    its_mode = merge(1, 0, all(at == [3, 4, 4])) / 2.0_c_double
  end function

  ! Of the seven-point stencil, with steps of 1.
  complex(c_double) function its_laplacian(at)
    integer, intent(in) :: at(3)
    its_laplacian = -sum((2 * sin(PI * [4, 6, 3] / (2 * GDIMS)))**2) * wave(at)
  end function

  complex(c_double) function with_mean(at)
    integer, intent(in) :: at(3)
    with_mean = its_laplacian(at) + (3, 4)
  end function

  complex(c_double) function with_shift(at)
    integer, intent(in) :: at(3)
    with_shift = its_laplacian(at) - 2.5_c_double * wave(at)
  end function

  complex(c_double) function summed_along_z(at)
    integer, intent(in) :: at(3)
    integer :: k
    summed_along_z = sum([(numbered([at(:2), k]), k=1, at(3))])
  end function

  complex(c_double) function next_along_y(at)
    integer, intent(in) :: at(3)
    next_along_y = numbered([at(1), mod(at(2), GDIMS(2)) + 1, at(3)])
  end function

  subroutine pencil_fields_move() bind(c)
    type(piece) :: x, z
    integer, volatile :: bits(3) = [1, -1, 2] ! all true, by one compiler or another
    logical :: periodic(3)
    call start()
    x = wrapped(grid, 1, 0)
    z = wrapped(grid, 3, 2)
    call expect(all(z%info%order == [3, 1, 2]) .and. z%info%shape(3) == GDIMS(3) + 4, "the pencil")
    call fill(x, numbered)
    call fill(z, wave)
    call delay_stream()
    call ok(pencil_transpose(x%field, z%field, own_stream()))
    call holds(z, numbered, .false., "a transpose")
    periodic = transfer(bits, periodic)
    call ok(pencil_update_halos(z%field, periodic))
    call holds(z, numbered, .true., "periodic halos")
    call finish([x, z])
  end subroutine

  subroutine pencil_fields_transform() bind(c)
    integer, parameter :: kinds(3) = [PENCIL_BASIS_FOURIER, PENCIL_BASIS_FOURIER, PENCIL_BASIS_DCT2]
    type(piece) :: points, modes
    type(pencil_grid) :: modes_grid
    integer :: axis
    call start()
    points = wrapped(grid, 1, 1)
    call ok(pencil_fft_result(points%field, modes_grid, axis, kinds=kinds))
    modes = wrapped(modes_grid, axis, 0)
    call pencil_grid_destroy(modes_grid)
    call fill(points, wave)
    call ok(pencil_fft(points%field, modes%field, kinds=kinds, norm=PENCIL_NORM_FORWARD))
    call holds(modes, its_mode, .false., "a transform")
    call fill(points, numbered)
    call ok(pencil_fft(modes%field, points%field, inverse=.true., norm=PENCIL_NORM_FORWARD, &
        stream=own_stream()))
    call holds(points, wave, .false., "its inverse")
    call finish([points, modes])
  end subroutine

  subroutine pencil_fields_are_solved() bind(c)
    integer, parameter :: walls(2, 3) = reshape([0, 0, 0, 0, 1, 1] * PENCIL_WALL_NEUMANN, [2, 3])
    real(c_double), parameter :: lengths(3) = GDIMS
    type(piece) :: p
    real(c_double) :: mean(2), sums(GDIMS(3), 3)
    integer :: k
    call start()
    p = wrapped(grid, 1, 1)
    call fill(p, with_mean)
    call ok(pencil_poisson(p%field, p%field, lengths, PENCIL_LAPLACIAN_FD2, walls, mean=mean))
    call expect(all(abs(mean - [3, 4]) < 1e-13_c_double), "the mean")
    call holds(p, wave, .false., "a potential")
    call fill(p, with_shift)
    call ok(pencil_poisson(p%field, p%field, lengths, walls=walls, stretched=3, &
        faces=[(real(k, c_double), k=0, GDIMS(3))], shift=2.5_c_double, stream=own_stream()))
    call holds(p, wave, .false., "a shifted potential")

    sums = spread([-1, 1, 0], 1, GDIMS(3))
    call fill(p, numbered)
    call ok(pencil_solve(p%field, p%field, 3, sums))
    call holds(p, summed_along_z, .false., "a cumulative sum")
    call fill(p, numbered)
    call ok(pencil_solve(p%field, p%field, 2, reshape([real(c_double) :: 1, 0, 0], [1, 3]), &
        periodic=.true.))
    call holds(p, next_along_y, .false., "a periodic system")
    call finish([p])
  end subroutine

  subroutine pencil_mistakes_are_refused() bind(c)
    type(piece) :: p
    type(pencil_field) :: field
    type(pencil_grid) :: other
    real(c_float), target :: singles(product(GDIMS) * 2)
    real(c_double) :: faces(GDIMS(3) + 1), ones(3, 3)
    integer :: k, last
    call start()
    p = wrapped(grid, 1, 0)
    call refused(pencil_field_wrap(grid, singles, 0, field), "give 1, 2 or 3")
    call refused(pencil_field_wrap(grid, singles(::2), 1, field), "gaps")
    call refused(pencil_field_wrap(grid, singles(:product(p%info%shape)), 1, field, &
        dtype=PENCIL_F64), "bytes")
    call refused(pencil_fft(p%field, field), "NULL")

    ! Only the last rank is wrong.
    last = merge(1, 0, world_rank == world_size - 1)
    faces = [(k, k=0, GDIMS(3))]
    ones = 1
    call refused(pencil_grid_create(context, GDIMS, other, mem_order=ORDERS - last), "mem_order")
    call refused(pencil_poisson(p%field, p%field, walls=reshape([(1, k=1, 6)], [2, 3]), &
        stretched=3, faces=faces(1 + last:)), "give all 12")
    call refused(pencil_poisson(p%field, p%field, faces=faces), "stretched")
    call refused(pencil_solve(p%field, p%field, 1, ones(:1 + last, :)), "2 rows")
    call refused(pencil_solve(p%field, p%field, 1, 0 * ones(:1, :)), "singular")
    call finish([p])
  end subroutine

end module
