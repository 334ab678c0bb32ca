// The play button, the slider and their keys.

const FRAME_MILLISECONDS = 125;

class Player {
  /** `show(frame)` is called whenever the frame changes. */
  constructor(labels, show) {
    Object.assign(this, { labels, show, last: labels.length - 1, frame: 0, timer: null });
    this.button = find("#play");
    this.slider = find("#time");
    this.slider.max = this.last;
    this.button.disabled = this.slider.disabled = !this.last;
    this.button.addEventListener("click", () => this.toggle());
    this.slider.addEventListener("input", () => this.seek(this.slider.valueAsNumber));
    addEventListener("keydown", (event) => this.press(event));
    find("#clock").style.minWidth = `${Math.max(...labels.map((label) => label.length))}ch`;
  }

  go(frame) {
    this.frame = this.slider.value = clamp(frame, 0, this.last);
    find("#clock").textContent = this.labels[this.frame];
    this.slider.setAttribute("aria-valuetext", this.labels[this.frame]);
    this.show(this.frame);
  }

  seek(frame) {
    this.pause();
    this.go(frame);
  }

  pause() {
    clearInterval(this.timer);
    this.timer = null;
    this.button.textContent = "Play";
  }

  toggle() {
    if (this.timer || !this.last) return this.pause();
    if (this.frame === this.last) this.go(0);
    this.button.textContent = "Pause";
    this.timer = setInterval(() => {
      this.go(this.frame + 1);
      if (this.frame === this.last) this.pause();
    }, FRAME_MILLISECONDS);
  }

  press(event) {
    if (event.altKey || event.ctrlKey || event.metaKey || event.target.closest?.("select, .scroll"))
      return;
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step) this.seek(this.frame + step * (event.shiftKey ? 10 : 1));
    else if (event.key === " " && !event.target.closest?.("button, summary")) this.toggle();
    else return;
    event.preventDefault();
  }
}
