// The component of `SiteMap`. It takes the pointer and the keyboard, and its parts draw.
import { leaflet as L } from "nicegui-leaflet";
import { Ground } from "wsnsim-site-map/ground.js";
import { KEYS } from "wsnsim-site-map/keys.js";
import { legendOf, Network } from "wsnsim-site-map/network.js";
import { parse, pixelsPerMetre, Ramp, toLatLng, toPoint } from "wsnsim-site-map/scene.js";
import { Sketch } from "wsnsim-site-map/sketch.js";
import { snap } from "wsnsim-site-map/snapping.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const PANES = { picture: 300, raster: 350, shapes: 420, links: 450, labels: 550 };

const styles = Promise.all(
  ["nicegui-leaflet/leaflet/leaflet.css", "wsnsim-site-map/site_map.css"].map(
    (name) =>
      new Promise((onload) => {
        const link = { rel: "stylesheet", href: import.meta.resolve(name), onload };
        document.head.append(Object.assign(document.createElement("link"), link));
      }),
  ),
);

export default {
  template: `
    <div class="site-map" :class="{ aiming: tool || placeable }" :data-shown="shown">
      <div class="site-map-frame" @keydown="press">
        <div ref="map" class="site-map-view" tabindex="0" role="application" :aria-label="label"
          :aria-description="keys.map((row) => row.join(': ')).join('. ')"
          @focus="onFocus" @blur="cursor?.remove()"></div>
        <div class="site-map-buttons zoom">
          <button aria-label="Zoom in" @click="map.zoomIn(0.5)">+</button>
          <button aria-label="Zoom out" @click="map.zoomOut(0.5)">−</button>
          <button aria-label="Show the whole site" title="Show the whole site" @click="fit">⤢</button>
          <button v-if="grid !== undefined" aria-label="Keys" title="Keys" :aria-expanded="isHelping"
            @click="isHelping = !isHelping">?</button>
        </div>
        <dl v-if="isHelping" class="site-map-keys">
          <template v-for="[key, effect] in keys"><dt>{{ key }}</dt><dd>{{ effect }}</dd></template>
        </dl>
        <div class="site-map-buttons layers" role="group" aria-label="Height">
          <button v-for="(z, index) in heights" :aria-pressed="index === layerShown"
            @click="chooseLayer(index)">{{ +z.toFixed(2) }} m</button>
        </div>
      </div>
      <div class="site-map-foot">
        <div v-for="bar in bars" class="site-map-bar">
          <span class="quantity">{{ bar.title }}</span>
          <span class="ends">
            {{ bar.low }}
            <i :style="{ background: bar.background }">
              <small v-for="{ text, left } in bar.ticks" :style="{ left }">{{ text }}</small>
            </i>
            {{ bar.high }}
          </span>
        </div>
        <div v-if="movable" class="site-map-legend">
          <span v-for="{ words, look, ...path } in legend">
            <svg viewBox="-10 -10 20 20" :class="look"><path v-bind="path" /></svg>{{ words }}
          </span>
        </div>
        <output>{{ readout }}</output>
      </div>
    </div>`,
  props: {
    label: String,
    scene: String,
    layer: Number,
    selected: String,
    names: Boolean,
    placeable: Boolean,
    movable: Boolean,
    grid: Number,
    backdrop: String,
    shapes: String,
    chosen: Number,
    tool: String,
  },
  // Declared, so that none is also taken for the browser's event of that name.
  emits: [
    ..."pick place layer leave drag move nudge remove pin".split(" "),
    ..."choose draw reshape shift duplicate erase".split(" "),
  ],
  data: () => ({
    ...{ heights: [], bars: [], legend: [], readout: "", isHelping: false },
    ...{ picked: null, layerShown: null, shown: 0 },
  }),
  computed: {
    keys() {
      return KEYS[this.shapes ? "shapes" : this.movable ? "nodes" : "plain"];
    },
  },
  watch: {
    scene: "showScene",
    layer: "showScene",
    backdrop: "showBackdrop",
    shapes: "showShapes",
    chosen: "showShapes",
    grid: "drawGrid",
    tool() {
      this.sketch?.cancel();
      this.showShapes();
    },
    selected(id) {
      this.picked = id;
      if (this.current) this.network.showSelection();
    },
  },
  async mounted() {
    await styles;
    if (!this.$refs.map) return;
    const map = L.map(this.$refs.map, {
      crs: L.CRS.Simple,
      center: [0, 0],
      zoom: 0,
      minZoom: -14,
      maxZoom: 12,
      zoomSnap: 0,
      // The wheel is left to the page, unless the map is what the page is for.
      scrollWheelZoom: this.grid !== undefined,
      ...{ attributionControl: false, zoomControl: false, zoomAnimation: false },
      ...{ keyboard: false, doubleClickZoom: false, boxZoom: false, trackResize: false },
    });
    Object.entries(PANES).forEach(([name, z]) => (map.createPane(name).style.zIndex = z));
    L.control.scale({ imperial: false }).addTo(map);
    Object.assign(this, { map, picked: this.selected, ground: new Ground(map, this.movable) });
    Object.assign(this, { network: new Network(map, this), sketch: new Sketch(map, this) });
    map.on({
      mousemove: ({ latlng, originalEvent }) => {
        this.cursor?.remove();
        this.point(toPoint(latlng), originalEvent);
      },
      click: ({ latlng, originalEvent }) => this.click(toPoint(latlng), originalEvent),
      move: this.drawGrid,
      moveend: () => this.sketch.drawHandles(),
    });
    this.observer = new ResizeObserver(() => {
      const wasWhole = !this.fitted || this.fitted === this.viewKey();
      map.invalidateSize();
      if (wasWhole) this.fit();
    });
    this.observer.observe(this.$refs.map);
    [this.showBackdrop, this.showScene, this.showShapes].forEach((show) => show());
  },
  unmounted() {
    this.observer?.disconnect();
    // The links' canvas may still have a frame to draw.
    requestAnimationFrame(() => this.map?.remove());
  },
  methods: {
    showScene() {
      if (!this.map || !this.scene) return;
      const scene = (this.current = parse(this.scene));
      scene.ramp = new Ramp(scene.ramp);
      const isColoured = scene.raster || scene.places?.values || scene.links.delivery;
      this.bars = isColoured ? [scene.ramp.bar(scene.quantity, scene.raster)] : [];
      if (scene.margins) {
        const { values, ramp } = Object.assign(scene.margins, { ramp: new Ramp(scene.margins.ramp) });
        if (values.some(isFinite)) this.bars.push(ramp.bar("link margin", values));
      }
      this.legend = this.movable ? legendOf(scene) : [];
      this.heights = scene.site?.layers ?? [];
      this.layerShown = Math.max(Math.min(this.layer, this.heights.length - 1), 0);
      this.draw();
      this.keepInView();
      this.shown += 1;
    },
    draw() {
      this.ground.show(this.current, this.layerShown);
      this.network.show(this.current, this.layerShown);
    },
    showBackdrop() {
      if (!this.map) return;
      this.ground.showPicture(this.backdrop ? JSON.parse(this.backdrop) : null);
      if (this.current) this.fit();
    },
    showShapes() {
      if (this.shapes) this.sketch?.show(JSON.parse(this.shapes).shapes);
    },
    chooseLayer(index) {
      this.layerShown = index;
      this.draw();
      this.$emit("layer", index);
    },

    viewKey() {
      return `${this.map.getZoom()} ${this.map.getPixelBounds().min}`;
    },
    fit() {
      if (!this.$refs.map?.clientHeight) return;
      const room = { paddingTopLeft: [48, 22], paddingBottomRight: [this.heights.length ? 72 : 22, 30] };
      this.map.fitBounds(this.ground.bounds, { ...room, animate: false });
      this.fitted = this.viewKey();
    },
    /** Show the whole of a site that has changed, unless the view still suits it. */
    keepInView() {
      const bounds = this.ground.bounds;
      if (this.known === (this.known = bounds.toBBoxString())) return;
      const view = this.map.getBounds();
      if (!this.shown || !view.contains(bounds) || view.pad(-0.25).contains(bounds)) this.fit();
    },
    drawGrid() {
      if (!this.map || !this.shapes) return;
      let side = (this.grid || 1) * pixelsPerMetre(this.map);
      while (side < 12) side *= 2;
      const { x, y } = this.map.latLngToContainerPoint([0, 0]);
      this.$refs.map.style.backgroundSize = `${side}px ${side}px`;
      this.$refs.map.style.backgroundPosition = `${x % side}px ${y % side}px`;
      this.$refs.map.classList.add("ruled");
    },

    /** Take the keyboard, and with an `id` give it to that node. */
    focus(id) {
      if (this.network?.markers.has(id)) this.network.focus(id);
      else this.$refs.map?.focus({ preventScroll: true });
    },
    say(words) {
      this.readout = words;
    },
    pick(id) {
      this.picked = id;
      this.network.showSelection();
      this.$emit("pick", { id });
    },
    /** Say what is at a point. */
    point(point, event) {
      if (!this.current?.site) return;
      const at = this.tool ? this.sketch.aim(point, event) : snap(this.map, point);
      const value = this.ground.valueAt(point);
      const what = Number.isNaN(value) ? "" : `${this.current.ramp.words(value)} at `;
      this.say(`${what}(${at.map((each) => +each.toFixed(2)).join(", ")}) m`);
    },
    /** What was grabbed may not be under the pointer when it is let go. That is no click on the map. */
    skipClick() {
      this.isDropping = true;
      addEventListener("pointerdown", () => (this.isDropping = false), { once: true, capture: true });
    },
    click(point, event) {
      if (this.isDropping && !event.key) return;
      if (this.tool) this.sketch.click(point, event);
      else if (this.shapes) this.$emit("choose", { index: null });
      else if (this.placeable) this.$emit("place", { point: event.key ? point : snap(this.map, point) });
      else if (this.current) this.pick(null);
    },

    /** The metres that an arrow key moves by. */
    unit() {
      const [west, , east] = this.current?.site?.bounds ?? [0, 0, 1];
      return this.grid || this.current?.site?.block || (east - west) / 50;
    },
    stepOf({ key, shiftKey }) {
      return ARROWS[key]?.map((way) => way * this.unit() * (shiftKey ? 10 : 1));
    },
    onFocus({ target }) {
      if (this.current && target.matches(":focus-visible")) this.moveCursor([0, 0], { key: "Tab" });
    },
    moveCursor(step, event) {
      const icon = L.divIcon({ className: "site-map-cursor", iconSize: [21, 21] });
      const options = { icon, interactive: false, keyboard: false, zIndexOffset: 2000 };
      this.cursor ??= L.marker(this.map.getCenter(), options);
      const from = toPoint(this.cursor.getLatLng());
      const moved = from.map((value, axis) => +(value + step[axis]).toFixed(6));
      // A corner may be off the grid, and the next is to be level with it.
      const point = this.sketch.draft.length ? moved : snap(this.map, moved, { grid: this.grid });
      this.cursor.setLatLng(toLatLng(point)).addTo(this.map);
      this.map.panInside(toLatLng(point), { padding: [20, 20], animate: false });
      this.point(point, event);
    },
    putCursor(point) {
      this.cursor?.setLatLng(toLatLng(point));
      return point;
    },
    press(event) {
      const { key, target } = event;
      if (!this.current || target.closest("button") || event.ctrlKey || event.metaKey) return;
      const [step, isDelete] = [this.stepOf(event), key === "Delete" || key === "Backspace"];
      const [{ sketch }, way] = [this, { n: 1, p: -1 }[key]];
      if (sketch.press(event)) return event.preventDefault();
      if (step && this.shapes && !this.tool && this.chosen) this.$emit("shift", { step });
      else if (step) this.moveCursor(step, event);
      else if (key === "Enter" || key === " ") this.enter(event);
      else if ("+=-".includes(key)) this.map.setZoom(this.map.getZoom() + (key === "-" ? -0.5 : 0.5));
      else if (way) this.shapes ? sketch.chooseNext(way) : this.network.focusNext(way);
      else if (key === "d" && this.shapes) this.$emit("duplicate");
      else if (isDelete && this.shapes) this.$emit("erase");
      else if (isDelete && this.movable && this.picked) this.$emit("remove", { id: this.picked });
      else if (key === "Escape" && this.isHelping) this.isHelping = false;
      else if (key === "Escape") this.$emit("leave");
      else return;
      event.preventDefault();
    },
    /** Click at the keyboard's cursor. Without one, finish what the mouse has drawn. */
    enter(event) {
      if (this.cursor && this.map.hasLayer(this.cursor)) {
        this.click(toPoint(this.cursor.getLatLng()), event);
      } else if (this.sketch.draft.length > 1) this.sketch.finish();
    },
  },
};
