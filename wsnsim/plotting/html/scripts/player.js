// The play button, the slider and their keys, and the clock that a page's times are told by.

const FRAME_MILLISECONDS = 125;

const clockAxis = data.clock && { ...data.clock, kind: "clock" };
const timeText = (seconds) => (clockAxis ? clockText(clockAxis, seconds) : measure(seconds, "s", 6));

class Player {
  /** `show(frame)` is called whenever the frame changes. */
  constructor(show) {
    Object.assign(this, { show, last: data.times.length - 1, frame: 0, timer: null });
    this.button = find("#play");
    this.slider = find("#time");
    this.slider.max = this.last;
    this.button.disabled = this.slider.disabled = !this.last;
    this.button.addEventListener("click", () => this.toggle());
    this.slider.addEventListener("input", () => this.seek(this.slider.valueAsNumber));
    addEventListener("keydown", (event) => this.press(event));
    find("#clock").style.minWidth = `${Math.max(...data.times.map((label) => label.length))}ch`;
  }

  go(frame) {
    this.frame = this.slider.value = clamp(frame, 0, this.last);
    find("#clock").textContent = data.times[this.frame];
    find("#opened").textContent = "";
    this.slider.setAttribute("aria-valuetext", data.times[this.frame]);
    this.show(this.frame);
  }

  seek(frame) {
    this.pause();
    this.go(frame);
  }

  /** Go to a frame, by default the nearest to a time, and say if it is not of that very time. */
  open(seconds, frame = nearest(this.last + 1, (k) => Math.abs(data.seconds[k] - seconds))) {
    this.seek(frame);
    const [asked, opened] = [timeText(seconds), data.times[frame]];
    const isSame = asked === timeText(data.seconds[frame]) || asked.startsWith(opened);
    find("#opened").textContent = isSame
      ? `Opened ${opened}.`
      : `Opened ${opened}, as this page has no map of ${asked}.`;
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

  /**
   * Space and the arrows are the player's while it is in sight. A control that Tab led to keeps
   * those that it has a use for, but one that was merely clicked hands the slider the focus.
   */
  press(event) {
    const { key, shiftKey, target, defaultPrevented } = event;
    const { top, bottom } = this.slider.getBoundingClientRect();
    if (defaultPrevented || hasModifier(event) || bottom <= 0 || top >= innerHeight) return;
    const isKeptBy = (controls) =>
      target.closest(".scroll") || (target.matches(controls) && !wasPointedAt(target));
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (step && !isKeptBy("select")) this.seek(this.frame + step * (shiftKey ? 10 : 1));
    else if (key === " " && !isKeptBy("select, button, summary")) this.toggle();
    else return;
    event.preventDefault();
    if (wasPointedAt(target) && target !== document.body) this.slider.focus({ preventScroll: true });
  }
}
