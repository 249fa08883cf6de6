/* Times the planner on one rank of 65,536. Prints a line of ms for each process grid: XY, YZ, XZ
   and a halo update. */
#include "geometry/decomposition.h"
#include "movement/plan.h"
#include "team/clock.h"

#include <stdio.h>

enum { RANKS = 65536, RANK = 40000, POINTS = 65536 };

static double plan_ms(Movement movement) {
    int rank = RANK;
    Team team = {.rank = rank, .size = RANKS, .node_size = 1, .node_members = &rank};
    Plan *plan;
    int64_t start_ns = now_ns();
    if (plan_create(&(PlanKey){.movement = movement, .reads_node = true}, &team, &plan) !=
        PENCIL_OK)
        return -1;
    double ms = (double)(now_ns() - start_ns) / NS_PER_MS;
    plan_destroy(plan);
    return ms;
}

int main(void) {
    const Slice whole = {.stride = {1, 1, 1}, .count = {POINTS, POINTS, POINTS}};
    for (int rows = 256; rows >= 1; rows /= 16) {
        pencil_grid_settings grid = {.gdims = {POINTS, POINTS, POINTS}, .pdims = {rows, 0}};
        if (grid_resolve(&grid, RANKS) != PENCIL_OK)
            return 1;
        Distribution pencils[3];
        for (int axis = 0; axis < 3; axis++)
            pencils[axis] = field_distribution(
                &grid, &(pencil_field_settings){
                           .dtype = {PENCIL_F64, 1}, .axis = axis, .halo = {1, 1, 1}});
        printf("%dx%d", rows, RANKS / rows);
        printf(" %f", plan_ms(slice_movement(pencils[0], pencils[1], &whole, whole.start, 8)));
        printf(" %f", plan_ms(slice_movement(pencils[1], pencils[2], &whole, whole.start, 8)));
        printf(" %f", plan_ms(slice_movement(pencils[0], pencils[2], &whole, whole.start, 8)));
        printf(" %f\n",
               plan_ms(halo_movement(pencils[0], &(pencil_halo_options){.periodic = {1, 1, 1}})));
    }
    return 0;
}
