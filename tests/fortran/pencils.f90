! What a pencil should hold, worked out cell by cell, and its way to and from the device.
module pencils
  use support
  implicit none

  real(real64), parameter :: BLANK = -1 ! in halos and padding; a point holds its index, from 0
  logical, parameter :: NOWHERE(3) = .false.

contains

  ! With the halos along the `updated` dimensions filled in, wrapping around those in `periods`.
  pure function model(info, sizes, updated, periods) result(values)
    type(cudecompPencilInfo), intent(in) :: info
    integer, intent(in) :: sizes(3)
    logical, intent(in) :: updated(3), periods(3)
    real(real64) :: values(info%size)
    integer :: cell, rest, i, dim, reach, point(3)

    values = BLANK
    cells: do cell = 1, size(values)
      rest = cell - 1
      do i = 1, 3
        dim = info%order(i)
        point(dim) = info%lo(i) - info%halo_extents(dim) + mod(rest, info%shape(i))
        rest = rest / info%shape(i)
        reach = merge(info%halo_extents(dim), 0, updated(dim))
        if (point(dim) < info%lo(i) - reach .or. point(dim) > info%hi(i) + reach) cycle cells
      end do
      if (any((point < 1 .or. point > sizes) .and. .not. periods)) cycle
      point = modulo(point - 1, sizes)
      values(cell) = point(1) + sizes(1) * (point(2) + sizes(2) * point(3))
    end do cells
  end function

  ! The bits of the values as elements of a type, one element to a column.
  pure function encoded(values, dtype) result(words)
    real(real64), intent(in) :: values(:)
    integer, intent(in) :: dtype
    integer(c_int32_t) :: words(element_bytes(dtype) / 4, size(values))
    select case (dtype)
    case (CUDECOMP_FLOAT)
      words = reshape(transfer(real(values, real32), words), shape(words))
    case (CUDECOMP_DOUBLE)
      words = reshape(transfer(values, words), shape(words))
    case (CUDECOMP_FLOAT_COMPLEX)
      words = reshape(transfer(cmplx(values, values + 0.5, real32), words), shape(words))
    case default
      words = reshape(transfer(cmplx(values, values + 0.5, real64), words), shape(words))
    end select
  end function

  ! The values arrive late, on the test's stream, so that a call on another stream misses them.
  subroutine store(memory, dtype, values)
    type(c_ptr), intent(in) :: memory
    integer, intent(in) :: dtype
    real(real64), intent(in) :: values(:)
    integer(c_size_t), parameter :: STAGE_BYTES = 2**20
    type(c_ptr), save :: stage = c_null_ptr
    integer(c_int32_t), target :: words(element_bytes(dtype) / 4, size(values))
    integer(c_size_t) :: bytes

    bytes = 4 * size(words, kind=c_size_t)
    call expect(bytes <= STAGE_BYTES, "a small pencil")
    if (.not. c_associated(stage)) stage = device_alloc(STAGE_BYTES, .false._c_bool)
    words = encoded(values, dtype)
    call upload(stage, c_loc(words), bytes)
    call finish_all_streams()
    call delay_stream()
    call upload(memory, stage, bytes)
  end subroutine

  function fetched(memory, dtype, info) result(words)
    type(c_ptr), intent(in) :: memory
    integer, intent(in) :: dtype
    type(cudecompPencilInfo), intent(in) :: info
    integer(c_int32_t), target :: words(element_bytes(dtype) / 4, info%size)
    call download(c_loc(words), memory, 4 * size(words, kind=c_size_t))
  end function

  ! Blanks the output, and fills the input, which may be the same memory.
  subroutine prepare(input, from, output, to, dtype)
    type(c_ptr), intent(in) :: input, output
    type(cudecompPencilInfo), intent(in) :: from, to
    integer, intent(in) :: dtype
    call store(output, dtype, spread(BLANK, 1, to%size))
    call store(input, dtype, model(from, GDIMS, NOWHERE, NOWHERE))
  end subroutine

  subroutine expect_pencil(memory, info, dtype, what, updated, periods)
    type(c_ptr), intent(in) :: memory
    type(cudecompPencilInfo), intent(in) :: info
    integer, intent(in) :: dtype
    character(len=*), intent(in) :: what
    logical, intent(in), optional :: updated(3), periods(3)
    real(real64) :: values(info%size)
    values = model(info, GDIMS, NOWHERE, NOWHERE)
    if (present(updated)) values = model(info, GDIMS, updated, periods)
    call expect(all(fetched(memory, dtype, info) == encoded(values, dtype)), what)
  end subroutine

  ! After a transpose in place, halos and padding may hold anything.
  subroutine expect_points(memory, info, dtype, what)
    type(c_ptr), intent(in) :: memory
    type(cudecompPencilInfo), intent(in) :: info
    integer, intent(in) :: dtype
    character(len=*), intent(in) :: what
    real(real64) :: values(info%size)
    values = model(info, GDIMS, NOWHERE, NOWHERE)
    call expect(all(all(fetched(memory, dtype, info) == encoded(values, dtype), dim=1) &
                    .or. values < 0), what)
  end subroutine

end module
