// The box that narrows the classes down.

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Without case or accents. Underscores and other signs part words, and so does camelCase. */
function wordsOf(text) {
  const spaced = text.replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2");
  return spaced.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
}

// How well a class fits what was typed, the best first.
const [SAME, SAME_WORDS, BEGINNING, WORDS_BEGIN, INSIDE, MISTYPED, NO_FIT] = [0, 1, 2, 3, 4, 5, 6];

/** How many letters only one of the two has, in whichever order they stand. */
function slips(name, typed) {
  const left = [...name];
  const strays = [...typed].filter((letter) => !left.includes(letter) || !left.splice(left.indexOf(letter), 1));
  return strays.length + left.length;
}

function fit(name, typed) {
  if (name.toLowerCase() === typed.toLowerCase()) return SAME;
  const [own, wanted] = [wordsOf(name), wordsOf(typed)];
  if (!wanted.length) return name.includes(typed) ? INSIDE : NO_FIT;
  if (own.toSorted().join() === wanted.toSorted().join()) return SAME_WORDS;
  if (own.join("").startsWith(wanted.join(""))) return BEGINNING;
  if (wanted.every((start) => own.some((word) => word.startsWith(start)))) return WORDS_BEGIN;
  if (wanted.every((part) => own.join("").includes(part))) return INSIDE;
  const count = slips(own.join(""), wanted.join(""));
  return typed.length > 3 && count <= 2 ? MISTYPED + count / 3 : NO_FIT;
}

class Search {
  constructor(root, choose) {
    this.box = root.querySelector("input");
    this.list = root.querySelector(".matches");
    this.choose = choose;
    this.classes = [];
    this.box.oninput = () => (this.isEmpty ? this.expand(false) : this.open());
    this.box.onclick = () => this.open();
    this.box.onblur = () => this.expand(false);
    this.box.onkeydown = (event) => this.press(event);
    this.list.onmousedown = (event) => event.preventDefault(); // the box keeps the focus
  }

  get isEmpty() {
    return !this.box.value.trim();
  }

  /** Whether someone who types this may be starting to look for a class. */
  couldStart(key) {
    const begins = (name) => [name.toLowerCase(), ...wordsOf(name)].some((own) => own.startsWith(key));
    return this.classes.some(begins);
  }

  expand(isOpen) {
    this.list.hidden = !isOpen;
    this.box.ariaExpanded = isOpen;
    if (!isOpen) this.select(-1);
  }

  /** The last option adds a class. It is never selected for the user, so a slip adds none. */
  open() {
    const typed = this.box.value.trim();
    const found = this.classes
      .map((name) => ({ name, fit: fit(name, typed) }))
      .filter((own) => own.fit !== NO_FIT);
    if (typed) found.sort((one, other) => one.fit - other.fit || one.name.length - other.name.length);
    const options = found.map(({ name }) => this.option(name, name));
    if (typed && !found.some((own) => own.fit <= SAME_WORDS)) {
      options.push(this.option(typed, `Add “${typed}” as a new class`));
    }
    this.list.replaceChildren(...options);
    this.expand(true);
    this.select(typed && found[0]?.fit < MISTYPED ? 0 : -1);
  }

  option(label, text) {
    const onclick = (event) => this.choose(label, event) && this.clear();
    return element("div", { role: "option", onclick }, text);
  }

  clear() {
    this.box.value = "";
    this.expand(false);
  }

  select(place) {
    const options = [...this.list.children];
    this.place = Math.max(-1, Math.min(place, options.length - 1));
    options.forEach((option, own) => (option.ariaSelected = own === this.place));
    options[this.place]?.scrollIntoView({ block: "nearest" });
  }

  press(event) {
    const actions = {
      ArrowDown: () => (this.list.hidden ? this.open() : this.select(this.place + 1)),
      ArrowUp: () => this.select(this.place - 1),
      Enter: () => (this.list.hidden ? this.open() : this.list.children[this.place]?.click()),
      Escape: () => (this.isEmpty && this.list.hidden ? this.box.blur() : this.clear()),
    };
    const isIdleEnter = event.key === "Enter" && this.isEmpty && this.list.hidden;
    if (event.key in actions && !event.isComposing && !isIdleEnter) {
      event.preventDefault();
      actions[event.key]();
    }
  }
}

