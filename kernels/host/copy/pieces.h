/* Copies a panel that keeps its rows, in the destination's order. A piece is one box's share of a
   row. Pieces that touch are streamed as one, with the line at their seam assembled aside. */
#ifndef PENCIL_HOST_PIECES_H
#define PENCIL_HOST_PIECES_H

#include "lines.h"

enum { PREFETCH_AHEAD = 4096 };

typedef struct {
    const Panel *panel;
    int64_t plane, row;
    int box;
    const char *from;
    char *to;
    int64_t bytes; /* 0 after the last */
} CopyPiece;

ALWAYS_INLINE void locate_piece(CopyPiece *piece) {
    const BoxCopy *box = &piece->panel->boxes[piece->box].box;
    if (piece->plane >= box->count[2]) {
        piece->bytes = 0;
        return;
    }
    piece->from = box->from + piece->row * box->from_stride[1] + piece->plane * box->from_stride[2];
    piece->to = box->to + piece->row * box->to_stride[1] + piece->plane * box->to_stride[2];
    piece->bytes = box->count[0] * piece->panel->element_bytes;
}

ALWAYS_INLINE void next_piece(CopyPiece *piece) {
    if (++piece->box == piece->panel->count) {
        piece->box = 0;
        if (++piece->row == piece->panel->boxes->box.count[1]) {
            piece->row = 0;
            piece->plane++;
        }
    }
    locate_piece(piece);
}

/* Runs ahead through the source, a line at a time: the processor cannot foresee the next piece. */
typedef struct {
    CopyPiece piece;
    int64_t at;
} Scout;

ALWAYS_INLINE void scout_line(Scout *scout) {
    if (scout->at >= scout->piece.bytes) {
        if (scout->piece.bytes == 0)
            return;
        const char *end = scout->piece.to + scout->piece.bytes;
        __builtin_prefetch(scout->piece.from + scout->piece.bytes - 1);
        next_piece(&scout->piece);
        scout->at = 0;
        if (scout->piece.to != end && line_offset(end) > 0)
            __builtin_prefetch(end, 1);
        if (scout->piece.to != end && line_offset(scout->piece.to) > 0)
            __builtin_prefetch(scout->piece.to, 1);
    }
    __builtin_prefetch(scout->piece.from + scout->at);
    scout->at += LINE;
}

/* The start of a line, held back until it is known whether the next piece completes it. */
typedef struct {
    char *end;
    int held;
    _Alignas(LINE) char line[LINE];
} Seam;

ALWAYS_INLINE void flush_seam(Seam *seam) {
    if (seam->held > 0)
        move_few(seam->end - seam->held, seam->line, seam->held);
    seam->held = 0;
}

/* Every piece is longer than a line. */
ALWAYS_INLINE void stream_piece(const CopyPiece *piece, Seam *seam, Scout *scout) {
    if (seam->end != piece->to)
        flush_seam(seam);
    int64_t at = (LINE - line_offset(piece->to)) % LINE;
    if (seam->held > 0) {
        move_few(seam->line + seam->held, piece->from, (int)at);
        stream_line(piece->to - seam->held, seam->line);
    } else if (at > 0) {
        move_few(piece->to, piece->from, (int)at);
    }
    int64_t scouted = 0;
    for (; at + LINE <= piece->bytes; at += LINE, scouted += LINE) {
        scout_line(scout);
        stream_line(piece->to + at, piece->from + at);
    }
    for (; scouted < piece->bytes; scouted += LINE)
        scout_line(scout);
    seam->end = piece->to + piece->bytes;
    seam->held = (int)(piece->bytes - at);
    if (seam->held > 0)
        move_few(seam->line, piece->from + at, seam->held);
}

static void copy_rows(const Panel *panel) {
    CopyPiece piece = {.panel = panel};
    locate_piece(&piece);
    if (!panel->streams || piece.bytes <= LINE) {
        for (; piece.bytes > 0; next_piece(&piece))
            move_bytes(piece.to, piece.from, piece.bytes);
        return;
    }
    Scout scout = {.piece = piece};
    for (int ahead = 0; ahead < PREFETCH_AHEAD; ahead += LINE)
        scout_line(&scout);
    Seam seam = {0};
    for (; piece.bytes > 0; next_piece(&piece))
        stream_piece(&piece, &seam, &scout);
    flush_seam(&seam);
}

#endif
