// Shows one row or a grid. A row leaves the screen only by the reader's own answer, skip or undo:
// whatever the server sends only fills the places that are empty.

// Too short to have read a row: the click was meant for the one before.
const GLANCE_MS = 500;

const decks = new WeakMap();
const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);

class Deck {
  constructor(root, data) {
    this.root = root;
    this.outbox = new Outbox(data.outbox);
    this.isGrid = data.kind === "grid";
    this.canSkip = data.kind === "row";
    // Each has its element, and its card unless it is empty.
    this.places = [];
    // Where a row can have several, the codes that are switched on.
    this.codes = new Set();
    this.search = new Search(root, (label, click) => this.choose(label, click));
    this.part("skip").onclick = (click) => this.answer(null, click);
    this.part("undo").onclick = (click) => this.undo(click);
    this.part("save").onclick = (click) => this.answer(this.asked, click);
    root.classList.toggle("grid", this.isGrid);
    this.onKey = (event) => this.press(event);
    document.addEventListener("keydown", this.onKey);
  }

  part(name) {
    return this.root.querySelector(`.${name}`);
  }

  close() {
    document.removeEventListener("keydown", this.onKey);
    this.outbox.close();
  }

  get shown() {
    return this.places.filter((place) => place.card);
  }

  /** Only the server knows which rows follow an undo. */
  get mustWait() {
    return this.outbox.actions.some((action) => action.undo);
  }

  receive({ data, setTriggerValue }) {
    const isFirst = !this.data;
    this.data = data;
    this.search.classes = data.classes;
    this.outbox.hear(data.taken, setTriggerValue);
    // What was typed with no row on screen is not meant for the next one.
    if (!this.shown.length && !this.isGrid) this.search.clear();
    this.fill();
    this.draw();
    if (isFirst && !document.activeElement.matches("input, textarea")) this.readyForTyping();
  }

  /** With none of the rows that were `answered` just now, or whose answers are being saved. */
  fill(answered = []) {
    const unsaved = this.outbox.actions.flatMap((action) => action.rows ?? []);
    const known = [...answered, ...unsaved, ...this.shown.map((place) => place.card.row)];
    const cards = this.data.cards.filter((card) => !known.some((row) => isSame(row, card.row)));
    for (let number = 0; number < this.data.size && cards.length && !this.mustWait; number++) {
      if (!this.places[number]?.card) this.put(number, cards.shift());
    }
  }

  put(number, card) {
    const about = element("p", { className: "caption about" }, card.about);
    const row = element("div", { className: "row", innerHTML: card.html });
    const box = element("div", { className: "card" }, about, row);
    if (this.isGrid) {
      Object.assign(box, { role: "checkbox", ariaChecked: false, tabIndex: 0 });
      box.onclick = (click) => {
        if (this.isEcho(click)) return;
        box.ariaChecked = box.ariaChecked !== "true";
        this.draw();
      };
    }
    if (this.places[number]) this.places[number].box.replaceWith(box);
    else this.part("cards").append(box);
    this.places[number] = { box, card };
  }

  /** The places that an answer would be for. */
  get chosen() {
    return this.shown.filter((place) => !this.isGrid || place.box.ariaChecked === "true");
  }

  draw() {
    const isSaving = this.outbox.actions.length > 0;
    this.root.classList.toggle("empty", !this.shown.length && !isSaving);
    this.root.classList.toggle("many", this.data.hasMany);
    this.root.classList.toggle("brief", this.data.isBrief && !this.isGrid);
    for (const { box, card } of this.places) {
      box.classList.toggle("gone", !card);
      box.hidden = !card && !isSaving;
    }
    this.part("saving").hidden = !isSaving;
    this.part("skip").hidden = !this.canSkip;
    this.part("undo").hidden = !this.data.last && !isSaving;
    this.part("last").textContent = isSaving ? "" : this.data.last;
    this.part("skip kbd").textContent = this.isFree("s") ? "S" : "?";
    this.part("undo kbd").textContent = this.isFree("u") ? "U" : "Ctrl+Z";
    if (this.isGrid) this.drawQuestion();
    else if (this.data.noCode) this.drawConfirmation();
    this.likely = this.shown[0]?.card.choices ?? this.likely ?? [];
    const choices = this.data.choices.length || this.isGrid ? this.data.choices : this.likely;
    const others = [...this.codes].filter((code) => !choices.some(([own]) => own === code));
    const more = new Set([this.data.noCode, ...others].filter(Boolean));
    const button = (code) => (code === this.data.noCode ? [code, "No code applies", "-"] : [code, code, ""]);
    this.drawChoices([...choices, ...[...more].map(button)]);
  }

  drawConfirmation() {
    const save = this.part("save");
    save.hidden = false;
    save.disabled = !this.asked;
    save.replaceChildren("Confirm ", element("kbd", {}, "Enter"));
  }

  drawQuestion() {
    const save = this.part("save");
    const count = this.chosen.length;
    this.part("ask").textContent = this.asked
      ? `Which of these are “${this.asked}”?`
      : "Choose a class, and tick the rows that are of it.";
    save.hidden = !this.asked;
    save.disabled = !count;
    save.textContent = `Save ${count} as “${this.asked}”`;
  }

  /** Each is its class, its text and its key. */
  drawChoices(choices) {
    if (!isSame(choices, this.drawnChoices)) {
      const hasKeys = !this.data.hasMany || ![..."0123456789"].some((d) => this.search.couldStart(d));
      const buttons = choices.map(([label, text, key]) => {
        const onclick = (click) => this.choose(label, click);
        const hint = element("kbd", {}, hasKeys ? key : "");
        return element("button", { onclick, value: label }, text, " ", hint);
      });
      this.part("classes").replaceChildren(...buttons);
      this.drawnChoices = choices;
    }
    for (const button of this.isGrid || this.data.noCode ? this.part("classes").children : []) {
      button.ariaPressed = button.value === this.asked || this.codes.has(button.value);
    }
  }

  /** A letter is a shortcut only where it cannot be the start of a class. */
  isFree(letter) {
    return !this.data.hasMany && !this.search.couldStart(letter);
  }

  readyForTyping() {
    // On a phone, the keyboard would cover the row.
    const wantsBox = this.data.hasMany && matchMedia("(pointer: fine)").matches;
    if (wantsBox) this.search.box.focus({ preventScroll: true });
    else if (this.root.contains(document.activeElement)) document.activeElement.blur();
  }

  /** The control that this key stands for, if any. */
  controlFor(event) {
    const key = event.key.toLowerCase();
    if (event.ctrlKey || event.metaKey) return key === "z" && !event.shiftKey && this.part("undo");
    if (event.altKey) return;
    if (key === "?") return this.part("skip");
    if (this.isGrid && key === " ") return event.target.closest(".card");
    if ((this.isGrid || this.data.noCode) && key === "enter") {
      // A code that was just clicked still has the focus.
      const isOnControl = event.target.closest("button, a") && !event.target.closest(".classes");
      return !event.defaultPrevented && !isOnControl && this.part("save");
    }
    const isInBox = event.target === this.search.box;
    if (!isInBox && this.isFree(key) && "su".includes(key)) return this.part(key === "s" ? "skip" : "undo");
    if (isInBox && !this.data.hasMany) return;
    // The digits by their place, as some keyboards have other signs there.
    const digit = event.code.match(/^Digit(\d)$/)?.[1] ?? key;
    return [...this.part("classes").children].find((own) => own.lastChild.textContent === digit);
  }

  press(event) {
    const isElsewhere = event.target.closest("input, textarea, [role=dialog]");
    if ((isElsewhere && isElsewhere !== this.search.box) || !this.root.offsetParent) return;
    const control = this.search.isEmpty && this.controlFor(event);
    if (control) {
      event.preventDefault();
      if (!event.repeat && !control.hidden) control.click();
    } else if (/^\S$/u.test(event.key) && !event.ctrlKey && !event.metaKey) {
      this.search.box.focus(); // and the key lands there
    }
  }

  /** The second click of a double one. */
  isEcho(click) {
    return click?.detail > 1 && performance.now() - this.actedAt < GLANCE_MS;
  }

  choose(label, click) {
    if (!this.isGrid && !this.data.noCode) return this.answer(label, click);
    if (this.data.noCode && click?.detail > 1) return false; // or a double click would undo itself
    this.asked = this.data.noCode ? this.toggled(label) : label;
    this.draw();
    this.readyForTyping();
    return true;
  }

  /** The set of codes, once this one is switched. "No code" goes with no other. */
  toggled(code) {
    if (!this.codes.delete(code)) {
      if (code === this.data.noCode || this.codes.has(this.data.noCode)) this.codes.clear();
      this.codes.add(code);
    }
    return [...this.codes].sort().join(";");
  }

  /** Whether it was taken. */
  answer(label, click) {
    const places = this.chosen;
    if (!places.length || this.isEcho(click)) return false;
    const rows = places.map((place) => place.card.row);
    const action = { rows, label, isSecondLook: !this.isGrid && !this.canSkip };
    places.forEach((place) => (place.card = undefined));
    this.fill(rows);
    this.act({ ...action, showing: this.shown.map((place) => place.card.row) });
    return true;
  }

  undo(click) {
    if (this.isEcho(click)) return;
    this.places.forEach((place) => (place.card = undefined));
    this.act({ undo: true });
  }

  act(action) {
    this.actedAt = performance.now();
    this.outbox.add(action);
    if (!this.isGrid) this.asked = this.codes.clear();
    this.draw();
    this.readyForTyping();
  }
}

export default function (component) {
  const root = component.parentElement.querySelector(".deck");
  if (!decks.has(root)) decks.set(root, new Deck(root, component.data));
  decks.get(root).receive(component);
  return () => decks.get(root).close();
}
