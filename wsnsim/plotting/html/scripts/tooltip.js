// The tip that gives the values of a map or a chart, under the pointer or where the keys have led.

/**
 * A reader is what a tip asks of a map or a chart:
 *   `spotAt(x, y)` returns what is at a pixel, and `describe(spot)` its {title, rows} or null;
 *   `step(spot, event)` returns where a key leads, or nothing if the key is not its own;
 *   `firstSpot()` says where the keys start, and `pixelOf(spot)` where the tip then goes;
 *   `press(spot)` takes Enter, and `leave()` removes any marks.
 */
const tooltip = {
  box: find("#tip"),
  source: null,

  follow(element, reader) {
    const move = ({ clientX: x, clientY: y }) => {
      const spot = ({ left, top }) => reader.spotAt(x - left, y - top);
      this.show({ element, reader, spot, place: () => [x, y] });
    };
    element.addEventListener("pointermove", move);
    element.addEventListener("pointerdown", move);
    // A finger leaves as soon as it lifts, and would take the tooltip with it.
    element.addEventListener("pointerleave", (event) => {
      if (event.pointerType !== "touch" && !this.source?.byKeys) this.hide();
    });

    // Only in an application do screen readers let the arrow keys through.
    fill(element, { tabindex: 0, role: "application" }, []);
    element.addEventListener("focus", () => {
      if (!wasPointedAt(element)) this.aim(element, reader, reader.aimed ?? reader.firstSpot());
    });
    element.addEventListener("blur", () => this.source?.byKeys && this.hide());
    element.addEventListener("keydown", (event) => {
      if (wasPointedAt(element) || hasModifier(event)) return;
      const from = reader.aimed ?? reader.firstSpot();
      const spot = from && (event.key === "Enter" ? from : reader.step(from, event));
      if (!spot) return;
      event.preventDefault();
      if (event.key === "Enter") reader.press(spot);
      this.aim(element, reader, spot);
    });
  },

  /** Show the tip for a spot that the keys have led to, and have it read out. */
  aim(element, reader, spot) {
    reader.aimed = spot;
    if (!spot) return;
    const place = ({ left, top }) => reader.pixelOf(spot).map((at, k) => at + [left, top][k]);
    const content = this.show({ element, reader, spot: () => spot, place, byKeys: true });
    const rows = content?.rows.filter(Array.isArray).map(([label, value]) => `${label} ${value}`);
    find("#spoken").textContent = content ? `${content.title}: ${rows.join(", ")}` : "No value";
  },

  show(source) {
    if (this.source?.reader !== source.reader) this.hide();
    this.source = source;
    return this.refresh();
  },

  hide() {
    this.source?.reader.leave();
    this.source = null;
    this.box.hidden = true;
  },

  refresh() {
    if (!this.source) return null;
    const { element, reader, spot, place, byKeys } = this.source;
    const corner = element.getBoundingClientRect();
    const content = reader.describe(spot(corner));
    const { clientWidth, clientHeight } = document.documentElement;
    this.box.hidden = !content || corner.bottom < 0 || corner.top > clientHeight;
    if (this.box.hidden) return content;
    this.box.replaceChildren(html("strong", {}, content.title), definitions(content.rows));
    if (byKeys) this.box.append(html("p", { class: "soft" }, reader.keys));
    const [x, y] = place(corner);
    const { offsetWidth: width, offsetHeight: height } = this.box;
    const left = x + 16 + width < clientWidth ? x + 16 : x - 16 - width;
    const top = y + 16 + height < clientHeight ? y + 16 : y - 16 - height;
    this.box.style.translate = `${Math.max(left, 4)}px ${Math.max(top, 4)}px`;
    return content;
  },
};
addEventListener("scroll", () => (tooltip.source?.byKeys ? tooltip.refresh() : tooltip.hide()), {
  passive: true,
});
addEventListener("keydown", (event) => event.key === "Escape" && tooltip.hide());
