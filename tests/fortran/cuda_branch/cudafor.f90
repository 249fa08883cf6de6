! A stand-in for the three names of NVIDIA's cudafor that the module needs, since flang lacks it.
module cudafor
  use, intrinsic :: iso_c_binding, only: c_intptr_t
  use, intrinsic :: __fortran_builtins, only: c_devptr => __builtin_c_devptr, &
      c_devloc => __builtin_c_devloc
  implicit none
  integer, parameter :: cuda_stream_kind = c_intptr_t
end module
