// Sends marks to the server in order. Each stays in the browser's storage until the server has it.

const RETRY_MS = 2000;

export class Outbox {
  // `send` resolves to the server's reply, or rejects if the request should be tried again.
  constructor(prefix, send, onChange) {
    Object.assign(this, { prefix, send, onChange, busy: false, failure: "", count: 0 });
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(prefix));
    this.letters = keys.sort().map((key) => JSON.parse(localStorage[key]));
  }

  get waiting() {
    return this.letters.filter((letter) => !letter.conflict);
  }

  get refused() {
    return this.letters.filter((letter) => letter.conflict);
  }

  post(request) {
    const serial = String(++this.count).padStart(6, "0");
    const letter = { key: `${this.prefix}${Date.now()} ${serial} ${Math.random()}`, request };
    this.letters.push(letter);
    this.#store(letter);
    this.flush();
  }

  drop(letter) {
    this.letters = this.letters.filter((each) => each !== letter);
    localStorage.removeItem(letter.key);
  }

  async flush() {
    if (this.busy) return;
    this.busy = true;
    for (let letter; (letter = this.waiting[0]); this.onChange()) {
      try {
        const reply = await this.send(letter.request);
        // Only the latest word on an answer needs a decision.
        this.refused.filter((each) => `${each.request.ids}` === `${letter.request.ids}`).forEach((each) => this.drop(each));
        if (reply.conflict) this.#store(Object.assign(letter, reply));
        else this.drop(letter);
        this.failure = "";
      } catch (error) {
        this.failure = error.message;
        this.onChange();
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      }
    }
    this.busy = false;
  }

  #store(letter) {
    localStorage[letter.key] = JSON.stringify(letter);
  }
}
