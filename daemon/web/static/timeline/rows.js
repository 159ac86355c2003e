// A list of any length, of which only the rows in sight exist.

import { arrange, html, set } from "../dom.js";

const SPARE_ROWS = 8;

export class Rows {
  items = [];
  selected = null;
  #drawn = new Map();
  #sheet = html("div.sheet");
  #rowHeight = 38;
  #options;

  /** `draw(item)` makes a row. `onSight(first, last)` is told which indexes can be seen. */
  constructor(label, options) {
    this.#options = options;
    this.element = html(
      "div.rows",
      { role: "listbox", tabindex: 0, "aria-label": label },
      this.#sheet,
    );
    set(this.element, {
      onscroll: () => this.paint(),
      onkeydown: (event) => this.#navigate(event),
    });
    new ResizeObserver(() => {
      this.#rowHeight = parseFloat(getComputedStyle(this.element).getPropertyValue("--row"));
      this.paint();
    }).observe(this.element);
  }

  replace(items) {
    this.items = items;
    this.element.scrollTop = 0;
    this.paint();
  }

  /** A reader who has scrolled down keeps their place. */
  prepend(items) {
    const { scrollTop } = this.element;
    this.items = items.concat(this.items);
    this.#sheet.style.height = `${this.items.length * this.#rowHeight}px`;
    if (scrollTop > 0) this.element.scrollTop = scrollTop + items.length * this.#rowHeight;
    this.paint();
  }

  redraw(item) {
    this.#drawn.delete(item);
    this.paint();
  }

  select(item) {
    this.selected = item;
    this.paint();
    this.#options.onSelect(item);
  }

  paint() {
    const { scrollTop, clientHeight } = this.element;
    const height = this.#rowHeight;
    const first = Math.max(Math.floor(scrollTop / height) - SPARE_ROWS, 0);
    const last = Math.min(
      Math.ceil((scrollTop + clientHeight) / height) + SPARE_ROWS,
      this.items.length,
    );
    const drawn = new Map();
    for (let index = first; index < last; index++) {
      const item = this.items[index];
      const row =
        this.#drawn.get(item) ??
        set(this.#options.draw(item), { role: "option", onclick: () => this.select(item) });
      const isSelected = item === this.selected;
      row.style.top = `${index * height}px`;
      drawn.set(item, set(row, { id: isSelected && "selected-row", "aria-selected": isSelected }));
    }
    this.#drawn = drawn;
    this.#sheet.style.height = `${this.items.length * height}px`;
    set(this.element, { "aria-activedescendant": drawn.has(this.selected) && "selected-row" });
    arrange(this.#sheet, [...drawn.values()]);
    this.#options.onSight(first, last);
  }

  #navigate(event) {
    const { clientHeight, scrollTop } = this.element;
    const height = this.#rowHeight;
    const page = Math.floor(clientHeight / height);
    const by = {
      ArrowDown: 1,
      ArrowUp: -1,
      PageDown: page,
      PageUp: -page,
      End: Infinity,
      Home: -Infinity,
    }[event.key];
    if (!by || !this.items.length) return;
    event.preventDefault();
    const index = Math.max(
      Math.min(this.items.indexOf(this.selected) + by, this.items.length - 1),
      0,
    );
    this.element.scrollTop = Math.min(
      Math.max(scrollTop, (index + 1) * height - clientHeight),
      index * height,
    );
    this.select(this.items[index]);
  }
}
