/* A ladder is the Laplacian along an axis with walls. With widths w, conductances g (1 / the
   distance between two centres) and a number s >= 0 for each line, the cells f become the u of

       g[k] (u[k+1] - u[k]) - g[k-1] (u[k] - u[k-1]) - s w[k] u[k] = -factor w[k] f[k].

   Read as a circuit, each cell is linked to its neighbours, leaks through s times its mass w, and
   is fed its load, factor w f. Eliminating a cell hands its mass and its load to both neighbours,
   in proportion to their links. No coefficient is ever a difference, so even the longest waves,
   whose s would vanish beside g, keep all their digits.

   A piece reaches from one face to another, half a cell beyond its centres. With all its cells
   eliminated, a link between those faces is left, and a mass and a load on each. The pieces then
   form a short ladder of their own, whose first and last faces are the walls.

   A line is singular if s is 0 and neither wall holds the value. Its mean load is then taken off,
   and its solution has no mean. */
#ifndef PENCIL_ARITHMETIC_BANDED_LADDER_H
#define PENCIL_ARITHMETIC_BANDED_LADDER_H

#include "state.h"

#include <math.h>

/* A cell's row. Where a singular line is 0 at its high wall, its mean is the sum of the loads times
   the moments. */
enum { LADDER_WIDTH, LADDER_CONDUCTANCE, LADDER_MOMENT, LADDER_ROW = 4 };

/* What is carried: the link to the piece's low face, and the mass and loads handed on so far. */
enum { LINK, MASS, LOAD };

/* The sums: what the low face has been handed, and then the loads times the moments. */
enum { LOW_MASS, LOW_LOAD };

/* The starts have, for each lane, the values at both faces and the mean load for a unit of mass. */
enum { LOW_VALUE, HIGH_VALUE, MEAN_LOAD, LANE_STARTS };

SIZE_FUNCTION int ladder_carried(SystemShape shape) {
    return LOAD + shape.lanes;
}

SIZE_FUNCTION int ladder_sums(SystemShape shape) {
    return LOW_LOAD + 2 * shape.lanes;
}

/* An empty piece has one face, and so a perfect link. */
LANE_FUNCTION double ladder_first_link(const BandedSystem *system, int64_t cells) {
    return cells > 0 ? 2 / system->pages[LADDER_WIDTH] : HUGE_VAL;
}

LANE_FUNCTION void ladder_climb(SystemShape shape, const BandedSystem *system, LineState *line,
                                const double *row, const LineCell *cell) {
    Pair sizes = table_pair(row);
    double width = sizes.a, conductance = sizes.b, link = line->carried[LINK];
    double mass = line->carried[MASS] + width;
    double inverse = reciprocal(conductance + link + line->square * mass);
    double down = link * inverse, up = conductance * inverse;
    line->carried[LINK] = up * link;
    line->carried[MASS] = up * mass;
    line->sums[LOW_MASS] += down * mass;
    FOR_EACH(lane, shape.lanes) {
        double own = system->factor * width * cell->lane[lane];
        double load = line->carried[LOAD + lane] + own;
        line->carried[LOAD + lane] = up * load;
        line->sums[LOW_LOAD + lane] += down * load;
        if (line->square == 0)
            line->sums[LOW_LOAD + shape.lanes + lane] += row[LADDER_MOMENT] * own;
    }
}

/* What the pieces so far amount to at the face above them. */
typedef struct {
    bool is_held;
    double wall; /* the link to a wall that holds the value */
    double mass, load[2], moment[2];
} LadderFace;

/* Eliminates the face below a piece, and leaves in its ends what substitution needs. */
LANE_FUNCTION void ladder_cross_piece(SystemShape shape, double square, Numbers ends,
                                      LadderFace *face) {
    Numbers sums = numbers_from(ends, ladder_carried(shape));
    double link = *number_at(ends, LINK), mass = face->mass + *number_at(sums, LOW_MASS);
    if (link == HUGE_VAL)
        return;
    double inverse = face->is_held ? 0 : 1 / (link + face->wall + square * mass);
    double up = link * inverse;
    face->wall = face->is_held ? link : up * face->wall;
    face->mass = *number_at(ends, MASS) + up * mass;
    face->is_held = false;
    *number_at(ends, LINK) = up;
    *number_at(ends, MASS) = inverse * mass;
    FOR_EACH(lane, shape.lanes) {
        double load = face->load[lane] + *number_at(sums, LOW_LOAD + lane);
        face->load[lane] = *number_at(ends, LOAD + lane) + up * load;
        face->moment[lane] += *number_at(sums, LOW_LOAD + shape.lanes + lane);
        *number_at(ends, LOAD + lane) = inverse * load;
    }
}

LANE_FUNCTION void ladder_join(SystemShape shape, const BandedSystem *system, double square,
                               int pieces, Numbers all_ends, Numbers all_starts) {
    int64_t end_count = ladder_carried(shape) + ladder_sums(shape);
    LadderFace face = {system->is_held[0], 0, 0, {0, 0}, {0, 0}};
    for (int piece = 0; piece < pieces; piece++)
        ladder_cross_piece(shape, square, numbers_from(all_ends, piece * end_count), &face);
    bool is_singular = square == 0 && !system->is_held[0] && !system->is_held[1];
    FOR_EACH(lane, shape.lanes) {
        double mean = is_singular ? face.load[lane] / face.mass : 0;
        double value = system->is_held[1] ? 0
                       : is_singular      ? -face.moment[lane]
                                          : face.load[lane] / (face.wall + square * face.mass);
        if (is_singular && system->mean)
            system->mean[lane] = mean / system->factor;
        for (int piece = pieces - 1; piece >= 0; piece--) {
            Numbers ends = numbers_from(all_ends, piece * end_count);
            Numbers starts =
                numbers_from(all_starts, ((int64_t)piece * shape.lanes + lane) * LANE_STARTS);
            double up = *number_at(ends, LINK);
            *number_at(starts, HIGH_VALUE) = value;
            if (up != HUGE_VAL)
                value = *number_at(ends, LOAD + lane) - mean * *number_at(ends, MASS) + up * value;
            *number_at(starts, LOW_VALUE) = value;
            *number_at(starts, MEAN_LOAD) = mean;
        }
    }
}

/* Once the low face's value is known, the link to it is one more load and one more leak. LINK then
   stands for all that leaks below a cell. */
LANE_FUNCTION void ladder_resume(SystemShape shape, LineState *line) {
    FOR_EACH(lane, shape.lanes) {
        const double *starts = &line->starts[(int64_t)lane * LANE_STARTS];
        line->carried[LOAD + lane] +=
            line->carried[LINK] * starts[LOW_VALUE] - starts[MEAN_LOAD] * line->carried[MASS];
    }
    line->carried[LINK] += line->square * line->carried[MASS];
}

LANE_FUNCTION void ladder_eliminate(SystemShape shape, const BandedSystem *system, LineState *line,
                                    const double *row, LineCell *cell) {
    Pair sizes = table_pair(row);
    double width = sizes.a, conductance = sizes.b;
    double leak = line->carried[LINK] + line->square * width,
           inverse = reciprocal(conductance + leak);
    cell->ratio = conductance * inverse;
    line->carried[LINK] = cell->ratio * leak;
    FOR_EACH(lane, shape.lanes) {
        double mean = line->starts[lane * LANE_STARTS + MEAN_LOAD];
        double load =
            line->carried[LOAD + lane] + width * (system->factor * cell->lane[lane] - mean);
        line->carried[LOAD + lane] = cell->ratio * load;
        cell->lane[lane] = inverse * load;
    }
}

LANE_FUNCTION void ladder_substitute(SystemShape shape, LineState *line, LineCell *cell) {
    FOR_EACH(lane, shape.lanes) {
        double *above = &line->starts[lane * LANE_STARTS + HIGH_VALUE];
        *above = cell->lane[lane] += cell->ratio * *above;
    }
}

#endif
