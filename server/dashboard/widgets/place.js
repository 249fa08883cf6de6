// A view's settings are kept in the address, for a reload, a link or Back, and in the tab, for the
// next visit.

/** @param {string} view */
const keyOf = (view) => `pencild-${view}:${location.pathname}`;

/** @type {(view: string, settings: string[][]) => void} */
export function keepPlace(view, settings) {
  const query = String(new URLSearchParams(settings.filter(([, value]) => value !== "")));
  sessionStorage.setItem(keyOf(view), query);
  history.replaceState(null, "", `#/${view}${query && "?"}${query}`);
}

/** @type {(view: string, query: URLSearchParams, first?: string) => URLSearchParams} */
export const recallPlace = (view, query, first = "") =>
  query.size > 0 ? query : new URLSearchParams(sessionStorage.getItem(keyOf(view)) ?? first);
