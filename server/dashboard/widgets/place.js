// A view's settings are kept in the address, for a reload, a link or Back, and in the tab, for the
// next visit.

/** @param {string} view */
const keyOf = (view) => `pencild-${view}:${location.pathname}`;

/**
 * Replaces the address if it still names `place`. A browser changes it a moment before it tells the
 * page, and the view that is being left must not undo that.
 * @type {(place: string, address: string) => void}
 */
export function refineAddress(place, address) {
  const current = location.hash.replace(/^#\/?|\/?(\?.*)?$/g, "");
  if (current === place) history.replaceState(null, "", address);
}

/** @type {(view: string, settings: string[][]) => void} */
export function keepPlace(view, settings) {
  const query = String(new URLSearchParams(settings.filter(([, value]) => value !== "")));
  sessionStorage.setItem(keyOf(view), query);
  refineAddress(view, `#/${view}${query && "?"}${query}`);
}

/** @type {(view: string, query: URLSearchParams, first?: string) => URLSearchParams} */
export const recallPlace = (view, query, first = "") =>
  query.size > 0 ? query : new URLSearchParams(sessionStorage.getItem(keyOf(view)) ?? first);
