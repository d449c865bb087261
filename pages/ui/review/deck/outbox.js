// Each action has an id, and is sent again until the server says that it has taken it. Until then
// the browser stores it, so that it outlasts a reload.

const RESEND_MS = 2000;

class Outbox {
  constructor(name) {
    this.name = name;
    this.actions = this.stored;
    this.patience = 0; // what an earlier page has left goes out at once
  }

  /** With those of this browser's other tabs. */
  get stored() {
    return JSON.parse(localStorage.getItem(this.name) ?? "[]");
  }

  set stored(actions) {
    if (actions.length) localStorage.setItem(this.name, JSON.stringify(actions));
    else localStorage.removeItem(this.name);
  }

  add(action) {
    action.id = crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);
    this.actions.push(action);
    this.send();
    this.stored = [...this.stored, action];
  }

  hear(taken, sendToServer) {
    const isOpen = (action) => !taken.includes(action.id);
    this.sendToServer = sendToServer;
    this.actions = this.actions.filter(isOpen);
    this.stored = this.stored.filter(isOpen);
    this.resendAfter(this.patience);
    this.patience = RESEND_MS;
  }

  send(patience = RESEND_MS) {
    this.sendToServer("actions", [...this.actions]);
    this.resendAfter(patience);
  }

  /** Ever less often, as each message makes the server start the page afresh. */
  resendAfter(delay) {
    this.close();
    const next = Math.min(2 * delay || RESEND_MS, 8 * RESEND_MS);
    if (this.actions.length) this.resending = setTimeout(() => this.send(next), delay);
  }

  close() {
    clearTimeout(this.resending);
  }
}

