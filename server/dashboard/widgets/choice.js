// Ways to show one of several things.
import { button } from "./actions.js";
import { h } from "./dom.js";
import { labelled, select } from "./form.js";

const MOST_FIGURES_AT_ONCE = 2;

/**
 * A row of tabs, followed by their panels.
 * @param {Record<string, HTMLElement>} panels by label
 */
export function tabbed(panels) {
  const tabs = Object.keys(panels).map((label, i) => button(label, () => choose(i)));
  /** @param {number} chosen */
  function choose(chosen) {
    Object.values(panels).forEach((panel, i) => {
      panel.hidden = i !== chosen;
      tabs[i].ariaPressed = String(i === chosen);
    });
  }
  choose(0);
  return [h("div", { class: "segments" }, ...tabs), ...Object.values(panels)];
}

/**
 * A menu that appears when there are too many figures to show at once. Until the user chooses, it
 * follows the newest.
 * @param {() => void} onChange
 */
export function figureMenu(onChange) {
  const menu = select("figure", []);
  const element = labelled("Cases", menu);
  let chosen = false;
  menu.addEventListener("change", () => {
    chosen = true;
    onChange();
  });
  return {
    element,
    /**
     * The figures to show, each with its label.
     * @type {<T>(figures: Map<string, T>) => [string, T][]}
     */
    choose(figures) {
      const all = [...figures];
      element.hidden = all.length <= MOST_FIGURES_AT_ONCE;
      menu.length = all.length;
      all.forEach(([label], i) => {
        if (menu.options[i].text !== label) menu.options[i].text = label;
      });
      if (!chosen) menu.selectedIndex = all.length - 1;
      return element.hidden ? all : [all[menu.selectedIndex]];
    },
  };
}
