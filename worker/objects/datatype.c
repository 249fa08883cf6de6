#include "datatype.h"

#include "context.h"
#include "elements/dtype.h"

MPI_Datatype scalar_datatype(pencil_scalar scalar) {
    const MPI_Datatype types[] = {[PENCIL_I8] = MPI_INT8_T,
                                  [PENCIL_I16] = MPI_INT16_T,
                                  [PENCIL_I32] = MPI_INT32_T,
                                  [PENCIL_I64] = MPI_INT64_T,
                                  [PENCIL_U8] = MPI_UINT8_T,
                                  [PENCIL_U16] = MPI_UINT16_T,
                                  [PENCIL_U32] = MPI_UINT32_T,
                                  [PENCIL_U64] = MPI_UINT64_T,
                                  [PENCIL_F16] = MPI_UINT16_T,
                                  [PENCIL_F32] = MPI_FLOAT,
                                  [PENCIL_F64] = MPI_DOUBLE,
                                  [PENCIL_C64] = MPI_C_FLOAT_COMPLEX,
                                  [PENCIL_C128] = MPI_C_DOUBLE_COMPLEX};
    return types[scalar];
}

pencil_status pencil_mpi_datatype(pencil_dtype dtype, bool padded, MPI_Datatype *datatype) {
    REQUIRE(datatype);
    if (!dtype_is_valid(dtype))
        return FAIL_PARAM("dtype", "dtype is not one of the element types");
    MPI_Datatype packed;
    TRY(MPI_CALL(MPI_Type_contiguous, dtype.lanes, scalar_datatype(dtype.scalar), &packed));
    MPI_Aint lanes = padded && dtype.lanes == 3 ? 4 : dtype.lanes;
    pencil_status status =
        MPI_CALL(MPI_Type_create_resized, packed, 0, lanes * scalar_bytes(dtype.scalar), datatype);
    MPI_Type_free(&packed);
    TRY(status);
    return MPI_CALL(MPI_Type_commit, datatype);
}
