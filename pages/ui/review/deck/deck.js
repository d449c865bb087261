// Shows the next row as soon as one is answered. Each answer is numbered and names its row, and is
// sent again until the server says that it has taken it.

const RESEND_MS = 2000;
// Too short to have read a row: the answer was meant for the one before.
const GLANCE_MS = 400;

// By deck. They outlast a visit to another tab or page.
const unsavedAnswers = new Map();
const decks = new WeakMap();

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** A box that narrows the classes down. Its last option is the typed text, as a new class. */
class Search {
  constructor(root, choose) {
    this.box = root.querySelector("input");
    this.list = root.querySelector(".matches");
    this.choose = choose;
    this.classes = [];
    this.box.onfocus = this.box.oninput = () => this.open();
    this.box.onblur = () => this.expand(false);
    this.box.onkeydown = (event) => this.press(event);
    this.list.onmousedown = (event) => event.preventDefault(); // the box keeps the focus
  }

  expand(isOpen) {
    this.list.hidden = !isOpen;
    this.box.ariaExpanded = isOpen;
  }

  open() {
    const typed = this.box.value.trim();
    const wanted = typed.toLowerCase();
    const place = (name) => name.toLowerCase().indexOf(wanted);
    const isExact = (name) => name.toLowerCase() === wanted;
    const found = this.classes.filter((name) => place(name) >= 0);
    found.sort((one, other) => isExact(other) - isExact(one) || place(one) - place(other));
    const options = found.map((name) => this.option(name, name));
    if (typed && !found.some(isExact)) options.push(this.option(typed, `Add: ${typed}`));
    this.list.replaceChildren(...options);
    this.expand(true);
    this.select(typed ? 0 : -1);
  }

  option(label, text) {
    const onclick = () => {
      this.box.value = "";
      this.box.blur();
      this.choose(label);
    };
    return element("div", { role: "option", onclick }, text);
  }

  select(place) {
    const options = [...this.list.children];
    this.place = Math.max(-1, Math.min(place, options.length - 1));
    options.forEach((option, own) => (option.ariaSelected = own === this.place));
    options[this.place]?.scrollIntoView({ block: "nearest" });
  }

  press(event) {
    const actions = {
      ArrowDown: () => this.select(this.place + 1),
      ArrowUp: () => this.select(this.place - 1),
      Enter: () => this.list.children[this.place]?.click(),
      Escape: () => this.box.blur(),
    };
    if (event.key in actions && !event.isComposing) {
      event.preventDefault();
      actions[event.key]();
    }
  }
}

class Deck {
  constructor(root) {
    this.root = root;
    this.search = new Search(root, (label) => this.answer(label));
    this.part("skip").onclick = (event) => this.answer(null, event);
    this.part("undo").onclick = () => this.undo();
    this.onKey = (event) => this.press(event);
    document.addEventListener("keydown", this.onKey);
  }

  part(name) {
    return this.root.querySelector(`.${name}`);
  }

  close() {
    document.removeEventListener("keydown", this.onKey);
    clearTimeout(this.resending);
  }

  receive({ data, setTriggerValue }) {
    this.data = data;
    this.sendToServer = setTriggerValue;
    this.search.classes = data.classes;
    this.unsaved = (unsavedAnswers.get(data.name) ?? []).filter((own) => own.number > data.taken);
    unsavedAnswers.set(data.name, this.unsaved);
    const before = this.card;
    this.draw();
    const question = (card) => JSON.stringify([card?.id, card?.choices]);
    if (before && question(before) !== question(this.card)) this.swappedAt = performance.now();
    this.resendAfter(RESEND_MS);
  }

  /** Only the server knows which row follows an undo or a new class. */
  get mustWait() {
    const isKnown = (label) => label === null || this.data.classes.includes(label);
    return this.unsaved.some((own) => own.undo || !isKnown(own.label));
  }

  draw() {
    const isOpen = (card) => !this.unsaved.some((own) => own.id === card.id);
    const card = this.mustWait ? undefined : this.data.cards.find(isOpen);
    const isSaving = this.unsaved.length > 0;
    this.root.classList.toggle("waiting", !card && isSaving);
    this.root.classList.toggle("empty", !card && !isSaving);
    this.part("saving").hidden = !isSaving;
    this.part("undo").hidden = !card && !isSaving && !this.data.can_undo;
    if (card || !isSaving) this.part("about").textContent = card?.about ?? "";
    const content = JSON.stringify([card?.html, card?.choices]);
    if (card && content !== this.drawn) {
      this.drawn = content;
      this.part("card").innerHTML = card.html;
      this.drawChoices(card.choices);
    }
    this.card = card;
  }

  /** Each is its class, its text and its key. */
  drawChoices(choices) {
    const row = this.part("classes");
    const focused = [...row.children].indexOf(document.activeElement);
    const buttons = choices.map(([label, text, key]) => {
      const onclick = (event) => this.answer(label, event);
      const button = element("button", { onclick }, text, " ", element("kbd", {}, key));
      button.dataset.key = key;
      return button;
    });
    row.replaceChildren(...buttons);
    buttons[focused]?.focus();
  }

  press(event) {
    const isTyping = event.target.closest("input, textarea, [role=dialog]");
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
    if (!this.root.offsetParent) return; // another tab is open
    if (event.repeat) {
      if (event.key === "Enter") event.preventDefault(); // it would press the focused button
      return;
    }
    // The digits by their place, as some keyboards have other signs there.
    const key = event.code.match(/^Digit(\d)$/)?.[1] ?? event.key.toLowerCase();
    const buttons = [...this.root.querySelectorAll("button:not([hidden])")];
    buttons.find((button) => button.dataset.key === key)?.click();
  }

  answer(label, click) {
    const now = performance.now();
    const isDoubleClick = click?.detail > 1 && now - this.answeredAt < GLANCE_MS;
    if (!this.card || isDoubleClick || now - this.swappedAt < GLANCE_MS) return;
    this.answeredAt = now;
    this.add({ id: this.card.id, label });
  }

  undo() {
    if (!this.mustWait) this.add({ undo: true });
  }

  add(answer) {
    this.unsaved.push({ ...answer, number: (this.unsaved.at(-1)?.number ?? this.data.taken) + 1 });
    this.draw();
    this.send(RESEND_MS);
  }

  send(patience) {
    this.sendToServer("answers", [...this.unsaved]);
    this.resendAfter(patience);
  }

  /** Ever less often, as each message makes the server start the page afresh. */
  resendAfter(delay) {
    clearTimeout(this.resending);
    if (this.unsaved.length) this.resending = setTimeout(() => this.send(2 * delay), delay);
  }
}

export default function (component) {
  const root = component.parentElement.querySelector(".deck");
  if (!decks.has(root)) decks.set(root, new Deck(root));
  decks.get(root).receive(component);
  return () => decks.get(root).close();
}
