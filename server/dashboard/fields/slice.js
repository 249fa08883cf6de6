// A slice as a colour map, under the outlines of the ranks that own it.
import { connection, curlCommand } from "../service/api.js";
import { dtypeOf } from "../service/dtypes.js";
import { AXES } from "../pencils/partition.js";
import { copyButton, statusLine, waitingText } from "../widgets/actions.js";
import { colorBar, SCALES } from "../widgets/colors.js";
import { card, fill, h, note, notice, percentOf, row, styled } from "../widgets/dom.js";
import { checkbox, input, labelled, select } from "../widgets/form.js";
import { counted, withinRange } from "../widgets/format.js";
import { finiteRange } from "../widgets/scale.js";
import { withTakeaway } from "../widgets/takeaway.js";
import { axisOf } from "./axes.js";
import { catalog } from "./catalog.js";
import { cutOf, cutPath, loadPlane, paintPlane } from "./plane.js";
/** @import {Box, Field} from "../service/types.js" */
/** @import {Child} from "../widgets/dom.js" */
/** @import {Rows} from "../widgets/takeaway.js" */
/** @import {FieldAxis} from "./axes.js" */
/** @import {Cut, Plane} from "./plane.js" */

const MOST_STRETCH = 4;
const TALLEST_PX = 360;
const MOST_LABELLED_RANKS = 64;
/** @type {Record<string, number[]>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowDown: [0, -1], ArrowUp: [0, 1] };

/** @type {(box: Box, axis: number, index: number) => boolean} */
const spans = ({ start, count }, axis, index) =>
  start[axis] <= index && index < start[axis] + count[axis];

/** @type {(field: Field, plane: Plane) => HTMLElement[]} */
function outlines({ pencils }, { normal, index, axes, sizes, strides }) {
  const cut = pencils.filter((pencil) => spans(pencil, normal, index) && !pencil.count.includes(0));
  /** @param {number[]} triple */
  const shares = (triple) =>
    axes.map((axis, i) => percentOf(triple[axis] / (sizes[i] * strides[i])));
  return cut.map(({ rank, start, count }) => {
    const [left, bottom] = shares(start);
    const [width, height] = shares(count);
    return styled(h("div", {}, cut.length <= MOST_LABELLED_RANKS && h("span", {}, rank)), {
      left,
      bottom,
      width,
      height,
    });
  });
}

/**
 * One side of the plane, with a value for each point that is shown.
 * @type {(field: Field, plane: Plane, side: number) => FieldAxis}
 */
function sideOf(field, { axes, strides }, side) {
  const axis = axisOf(field, axes[side]);
  return { ...axis, values: axis.values.filter((_, i) => i % strides[side] === 0) };
}

/** @type {(axis: FieldAxis, at: number) => string} */
function placeText({ values }, at) {
  const [low, high] = finiteRange(values);
  return withinRange(values[at], (high - low) / 10);
}

/**
 * Every point is drawn equally wide, so the ruler says where its ends do not tell the rest.
 * @type {(axis: FieldAxis, side: number) => HTMLElement}
 */
function ruler(axis, side) {
  const { kind, label, values } = axis;
  const last = values.length - 1;
  const step = (values[last] - values[0]) / last;
  const isUneven = values.some((at, i) => Math.abs(at - values[0] - i * step) > Math.abs(step) / 2);
  const turn = values.findIndex((at) => at < 0);
  const remark =
    kind === "modes" ? `: up to ${values[turn - 1]}, then from ${values[turn]}` : ", uneven";
  return h(
    "div",
    { class: side ? "ruler upright" : "ruler" },
    h("span", {}, placeText(axis, 0)),
    h("span", {}, label, isUneven && remark),
    h("span", {}, placeText(axis, last)),
  );
}

/** @type {(plane: Plane, sides: FieldAxis[], name: string) => Rows} */
const planeRows = ({ sizes: [width], values }, [across, up], name) => [
  [across.label, up.label, name],
  ...Array.from(values, (value, i) => [
    across.values[i % width],
    up.values[Math.floor(i / width)],
    value,
  ]),
];

/** @param {string} dtype */
function laneOptions(dtype) {
  const { complex, lanes } = dtypeOf(dtype);
  const each = Array.from({ length: lanes }, (_, lane) => [
    String(lane),
    complex ? ["real", "imaginary"][lane] : `lane ${lane}`,
  ]);
  return lanes > 1 ? [["-1", "magnitude"], ...each] : each;
}

/** @type {(plane: Plane, notFinite: number) => HTMLElement[]} */
function omissions({ axes, strides }, notFinite) {
  const thinned = axes.flatMap((axis, i) =>
    strides[i] > 1 ? `one point in ${strides[i]} along ${AXES[axis]}` : [],
  );
  return [
    ...(notFinite > 0 ? [`Not finite, and hatched: ${counted(notFinite, "point")}.`] : []),
    ...(thinned.length > 0 ? [`The plane is large, so this shows ${thinned.join(" and ")}.`] : []),
  ].map((text) => note(text));
}

/**
 * The picture, which tells the value and the owner of the point under the pointer or the arrow keys.
 * @type {(field: Field, plane: Plane, scale: keyof SCALES) => HTMLElement[]}
 */
function picture(field, plane, scale) {
  const { normal, index, strides, sizes, values } = plane;
  const sides = [0, 1].map((side) => sideOf(field, plane, side));
  const canvas = h("canvas");
  const { low, high, notFinite } = paintPlane(canvas, plane, scale);
  const readout = h(
    "p",
    { class: "note readout", role: "status" },
    "Point at the slice, or use the arrow keys on it.",
  );
  const cursor = h("i", { hidden: true });
  let at = [0, 0];
  /** @param {number[]} wanted */
  function probe(wanted) {
    at = wanted.map((place, i) => Math.max(0, Math.min(sizes[i] - 1, Math.floor(place))));
    const point = at.map((place, i) => place * strides[i]).toSpliced(normal, 0, index);
    const owner = field.pencils.find((pencil) =>
      point.every((place, axis) => spans(pencil, axis, place)),
    );
    const [left, bottom] = at.map((place, i) => percentOf((place + 0.5) / sizes[i]));
    styled(cursor, { left, bottom }).hidden = false;
    const places = sides.flatMap((side, i) =>
      side.kind === "points" ? [] : `; ${side.label} = ${placeText(side, at[i])}`,
    );
    fill(
      readout,
      `[${point.join(", ")}] = ${withinRange(values[at[0] + sizes[0] * at[1]], (high - low) / 1000)}, on rank ${owner?.rank}`,
      ...places,
    );
  }
  /** @param {PointerEvent} event */
  function pointermove({ clientX, clientY }) {
    const box = canvas.getBoundingClientRect();
    const shares = [(clientX - box.left) / box.width, (box.bottom - clientY) / box.height];
    probe(shares.map((share, i) => share * sizes[i]));
  }
  /** @param {KeyboardEvent} event */
  function keydown(event) {
    if (!(event.key in ARROWS)) return;
    event.preventDefault();
    probe(at.map((place, i) => place + ARROWS[event.key][i]));
  }
  const label = `The plane ${AXES[normal]} = ${index} of ${field.name}`;
  const frame = h(
    "div",
    {
      class: "frame",
      tabindex: 0,
      role: "img",
      "aria-label": label,
      "data-key": "slice",
      pointermove,
      keydown,
    },
    canvas,
    h("div", { class: "outlines" }, ...outlines(field, plane)),
    cursor,
  );
  const [width, height] = plane.axes.map((axis) => field.gdims[axis]);
  const ratio = Math.max(1 / MOST_STRETCH, Math.min(MOST_STRETCH, width / height));
  const figure = h(
    "div",
    { class: "stack" },
    styled(
      h(
        "div",
        { class: "slice" },
        ruler(sides[1], 1),
        styled(frame, { aspectRatio: String(ratio) }),
        ruler(sides[0], 0),
      ),
      { maxWidth: `${TALLEST_PX * ratio + 24}px` },
    ),
    colorBar(SCALES[scale], withinRange(low, high - low), withinRange(high, high - low)),
  );
  return [
    withTakeaway(
      figure,
      () => `${field.name}-${AXES[normal]}${index}`,
      () => planeRows(plane, sides, field.name),
    ),
    readout,
    ...omissions(plane, notFinite),
  ];
}

/** @type {(field: Field, onChange: () => void) => {elements: Child[], read: () => {cut: Cut, lane: number, scale: keyof SCALES}}} */
function sliceControls(field, onChange) {
  const normal = select("normal", [
    ["2", "x–y"],
    ["1", "x–z"],
    ["0", "y–z"],
  ]);
  const index = input("index", { type: "range", min: 0 });
  const position = labelled("Position", index);
  const lane = select("lane", laneOptions(field.dtype));
  const scale = select("scale", [
    ["sequential", "min to max"],
    ["diverging", "about zero"],
  ]);
  const label = () =>
    (position.children[0].textContent = `${AXES[Number(normal.value)]} = ${index.value}`);
  function centre() {
    const points = field.gdims[Number(normal.value)];
    index.max = String(points - 1);
    index.valueAsNumber = Math.floor(points / 2);
    label();
  }
  centre();
  normal.addEventListener("change", centre);
  index.addEventListener("input", label);
  index.addEventListener("input", onChange);
  for (const menu of [normal, lane, scale]) menu.addEventListener("change", onChange);
  return {
    elements: [
      labelled("Plane", normal),
      position,
      lane.length > 1 && labelled("Value", lane),
      labelled("Colours", scale),
    ],
    read: () => ({
      cut: cutOf(field, Number(normal.value), index.valueAsNumber),
      lane: Number(lane.value),
      scale: /** @type {keyof SCALES} */ (scale.value),
    }),
  };
}

/** @type {(first: Field, signal: AbortSignal) => {element: HTMLElement, show: (field: Field) => void}} */
export function sliceCard(first, signal) {
  let field = first;
  let described = "";
  const controls = sliceControls(first, update);
  const status = statusLine();
  const drawing = h("div", { class: "stack" });
  const boundaries = checkbox("boundaries", "Ranks", {
    checked: true,
    change: () => drawing.classList.toggle("bare"),
  });
  const curl = copyButton("Copy as curl", () =>
    curlCommand(cutPath(field, controls.read().cut, "xyz"), { output: `${field.name}-slice.npy` }),
  );
  /** @param {string} ahead */
  const onWait = (ahead) => fill(status, ahead && waitingText(ahead));
  let outdated = false;

  async function draw() {
    const { cut, lane, scale } = controls.read();
    const plane = await loadPlane(field, cut, lane, { signal, onWait });
    if (plane) fill(drawing, ...picture(field, plane, scale));
    else await catalog.refresh(signal);
  }
  // Each download takes a turn in the job queue, so a dragged slider keeps only one under way.
  async function update() {
    outdated = true;
    if (drawing.ariaBusy) return;
    drawing.ariaBusy = "true";
    while (outdated) {
      outdated = false;
      await draw().catch((error) => fill(drawing, notice(error)));
    }
    drawing.ariaBusy = null;
  }
  connection.addEventListener("back", update, { signal });
  return {
    element: card("Slice", row(...controls.elements, boundaries, curl), drawing, status),
    show(latest) {
      field = latest;
      if (JSON.stringify(latest) !== described) update();
      described = JSON.stringify(latest);
    },
  };
}
