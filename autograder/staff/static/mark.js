// The marking page. An item is one answer, with all the students who gave it and have the same mark.

import { Outbox } from "./outbox.js";

const POLL_MS = 4000;

const $ = (id) => document.getElementById(id);
const { base, assignment, key, xsrf } = $("desk").dataset;
const fields = $("editor").elements;

let items = [], remarks = [], points = 0, stale = 0;
let item = null; // the one on the screen
let shown = null; // the same once its answer has arrived, since nothing may be marked unseen
let edited = null; // the remark in the editor
let changes = 0, notice = "", isSavingRemark = false;
const history = []; // of functions that each undo one change
const answers = new Map();

// The server

async function call(name, query = {}, body = undefined) {
  const address = `${base}api/${name}?${new URLSearchParams({ assignment, key, ...query })}`;
  const options = body && { method: "PUT", body: JSON.stringify(body) };
  const response = await fetch(address, { headers: { "X-XSRFToken": xsrf }, ...options }).catch(() => null);
  if (!response) throw new Error("The server cannot be reached.");
  if (response.status === 403) throw new Error("You are signed out. Sign in to Jupyter again, and reload.");
  const reply = await response.json().catch(() => ({ message: `The server answered ${response.status}.` }));
  if (response.status === 400 && body) return { conflict: `Refused: ${reply.message}.` };
  if (!response.ok) throw new Error(reply.message);
  return reply;
}

const outbox = new Outbox(
  `autograder ${JSON.stringify([base, assignment, key])} `,
  (request) => call("mark", {}, request),
  drawStatus,
);

function fetchAnswer(each) {
  if (!answers.has(each.answer)) {
    if (answers.size > 50) answers.delete(answers.keys().next().value);
    answers.set(each.answer, call("answer", { id: each.students[0].id }));
    answers.get(each.answer).catch(() => answers.delete(each.answer));
  }
  return answers.get(each.answer);
}

// Take over what other markers have done, unless this page has something newer.
async function follow() {
  const before = changes;
  if (outbox.waiting.length) return;
  const now = await call("marks").catch(() => null);
  if (!now || changes !== before || isTyping()) return;
  if (now.points !== points) return tell("The question's points have changed. Reload this page.");
  remarks = now.remarks;
  items = items.flatMap((each) => {
    const parts = new Map();
    for (const student of each.students) {
      const mark = JSON.stringify(now.marks[student.id] ?? each.mark);
      parts.set(mark, [...(parts.get(mark) ?? []), student]);
    }
    return [...parts].map(([mark, students], number) =>
      Object.assign(number ? { ...each } : each, { mark: JSON.parse(mark), students }),
    );
  });
  if (shown === item) draw();
  else show(item);
}

// Marks

const waits = ({ mark, automatic }) => mark.review || (!mark.marked && automatic === null);
const rounded = (number) => String(Math.round(number * 100) / 100);
const parsed = (text) => (text.trim() ? Number(text.replace(",", ".").replace("−", "-")) : null);
const isTyping = () => document.activeElement.matches("textarea, input:not([type=checkbox])");

function scoreOf(mark, automatic) {
  if (!mark.marked) return automatic;
  const applied = remarks.filter((remark) => mark.remarks.includes(remark.id));
  const sum = applied.reduce((sum, remark) => sum + remark.points, automatic ?? points);
  return mark.score ?? Math.min(points, Math.max(0, sum));
}

function store(target, after) {
  const ids = target.students.map((student) => student.id);
  outbox.post({ ids, answer: target.answer, points, before: target.mark, after });
  target.mark = after;
  changes++;
  notice = "";
  draw();
}

function change(fields, target = shown) {
  if (!target) return;
  const before = target.mark, after = { ...before, ...fields };
  history.push(() => {
    target.mark = withoutDeleted(after); // so that another marker's change since is a conflict
    store(target, withoutDeleted(before));
    show(target);
  });
  store(target, after);
}

const give = (fields, target) => change({ marked: true, review: false, ...fields }, target);

function toggle(remark) {
  if (!remark || !shown) return;
  const others = shown.mark.remarks.filter((id) => id !== remark.id);
  const isNew = others.length === shown.mark.remarks.length;
  const remarks = isNew ? [...others, remark.id].sort((a, b) => a - b) : others;
  give({ remarks, marked: remarks.length > 0 || shown.mark.score !== null });
}

// A mark that has lost its last remark to a deletion is no mark, and not full points.
function withoutDeleted(mark) {
  const left = mark.remarks.filter((id) => remarks.some((each) => each.id === id));
  const isEmptied = !left.length && mark.remarks.length > 0 && mark.score === null;
  return { ...mark, remarks: left, marked: mark.marked && !isEmptied };
}

const undo = () => history.pop()?.();

// What is typed is for the item that was on its way to the screen, whether or not it had arrived.
function enterScore() {
  const score = parsed($("score").value), { mark } = item;
  if (score === null) return mark.score === null || change({ score, marked: mark.remarks.length > 0 }, item);
  if (!(score >= 0 && score <= points)) return tell(`A score is a number from 0 to ${rounded(points)}.`);
  if (score !== mark.score || mark.review) give({ score }, item);
}

function enterComment() {
  const comment = $("comment").value.trim();
  if (comment !== item.mark.comment) change({ comment }, item);
}

function split() {
  const singles = item.students.slice(1).map((student) => ({ ...item, students: [student] }));
  item.students = item.students.slice(0, 1);
  items.splice(items.indexOf(item) + 1, 0, ...singles);
  history.length = 0;
  draw();
}

// Remarks

function edit(remark) {
  edited = remark;
  fields.text.value = remark?.text ?? "";
  fields.points.value = remark ? `${remark.points > 0 ? "+" : ""}${remark.points}` : "";
  $("delete").hidden = !remark;
  $("applies").hidden = Boolean(remark);
  $("editor").hidden = false;
  fields.text.focus();
}

function closeEditor() {
  $("editor").hidden = true;
  document.activeElement.blur();
}

function submitRemark(event) {
  event.preventDefault();
  const number = parsed(fields.points.value);
  if (number > 0 && !fields.points.value.includes("+")) return tell("Write − to take points, or + to give some.");
  saveRemark({ id: edited?.id ?? 0, text: fields.text.value, points: number });
}

function deleteRemark() {
  const count = items.filter((each) => each.mark.remarks.includes(edited.id)).flatMap((each) => each.students).length;
  if (confirm(`Students with this remark: ${count}. Those who have no other will need marking again.`)) saveRemark(null);
}

async function saveRemark(after, isUndo = false) {
  if (isSavingRemark) return;
  const before = edited, target = shown;
  isSavingRemark = true;
  changes++;
  const reply = await call("remark", {}, { points, before, after }).catch((error) => ({ conflict: error.message }));
  changes++;
  isSavingRemark = false;
  if (reply.conflict) {
    remarks = (await call("marks").catch(() => ({ remarks }))).remarks;
    edited &&= remarks.find((remark) => remark.id === edited.id) ?? null;
    return tell(`${reply.conflict} Your remark is not saved.`);
  }
  remarks = reply.remarks;
  for (const each of items) each.mark = withoutDeleted(each.mark);
  const saved = remarks.find((remark) => remark.id === before?.id) ?? remarks.at(-1);
  if (!after) history.push(() => tell("A deleted remark cannot be brought back."));
  else if (before) isUndo || history.push(() => ((edited = saved), saveRemark(before, true)));
  else if (fields.apply.checked && target) give({ remarks: [...target.mark.remarks, saved.id] }, target);
  else history.push(() => tell("To take a new remark back, choose Edit and Delete."));
  notice = "";
  closeEditor();
  draw();
}

// The screen

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Buttons are replaced only if they differ, or a click that has begun on one would be lost.
function fill(id, content, makeChildren) {
  const text = JSON.stringify(content);
  if ($(id).dataset.content !== text) $(id).replaceChildren(...makeChildren());
  $(id).dataset.content = text;
}

function tell(text) {
  notice = text;
  draw();
}

async function show(target) {
  if (!target) return;
  item = target;
  shown = null;
  $("answer").replaceChildren();
  $("documents").replaceChildren();
  draw();
  const reply = await fetchAnswer(target).catch((error) => error);
  if (target !== item) return;
  if (reply instanceof Error) return $("answer").replaceChildren(reply.message);
  if (reply.answer !== target.answer) return $("answer").replaceChildren("This answer has changed. Reload the page.");
  $("answer").innerHTML = reply.html; // the server has cleaned it, and the page's policy lets nothing in it run
  const query = new URLSearchParams({ assignment, id: target.students[0].id });
  const links = reply.documents.flatMap((name) => [" ", element("a", { href: `${base}${name}?${query}`, target: "_blank" }, name)]);
  if (links.length) $("documents").append("The answer may go on in:", ...links);
  shown = target;
  window.scrollTo(0, 0);
  draw();
  for (const next of [neighbour(1, waits), neighbour(-1, waits), neighbour(1)]) if (next) fetchAnswer(next);
}

function neighbour(step, accept = () => true) {
  const at = items.indexOf(item), count = items.length;
  for (let distance = 1; distance < count; distance++) {
    const other = items[(at + step * distance + count) % count];
    if (accept(other)) return other;
  }
}

function draw() {
  drawStatus();
  if (!item) return;
  const { mark, automatic, students } = item, score = scoreOf(mark, automatic);
  $("desk").dataset.shown = shown ? items.indexOf(item) : "";
  $("place").textContent = `Answer ${items.indexOf(item) + 1} of ${items.length}`;
  const count = students.length > 1 ? `the same from ${students.length} students` : "";
  $("who").textContent = $("names").checked ? students.map((student) => student.name).join(", ") : count;
  $("split").hidden = students.length < 2;
  $("whole").href = `${base}work?${new URLSearchParams({ assignment, id: students[0].id })}`;
  $("flag").hidden = $("keep").hidden = !mark.review;
  $("flag").textContent = mark.marked
    ? "This answer, or its points, changed after it was marked."
    : "These points may have been lost through the grader's machine.";
  const origin = mark.marked ? "" : ", automatic";
  $("total").textContent = score === null ? "Not marked" : `${rounded(score)} / ${rounded(points)}${origin}`;
  $("plain").lastChild.textContent = automatic === null ? "Full points" : `The automatic score, ${rounded(automatic)}`;
  $("plain").ariaPressed = mark.marked === (automatic === null) && !mark.remarks.length && mark.score === null;
  fill("remarks", remarks, () => remarks.map(remarkRow));
  remarks.forEach((remark, index) => ($("remarks").children[index].firstChild.ariaPressed = mark.remarks.includes(remark.id)));
  if (document.activeElement !== $("comment")) $("comment").value = mark.comment;
  if (document.activeElement !== $("score")) $("score").value = mark.score ?? "";
}

function remarkRow(remark, index) {
  const sign = remark.points > 0 ? "+" : remark.points < 0 ? "−" : "";
  const properties = { className: "remark", onclick: () => toggle(remark) };
  const parts = [element("b", {}, sign + rounded(Math.abs(remark.points))), element("span", {}, remark.text)];
  const apply = element("button", properties, index < 9 ? element("kbd", {}, index + 1) : "", ...parts);
  return element("div", {}, apply, element("button", { className: "plain", onclick: () => edit(remark) }, "Edit"));
}

function drawStatus() {
  const size = (list) => list.reduce((sum, each) => sum + each.students.length, 0);
  const all = size(items), done = all - size(items.filter(waits));
  if (item) {
    Object.assign($("bar"), { max: all, value: done });
    $("progress").textContent = `${done} of ${all} done${stale ? `; ${stale} more without a current grade` : ""}`;
    $("onward").hidden = done < all;
  }
  $("saving").textContent = outbox.waiting.length ? "Saving…" : outbox.refused.length ? "" : changes ? "Saved" : "";
  const unsent = `${outbox.failure} Changes that are not saved yet: ${outbox.waiting.length}. This browser keeps them, and tries again.`;
  const lines = [notice, outbox.failure && unsent].filter(Boolean);
  const rows = () => [...lines.map((text) => element("div", {}, text)), ...outbox.refused.map(conflictRow)];
  fill("problems", [lines, outbox.refused, remarks, items.length], rows);
}

function conflictRow(letter) {
  const target = items.find((each) => each.students.some((student) => student.id === letter.request.ids[0]));
  const words = (mark) => {
    const texts = remarks.filter((remark) => mark.remarks.includes(remark.id)).map((remark) => remark.text);
    const score = mark.marked ? rounded(scoreOf(mark, target?.automatic)) : "no mark";
    return [score, ...texts, mark.comment].filter(Boolean).join(", ");
  };
  const settle = (label, action) => element("button", { onclick: () => (outbox.drop(letter), action(), drawStatus()) }, label);
  const mine = () => {
    outbox.post({ ...letter.request, before: null });
    changes++;
    for (const each of items) if (letter.request.ids.includes(each.students[0].id)) each.mark = letter.request.after;
    draw();
  };
  const text = `Your mark (${words(letter.request.after)}) is not saved. ${letter.conflict}`;
  const choices = letter.theirs
    ? [` Theirs${letter.request.ids[1] ? ", for at least one of these students" : ""}: ${words(letter.theirs)}.`, settle("Keep theirs", follow), settle("Use mine", mine)]
    : [settle("Dismiss", follow)];
  return element("div", {}, text, ...choices, target ? element("button", { onclick: () => show(target) }, "Show") : "");
}

// Keys and buttons

const actions = {
  plain: () => give({ remarks: [], score: null, marked: shown?.automatic === null }),
  next: () => show(neighbour(1, waits)),
  previous: () => show(neighbour(-1, waits)),
  forward: () => show(neighbour(1)),
  back: () => show(neighbour(-1)),
  clear: () => give({ remarks: [], score: null, marked: false }),
  keep: () => shown?.mark.review && change({ review: false }),
  add: () => edit(null),
  cancel: closeEditor,
  delete: deleteRemark,
  split,
  undo,
};
const keys = {
  0: actions.plain,
  Enter: (event) => (event.shiftKey ? actions.previous() : actions.next()),
  ArrowRight: actions.forward,
  ArrowLeft: actions.back,
  Home: () => show(items[0]),
  End: () => show(items.at(-1)),
  c: () => $("comment").focus(),
  s: () => ($("score").focus(), $("score").select()),
  n: actions.add,
  u: undo,
  x: actions.clear,
  k: actions.keep,
};
for (let number = 1; number <= 9; number++) keys[number] = () => toggle(remarks[number - 1]);
for (const [id, action] of Object.entries(actions)) $(id)?.addEventListener("click", action);

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const isEnter = event.key === "Enter" && !event.shiftKey;
  if (isTyping() && (isEnter || event.key === "Escape")) {
    event.preventDefault();
    if (!$("editor").contains(event.target)) event.target.blur();
    else if (isEnter) $("editor").requestSubmit();
    else closeEditor();
  } else if (!isTyping() && keys[event.key] && !(isEnter && event.target.matches(":is(a, button, summary):focus-visible"))) {
    event.preventDefault();
    keys[event.key](event);
  }
}

document.addEventListener("keydown", onKey);
// A button or link that was clicked must not take the next Enter.
document.addEventListener("click", (event) => event.detail && event.target.closest("a, button, summary, #names")?.blur());
$("comment").onblur = () => item && enterComment();
$("score").onblur = () => item && (enterScore(), draw());
$("names").onchange = draw;
$("editor").onsubmit = submitRemark;
window.addEventListener("beforeunload", (event) => {
  document.activeElement.blur();
  if (outbox.letters.length) event.preventDefault();
});

try {
  await outbox.flush();
  ({ items, remarks, points, stale } = await call("question"));
  if (!items.length) $("progress").textContent = "Nobody has a current grade. Run nbgrader autograde.";
  show(items.find(waits) ?? items[0]);
  setInterval(follow, POLL_MS);
} catch (error) {
  tell(error.message);
}
