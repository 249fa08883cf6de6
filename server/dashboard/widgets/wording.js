// The service words its messages for programs' authors. These are the page's words for the same.

/** What the page calls the API's keys. @type {Record<string, string>} */
const NAMES = {
  gdims: "Grid",
  dtype: "Type",
  pdims: "Process grid",
  mem_order: "Memory order",
  axis_contiguous: "Axis-contiguous",
  gdims_dist: "Split as",
  transpose_op_weights: "Weights",
  warmup: "Warm-up",
  time_limit_s: "Time limit (s)",
  save_as: "Save as grid",
  preset: "Solver",
  refresh: "Measure again",
  index_order: "Indexed as",
  expr: "Expression",
};

/** Keys that no sentence holds as ordinary words. */
const JARGON = /_|^([gp]dims|dtype|warmup|expr|preset)$/;

/** @param {string} order such as czyx */
export const indexText = (order) => `a[${[...order].join(", ")}]`;

/** Remedies that need a shell or the API, and what to do here instead. @type {[RegExp, any][]} */
const REMEDIES = [
  [/; [^;]*\bcurl\b[^;]*$/, "; choose a whole file that numpy.save wrote"],
  [/(, or )?create it with PUT .*/, ""],
  [/ is no field and is not in let/, " is no field"],
  [/and give a field with a dot in its name .*/, "and u_old for a field named u.old"],
  [/reduce into a field with out, .*/, "plot a profile for sums and means"],
  [/(has no size); give a grid/, "$1; name one, as in 0 * u + 1"],
  [/, and JSON takes at most (\d+);.*/, ", and a plot takes at most $1"],
  [/; give overwrite, or save to a new file$/, ""],
  [/(cannot be saved; .*), with xdmf for ParaView, .*/, "$1, or .raw for bare elements"],
  [/, or give the format raw for bare elements/, ""],
  [/give xdmf as well/, "tick “With an .xmf for ParaView”"],
  [/copy the field to one of f32 first/, "first compute 1.0 * u from it"],
  [/decode false loads/, "“as stored” under “Values” loads"],
  [/give one some, or use/, "load one that has them, or use"],
  [/give expr instead, such as/, "plot a quantity such as"],
  [/keep fewer axes, or give/, "give"],
  [/: offset (\d+), then (.*), then trailer (\d+)/, ": $1 before the array, $2, and $3 after it"],
  [/a trailer of "any" accepts/, "the word any in “Bytes after” accepts"],
  [/copy it to a field of f32 or f64 first/, "first compute a real field from it, such as abs(u)"],
  [/, to which copy converts/, "; computing 1.0 * u gives such a field"],
  [/, or use a new field$/, ""],
  [/give one in boundary.*/, "choose one under “Beyond the edges”"],
  [/(?<=give index_order (?:[^;]* lanes, or )?)[xyzc]{2,4}\b/g, indexText],
  [/^the body\b/, "the file"],
  [/^the job [\w-]+ (has no case in common)/, "the baseline $1"],
  [/\/v1\/cluster/, "the Cluster view"],
  [/(the grid "[^"]*" exists [^;]*; delete it)/, "$1 in the Fields view"],
];

/** @param {string} key */
export const nameOf = (key) =>
  Object.hasOwn(NAMES, key)
    ? NAMES[key]
    : key.replaceAll("_", " ").replace(/^./, (first) => first.toUpperCase());

/**
 * A message of the service, with the labels on the screen in place of keys. Users' text, which the
 * service quotes, is left alone.
 * @param {string} message
 * @param {Map<string, string>} labels by key, of the form that it is about
 */
export function reworded(message, labels = new Map()) {
  return REMEDIES.reduce((text, [from, to]) => text.replace(from, to), message).replace(
    /"(?:[^"\\]|\\.)*"|(the )?([\w./-]*\w)/g,
    (whole, _, word, at, text) => {
      const label = labels.get(word) ?? (Object.hasOwn(NAMES, word) && NAMES[word]);
      const isAskedFor = whole === word && /(^|\b(give|leave) )$/.test(text.slice(0, at));
      return label && (JARGON.test(word) || isAskedFor) ? `“${label}”` : whole;
    },
  );
}
