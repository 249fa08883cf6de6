! Usage: records write|check FILE NX NY NZ
! Writes a small record and then an array, or checks that a file's only record is that array.
program records
  use iso_fortran_env, only: int64, real64
  implicit none
  character(len=1024) :: verb, path, word
  integer :: points(3), unit, axis, status
  integer(int64) :: i
  real(real64), allocatable :: u(:)

  call get_command_argument(1, verb)
  call get_command_argument(2, path)
  do axis = 1, 3
    call get_command_argument(2 + axis, word)
    read (word, *) points(axis)
  end do
  allocate (u(product(int(points, int64))))
  open (newunit=unit, file=path, form='unformatted')
  if (verb == 'write') then
    do i = 1, size(u, kind=int64)
      u(i) = real(i - 1, real64)
    end do
    write (unit) points
    write (unit) u
  else
    read (unit) u
    do i = 1, size(u, kind=int64)
      if (int(u(i), int64) /= i - 1) error stop 'wrong value'
    end do
    read (unit, iostat=status)
    if (.not. is_iostat_end(status)) error stop 'more follows'
  end if
  close (unit)
  deallocate (u)
end program records
